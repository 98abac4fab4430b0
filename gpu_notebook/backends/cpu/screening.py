"""A checked launch's first run, under the screen. If that has a doubt, it leaves no trace."""

from __future__ import annotations

import ctypes
import math
import time
from collections.abc import Sequence
from typing import NamedTuple

from gpu_notebook.backends.cpu.checking import Layout, Part, arrays_of, poisoned_addresses
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.worker import Loaded, Worker
from gpu_notebook.emulator.compiler import Compiled
from gpu_notebook.emulator.emission.places import EXTENT_BYTES
from gpu_notebook.emulator.screen import library
from gpu_notebook.emulator.screen.library import PAGE_CELLS, STAMP_BYTES
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.support.weak import WeakKeys
from gpu_notebook.toolchain import clang

_KEPT_BYTES = 32 << 20  # Fresh pages take longer than a small launch, so these serve the next.
_REGIONS, _PLAN = abi.Mailbox.regions.offset, abi.Mailbox.screen.offset
_WIDEST = 8
_libraries: WeakKeys[Worker, Loaded] = WeakKeys()


class _Plan(NamedTuple):
    arrays: tuple[bytes, set[int]]  # The table of regions that it is for, and which are poisoned.
    data: bytes  # The start of an abi.ScreenPlan.
    size: int  # Of the memory that it lays out.


class Screen:
    """For a screened build at one shape."""

    def __init__(self, compiled: Compiled, shape: LaunchShape) -> None:
        self._tables, self._lanes = compiled.tables, compiled.gang.lanes
        self._max_cores = 1 if self._tables.depends_on_order else math.prod(shape.grid)
        self._last: _Plan | None = None
        self.seconds = 0.0

    def passes(self, machine: Machine, worker: Worker, values: Sequence[object]) -> bool:
        """Run the launch that is in the mailbox, whose buffers are among the `values`."""
        mailbox = worker.mailbox
        launch, plan = mailbox.launch, mailbox.screen
        if launch.heap.size:  # Only the checker knows the allocations of `malloc` apart.
            return False
        if worker not in _libraries:
            with machine.preparing():
                _libraries[worker] = worker.load(library.build(clang.host_target()), [])
        size = self._write_plan(worker, values)
        if size > worker.last_shadow.size:
            worker.shadow(size, is_dense=True)
            plan.cleared_bytes = 0
        plan.memory = worker.last_shadow.base
        plan.entry, launch.entry = launch.entry, _libraries[worker].entry
        launch.is_serial = self._max_cores == 1
        start = time.perf_counter()
        worker.launch()
        self.seconds = time.perf_counter() - start
        # Which lines are cut would depend on how the cores were timed.
        is_clean = not mailbox.failed and mailbox.output_bytes <= abi.OUTPUT_BYTES
        if not is_clean:
            mailbox.failed, mailbox.output_bytes, plan.entry, launch.grid = 0, 0, 0, (1, 1, 1)
            worker.launch()
        if size > _KEPT_BYTES:
            worker.shadow(1)
        return is_clean

    def _write_plan(self, worker: Worker, values: Sequence[object]) -> int:
        """Gives the bytes of memory that it needs."""
        memory, count = worker.memory, worker.mailbox.launch.region_count
        regions = bytes(memory[_REGIONS : _REGIONS + EXTENT_BYTES * count])
        arrays = regions, poisoned_addresses(worker, values)
        if self._last is None or self._last.arrays != arrays:
            size = self._lay_out(worker, arrays[1])
            end = _PLAN + abi.ScreenPlan.arrays.offset + ctypes.sizeof(abi.Watched) * count
            self._last = _Plan(arrays, bytes(memory[_PLAN:end]), size)
        memory[_PLAN : _PLAN + len(self._last.data)] = self._last.data
        return self._last.size

    def _lay_out(self, worker: Worker, poisoned: set[int]) -> int:
        plan, arrays = worker.mailbox.screen, arrays_of(worker)
        plan.lanes, plan.cores = self._lanes, min(worker.cores, self._max_cores)
        plan.state = plan.begun_cores = 0
        memory, own = Layout(library.CORE_BYTES * worker.cores), Layout(0)
        own.take(worker.mailbox.regions[0].size)
        is_ordered = self._tables.has_fences and self._tables.depends_on_order
        plan.releases = memory.take(library.RELEASES_BYTES) if is_ordered else 0
        watched = [self._watched(array, poisoned) for array in arrays]
        changing: list[tuple[abi.Watched, int]] = []
        for array, entry in zip(arrays, watched, strict=True):
            pages = ceil_divide(entry.end - entry.origin, PAGE_CELLS << entry.shift)
            if array[0].is_shared:
                entry.stamps = own.take(STAMP_BYTES * PAGE_CELLS * pages)
            elif any(part.use(self._tables).writes for part in array):
                entry.pages, entry.number = memory.take(library.LOCK_BYTES * pages), len(changing)
                changing.append((entry, PAGE_CELLS * pages))
            elif not entry.is_poisoned:
                entry.end = 0
        plan.cleared_bytes, plan.own_bytes = memory.end, own.end
        plan.own = memory.take(plan.cores * own.end)
        for entry, cells in changing:
            entry.stamps = memory.take(STAMP_BYTES * cells)
            entry.copy = memory.take(cells << entry.shift)
        for array, entry in zip(arrays, watched, strict=True):
            for part in array:
                plan.arrays[part.number] = entry
        return memory.end

    def _watched(self, array: list[Part], poisoned: set[int]) -> abi.Watched:
        start, end = array[0].start, max(part.end for part in array)
        widths = (part.use(self._tables).width for part in array)
        width = math.gcd(*widths, *(part.start for part in array))
        return abi.Watched(
            origin=start - start % _WIDEST,
            start=start,
            end=end,
            shift=width.bit_length() - 1,
            is_poisoned=any(part.start in poisoned for part in array),
        )
