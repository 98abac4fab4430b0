"""The notebook's side of a software adapter's worker process, and the memory that they share."""

from __future__ import annotations

import itertools
import mmap
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.opencl.build import Build
from gpu_notebook.backends.opencl.queue import Queue
from gpu_notebook.cpu_runtime.abi import OUTPUT_BYTES
from gpu_notebook.cpu_runtime.heap import check_free_memory
from gpu_notebook.cpu_runtime.processes import WorkerDied, WorkerProcess
from gpu_notebook.cpu_runtime.segments import Segment
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.integers import round_up

_MIN_SLOT = 1 << 20  # So that small arrays of any size can share a mapping.
_MAX_IDLE_BYTES = 512 << 20  # Slots are kept, as fresh pages are slow to touch.
_PACKAGE_ROOT = str(Path(__file__).parents[3])
_START = (
    "import json, sys; setup = json.loads(input()); sys.path[:] = setup['path'];"
    "from gpu_notebook.backends.opencl.worker_main import main; main(setup)"
)


class Fault(Exception):
    """A stray access, `offset` bytes from the start of a slot's array, or else at that address."""

    def __init__(self, slot: int | None, offset: int, is_write: bool) -> None:
        self.slot, self.offset, self.is_write = slot, offset, is_write


class Worker:
    """It starts when needed, and again after anything has gone wrong. Hold the queue's lock."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._process: _Process | None = None
        self._segments: dict[int, Segment] = {}
        self._numbers = itertools.count()

    def slots(self, sizes: Sequence[int]) -> list[NDArray[np.uint8]]:
        """Shared memory for each array of a launch: the pages that its size needs."""
        slots = []
        for slot, nbytes in enumerate(sizes):
            if slot not in self._segments or self._segments[slot].size < nbytes:
                self._segments[slot] = self._new_segment(max(nbytes + nbytes // 8, _MIN_SLOT))
            size = round_up(nbytes, mmap.PAGESIZE)
            slots.append(np.frombuffer(self._segments[slot].memory, np.uint8, size))
        return slots

    def run(self, program: Build, launch: Sequence[Any], printed: bytearray) -> float:
        """`launch` is for `Server.run`. Gives its seconds. Raises Fault or WorkerDied."""
        process = self._ready()
        for slot, segment in self._segments.items():
            if process.mapped.get(slot) != segment.name:
                process.ask(["map", slot, segment.name, segment.size], segment)
                process.mapped[slot] = segment.name
        number = self._load(process, program)
        try:
            return float(process.ask(["run", number, *launch]))
        finally:
            printed += _take(process.output)

    def trim(self) -> None:
        """After a launch."""
        if sum(segment.size for segment in self._segments.values()) > _MAX_IDLE_BYTES:
            self._segments.clear()
            process = self._ready()
            process.mapped.clear()
            process.ask(["unmap_all"])

    def _new_segment(self, nbytes: int) -> Segment:
        try:
            check_free_memory(nbytes)
            return Segment(round_up(nbytes, mmap.ALLOCATIONGRANULARITY))
        except (MemoryError, OSError):
            raise MemoryError(
                f"{self._queue.name} is a software adapter, where a kernel works on copies of its "
                f"arrays, and there is no room for one of {nbytes / 2**30:,.1f} GiB"
            ) from None

    def _ready(self) -> _Process:
        if self._process is not None and not self._process.is_alive:
            ended, self._process = self._process, None
            ended.discard()
        if self._process is None:
            self._process = _Process(self._queue)
        return self._process

    def _load(self, process: _Process, program: Build) -> int:
        if (key := weakref.ref(program)) not in process.loaded:
            for unused in [other for other in process.loaded if other() is None]:
                process.ask(["unload", process.loaded.pop(unused)])
            number = next(self._numbers)
            process.ask(["load", number, program.binary().hex()])
            process.loaded[key] = number
        return process.loaded[key]


class _Process(WorkerProcess):
    def __init__(self, queue: Queue) -> None:
        self._name = queue.name
        self.mapped: dict[int, str] = {}  # The name of the segment in each slot.
        self.loaded: dict[weakref.ref[Build], int] = {}
        # Files, since a full pipe would stop a kernel.
        self.output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._errors = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        setup = {
            "path": [_PACKAGE_ROOT, *(str(folder) for folder in sys.path if folder)],
            "adapter": [queue.device.platform.name, queue.device.name],
        }
        super().__init__(["-P", "-c", _START], self.output, self._errors, **setup)
        try:
            self.ask(["unmap_all"])
        except WorkerDied as death:
            self.discard()
            raise DeviceError(f"the worker of {self._name} did not start: {death}") from None

    def ask(self, message: list[Any], segment: Segment | None = None) -> Any:
        with self._guarded():
            reply = self._exchange(message, segment)
            if "fault" in reply:
                raise Fault(*reply["fault"])
            if "error" in reply:
                raise DeviceError(f"{self._name} refused a command: {reply['error']}")
        return reply["result"]

    def discard(self) -> None:
        """`close` leaves the files, since a failed launch's output is still to be read."""
        with self.output, self._errors:
            self.close()

    def _last_errors(self) -> bytes:
        self.process.wait()
        return _take(self._errors)


def _take(file: IO[bytes]) -> bytes:
    """Empty a file, whose position the worker shares."""
    if not (size := file.tell()):
        return b""
    file.seek(0)
    data = file.read(OUTPUT_BYTES)
    if size > OUTPUT_BYTES:
        data += f"\n[The rest is lost: one launch may print {OUTPUT_BYTES >> 20} MB.]\n".encode()
    file.seek(0)
    file.truncate()
    return data
