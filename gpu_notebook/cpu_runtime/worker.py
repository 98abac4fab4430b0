"""The notebook's side of a worker process."""

from __future__ import annotations

import ctypes
import functools
import os
import subprocess
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from gpu_notebook.cpu_runtime import abi, library, worker_main
from gpu_notebook.cpu_runtime.heap import Heap
from gpu_notebook.cpu_runtime.processes import WorkerDied, WorkerProcess
from gpu_notebook.cpu_runtime.segments import Segment
from gpu_notebook.cpu_runtime.worker_main import WAKE, Signal
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.integers import round_up
from gpu_notebook.support.interrupts import Finalizer
from gpu_notebook.toolchain import cache

_MAX_CORES = 1024  # As in native/pool.h.
_SCRATCH_STEP = 1 << 20  # So that a slightly larger launch needs no new mapping.


@functools.cache
def core_count() -> int:
    """The cores that this process may use. It is fixed, since pools and scratch follow it."""
    import psutil  # JupyterLite imports this module, and has no psutil.

    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count()
    return min(cores or 1, _MAX_CORES)


class Loaded(NamedTuple):
    entry: int
    libm: int  # The address of its table of the C library's functions.
    unloader: Finalizer


class Worker(WorkerProcess):
    """The cpu device's worker process.

    `runtime` is a library with `native/mailbox.h`, `native/pool.h` and a `gn_serve` that runs
    launches. A worker is not safe for threads: hold a lock around its use.
    """

    def __init__(self, heap: Heap, runtime: bytes) -> None:
        self._heap = heap
        self._runtime = _load(runtime)
        self.mailbox_memory = Segment(ctypes.sizeof(abi.Mailbox))
        self.memory = self.mailbox_memory.memory
        self.mailbox = abi.Mailbox.from_buffer(self.memory)
        self._pointer = ctypes.byref(self.mailbox)
        self.cores = core_count()
        self._scratch_bytes = 0
        self.last_shadow = abi.Extent()
        self._seen: tuple[Segment, ...] = ()
        self._mapped: dict[str, tuple[int, int, int]] = {}  # Start, end, place in the worker.
        self._unused: deque[int] = deque()
        super().__init__(["-I", "-S", worker_main.__file__], subprocess.DEVNULL, subprocess.PIPE)
        try:
            self._introduce(runtime)
        except WorkerDied as death:
            raise DeviceError(f"the cpu device's worker process did not start: {death}") from None

    def change_runtime(self, runtime: bytes) -> None:
        """To another build of it. Kernels stay loaded, and memory stays mapped."""
        with library.loading(runtime) as path:
            self._ask(["start", str(path), self.cores])
        self._runtime = _load(runtime)

    def load(self, code: bytes, functions: Iterable[str]) -> Loaded:
        """Load a kernel, for as long as the result is kept."""
        while self._unused:
            self._ask(["unload", self._unused.popleft()])
        with library.loading(code) as path:
            entry, table = self._ask(["load", str(path), list(functions)])
        return Loaded(entry, table, Finalizer(self._unused.append, entry))

    def reserve(self, scratch_bytes: int) -> None:
        """Make sure that each core has so much scratch."""
        if scratch_bytes > self._scratch_bytes:
            stride = round_up(scratch_bytes, _SCRATCH_STEP)
            self._ask(["reserve", stride, self.cores])
            self._scratch_bytes = stride

    def shadow(self, size: int, is_dense: bool = False) -> int:
        """The address of fresh zeros, which last until the next call.

        They are dense if it does no harm that touching some takes up memory for all.
        """
        self.last_shadow = abi.Extent(self._ask(["shadow", size, is_dense]), size)
        return int(self.last_shadow.base)

    def translate(self, address: int) -> int:
        """The worker's address for one in the heap. It is the same in every worker."""
        if self._seen is not self._heap.segments:
            self._map(self._heap.segments)
        for start, end, place in self._mapped.values():
            if start <= address < end:
                return address - start + place
        raise DeviceError("this memory does not belong to the cpu device")

    def launch(self, meanwhile: Callable[[], None] | None = None, has_begun: bool = False) -> None:
        """Run the launch that is in the mailbox. `meanwhile` is called every so often.

        One that `has_begun` was signalled by another process, and is only waited for.
        """
        try:
            self._is_busy = True
            if not has_begun:
                self._signal(Signal.LAUNCH)
            while self._runtime.gn_reply(self._pointer) == Signal.ASLEEP:
                worker_main.read(self._link, 1, meanwhile)
            self._is_busy = False
        except BaseException as error:
            self._give_up(error)

    def _introduce(self, runtime: bytes) -> None:
        mailbox = self.mailbox_memory
        with self._guarded(), cache.temporary_file(runtime) as path:
            message = [str(path), self.cores, mailbox.name, mailbox.size]
            self.mailbox_address: int = self._exchange(message, mailbox)["result"]

    def _map(self, segments: tuple[Segment, ...]) -> None:
        with self._guarded():
            for name in self._mapped.keys() - {segment.name for segment in segments}:
                start, end, place = self._mapped.pop(name)
                self._ask(["unmap", end - start, place])
            for segment in segments:
                if segment.name not in self._mapped:
                    self._ask(["map", segment.name, segment.size, segment.place], segment)
                    start = segment.address
                    self._mapped[segment.name] = start, start + segment.size, segment.place
            self._seen = segments

    def _ask(self, message: list[Any], segment: Segment | None = None) -> Any:
        with self._guarded():
            self._signal(Signal.MESSAGE)
            reply = self._exchange(message, segment)
        if "error" in reply:
            raise DeviceError(f"the cpu device's worker could not {message[0]}: {reply['error']}")
        return reply["result"]

    def _signal(self, request: Signal) -> None:
        if self._runtime.gn_request(self._pointer, request):
            self._link.sendall(WAKE)


@functools.cache
def _load(runtime: bytes) -> ctypes.CDLL:
    """The runtime in this process, which uses it to signal the worker."""
    loaded = library.open_library(runtime)
    loaded.gn_request.restype = ctypes.c_bool
    return loaded
