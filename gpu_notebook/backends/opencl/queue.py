"""One adapter's commands, in order; waits that can be interrupted; OpenCL's errors as ours."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from gpu_notebook.backends.adapters import after_fork, locate
from gpu_notebook.backends.interface import Buffer
from gpu_notebook.backends.stepping import deferring
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.locks import new_lock

_SPIN_SECONDS = 2e-4  # A wait that is shorter would be doubled by a sleep.
_MAX_SLEEP = 0.01  # Between polls. Longer would delay the end of a wait, shorter wake the CPU.
_SUSPECT_SECONDS = 1.0  # After so long, an interrupt says that the kernel may never end.
_MAX_AHEAD = 256  # Python runs from one to two times so many commands ahead of the device.
_STATUS = cl.event_info.COMMAND_EXECUTION_STATUS
_OUT_OF_MEMORY = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)


class Queue:
    def __init__(self, name: str, device: Any) -> None:
        self.name, self.device = name, device
        self._lost: str | None = None
        with self.translated():
            self.context = cl.Context([device])
            timed = cl.command_queue_properties.PROFILING_ENABLE
            self.handle = cl.CommandQueue(self.context, device, timed)
        # Apple's driver counts in ticks of 125/3 ns on its own processors, and calls them ns.
        self.times_events: bool = device.platform.name != "Apple"
        self.lock = new_lock()  # Held to give commands, and for all of a launch in the worker.
        self._writes: list[Any] = []
        self._last: Any = None
        self._milestone: Any = None
        self._count = 0
        after_fork(name, functools.partial(setattr, self, "_lost"))

    def check_usable(self) -> None:
        if self._lost:
            raise DeviceError(self._lost)

    def note(self, event: Any) -> None:
        """After each command. A driver would queue any number, which nothing could then stop."""
        self._last = event
        self._count += 1
        if self._count >= _MAX_AHEAD:
            earlier, self._milestone, self._count = self._milestone, event, 0
            self._await(earlier)

    def read(self, pairs: Iterable[tuple[Buffer, NDArray[np.uint8]]]) -> None:
        """Copy each buffer to the start of an array, and wait."""
        self._await(self._last)
        _reads = [  # Each event waits for its copy when it is freed.
            cl.enqueue_copy(self.handle, host, memory, src_offset=offset, is_blocking=False)
            for memory, offset, host in _sides(pairs)
        ]
        self.handle.finish()

    def write(self, pairs: Iterable[tuple[Buffer, NDArray[np.uint8]]]) -> None:
        """Fill each buffer from the start of an array, which must stay as it is until a read."""
        with deferring():  # An interrupt must leave all written, or none.
            self._writes = [
                cl.enqueue_copy(self.handle, memory, host, dst_offset=offset, is_blocking=False)
                for memory, offset, host in _sides(pairs)
            ]
        self.handle.flush()

    def wait(self) -> None:
        with self.translated():
            self._await(self._last)
            self.handle.finish()

    def _await(self, event: Any) -> None:
        """By polling, since Python cannot interrupt the driver's own waits."""
        self.check_usable()
        if event is None:
            return
        self.handle.flush()
        start = time.perf_counter()
        try:
            while (status := event.get_info(_STATUS)) > 0:
                if (waited := time.perf_counter() - start) > _SPIN_SECONDS:
                    time.sleep(min(waited / 32, _MAX_SLEEP))  # It adds 3% at most.
        except KeyboardInterrupt as interrupt:
            if time.perf_counter() - start > _SUSPECT_SECONDS:
                interrupt.add_note(
                    f"A kernel is still running on {self.name}, and OpenCL cannot stop it. If it "
                    "never ends, restart Python to use this device again; the others still work."
                )
            raise
        if status < 0:
            name = cl.status_code.to_string(status, "error %d")
            self._lost = self._failure(f"a command ended with {name}")
            raise DeviceError(self._lost)

    @contextmanager
    def translated(self) -> Iterator[None]:
        self.check_usable()
        try:
            yield
        except cl.Error as error:
            raise self.translate(error) from None

    def translate(self, error: Any) -> Exception:
        if _code(error) in _OUT_OF_MEMORY:
            return MemoryError(f"{self.name} is out of memory: {error}")
        if (
            isinstance(error, cl.LogicError)
            and _code(error) != cl.status_code.INVALID_COMMAND_QUEUE
        ):
            return DeviceError(f"{self.name} refused a command: {error}")
        return DeviceError(self._failure(str(error)))

    def _failure(self, cause: str) -> str:
        return (
            f"{self.name} failed: {cause}. A kernel may have gone out of bounds, or run for longer "
            "than the driver allows. If this repeats, the device and its tensors are lost: restart "
            "Python (in Jupyter, Kernel > Restart)."
        )


def _sides(pairs: Iterable[tuple[Buffer, NDArray[np.uint8]]]) -> Iterator[tuple[Any, int, Any]]:
    """For each copy: the device's memory, the offset there, and the host's bytes."""
    for buffer, array in pairs:
        if buffer.nbytes:
            allocation, offset = locate(buffer)
            yield allocation.owner, offset, array[: buffer.nbytes]


def _code(error: Any) -> int | None:
    return None if isinstance(error.args[0], str) else int(error.code)
