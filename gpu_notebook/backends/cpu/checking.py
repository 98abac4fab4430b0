"""Preparing a checked launch: the memory in which the checker keeps each array's history."""

from __future__ import annotations

import math
import mmap
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpu_notebook.backends.cpu.fills import Fills
from gpu_notebook.backends.interface import Buffer, LaunchShape
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.worker import Worker
from gpu_notebook.emulator.emission.places import CACHE_LINE_BYTES
from gpu_notebook.emulator.emission.tables import Tables, Use
from gpu_notebook.support.integers import round_up
from gpu_notebook.support.weak import WeakKeys

_TIME_BYTES = 4
_MAX_PACKED_WIDTH = 2  # Whole cells take 8 times the memory of the next wider elements.
_poisoned: WeakKeys[Buffer, None] = WeakKeys()
# Of other allocators that fill new memory so: whether the allocation at an address was filled.
poisoners: list[Callable[[int], bool]] = []


class Part(NamedTuple):
    is_shared: bool
    start: int
    end: int
    number: int  # Of its region.

    def use(self, tables: Tables) -> Use:
        return tables.uses[min(self.number, len(tables.regions))]


def poison(buffer: Buffer) -> None:
    """Fill new memory with a NaN that the checker knows, so that any writer can clear the mark."""
    buffer.owner[: buffer.nbytes // 4 * 4].view("uint32")[:] = abi.POISON
    _poisoned[buffer] = None


def _is_poisoned(buffer: Buffer) -> bool:
    return buffer in _poisoned or any(knows(buffer.address) for knows in poisoners)


def poisoned_addresses(worker: Worker, values: Sequence[object]) -> set[int]:
    """In the worker, of the buffers among the `values` that may hold poison."""
    buffers = (value for value in values if isinstance(value, Buffer))
    return {worker.translate(buffer.address) for buffer in buffers if _is_poisoned(buffer)}


class Sparse(NamedTuple):
    """In a trial, the history of global memory is kept only for what is touched."""

    arena_bytes: int
    unwritten: Fills


def prepare(
    worker: Worker,
    tables: Tables,
    shape: LaunchShape,
    values: Sequence[object],
    sparse: Sparse | None = None,
) -> None:
    """For the launch that is in the mailbox, whose buffers are among the `values`."""
    checks, plan = worker.mailbox.checks, worker.mailbox.trial
    memory = Layout(abi.CHECKER_BYTES)
    for_global = Layout(CACHE_LINE_BYTES) if sparse else memory
    blocks = plan.max_blocks if sparse else math.prod(shape.grid)
    locals_end = worker.mailbox.regions[0].base + worker.mailbox.regions[0].size
    checks.unwritten = memory.take(abi.UNWRITTEN_BYTES + abi.MARK_BYTES * locals_end)
    checks.starts = memory.take(_TIME_BYTES * blocks)
    if (launch := worker.mailbox.launch).syncs_grid:
        state_bytes = (1 + abi.MARK_BYTES) * (launch.stack - launch.frames)
        checks.aside = memory.take(blocks * (abi.ASIDE_HEADER_BYTES + state_bytes))
    if tables.has_fences:
        checks.released_by_block = memory.take(_TIME_BYTES * blocks)
        checks.released = memory.take(_TIME_BYTES * blocks * math.prod(shape.block))
    buffers = {worker.translate(x.address): x for x in values if isinstance(x, Buffer)}
    poisoned = poisoned_addresses(worker, values)
    packed_cells = 0
    for array in arrays_of(worker):
        uses = [part.use(tables) for part in array]
        start, is_shared = array[0].start, array[0].is_shared
        width = math.gcd(*(use.width for use in uses), *(part.start - start for part in array))
        may_race = any(use.writes for use in uses) and not (sparse and plan.wants_footprint)
        has_cells = is_shared or may_race
        count = (max(part.end for part in array) - start) // width + 1
        layout = memory if is_shared else for_global
        is_packed = may_race and not (is_shared or sparse) and width <= _MAX_PACKED_WIDTH
        cell_bytes = abi.PACKED_CELL_BYTES if is_packed else abi.CELL_BYTES
        cells = layout.take(cell_bytes * count) if has_cells else 0
        packed_cells += count if is_packed else 0
        for part in array:
            shadow, size = checks.shadows[part.number], part.end - part.start
            buffer = None if is_shared else buffers.get(part.start)
            own = cell_bytes * ((part.start - start) // width)
            shadow.cells, shadow.shift = cells + own if has_cells else 0, width.bit_length() - 1
            shadow.filled, shadow.is_packed = size, is_packed
            if sparse and buffer and buffer.nbytes == size:
                shadow.filled = sparse.unwritten.end(buffer)
            shadow.is_poisoned = not is_shared and (part.start in poisoned or shadow.filled < size)
    if packed_cells:  # Only the spare cells that are used take up memory.
        checks.patterns = memory.take(abi.CELL_BYTES * (abi.PATTERNS + packed_cells))
    if sparse:
        plan.arena = memory.take(sparse.arena_bytes)
        plan.arena_end = memory.end = round_up(memory.end, mmap.PAGESIZE)
        memory.take(locals_end)  # Its scratch, which would be too much to keep for each core.
    worker.mailbox.unchecked.is_set = 0
    checks.count, checks.memory = 0, worker.shadow(memory.end)


class Layout:
    def __init__(self, start: int) -> None:
        self.end = start

    def take(self, size: int) -> int:
        start, self.end = self.end, round_up(self.end + size, CACHE_LINE_BYTES)
        return start


def arrays_of(worker: Worker) -> list[list[Part]]:
    """Regions that overlap have one history, as an array does that is passed twice."""
    launch, regions = worker.mailbox.launch, worker.mailbox.regions
    parts = [
        Part(number < launch.own_regions, extent.base, extent.base + extent.size, number)
        for number, extent in enumerate(regions[1 : launch.region_count], 1)
    ]
    arrays: list[list[Part]] = []
    reach = False, 0
    for part in sorted(parts):
        if (part.is_shared, part.start) >= reach:
            arrays.append([])
        arrays[-1].append(part)
        reach = max(reach, (part.is_shared, part.end))
    return arrays
