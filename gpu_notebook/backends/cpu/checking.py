"""Preparing a checked launch: the memory in which the checker keeps each array's history."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from gpu_notebook.backends.interface import Buffer, LaunchShape
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.worker import Worker
from gpu_notebook.emulator.emission.places import CACHE_LINE_BYTES
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.support.integers import round_up
from gpu_notebook.support.weak import WeakKeys

_TIME_BYTES = 4
_poisoned: WeakKeys[Buffer, None] = WeakKeys()


class _Part(NamedTuple):
    is_shared: bool
    start: int
    end: int
    number: int  # Of its region.


def poison(buffer: Buffer) -> None:
    """Fill new memory with a NaN that the checker knows, so that any writer can clear the mark."""
    buffer.owner[: buffer.nbytes // 4 * 4].view("uint32")[:] = abi.POISON
    _poisoned[buffer] = None


def prepare(worker: Worker, tables: Tables, shape: LaunchShape, values: Iterable[object]) -> None:
    """For the launch that is in the mailbox, whose buffers are among the `values`."""
    checks, end = worker.mailbox.checks, abi.CHECKER_BYTES

    def take(size: int) -> int:
        nonlocal end
        start, end = end, round_up(end + size, CACHE_LINE_BYTES)
        return start

    blocks = math.prod(shape.grid)
    checks.starts = take(_TIME_BYTES * blocks)
    if tables.has_fences:
        checks.released_by_block = take(_TIME_BYTES * blocks)
        checks.released = take(_TIME_BYTES * blocks * math.prod(shape.block))
    buffers = [value for value in values if isinstance(value, Buffer)]
    poisoned = {worker.translate(buffer.address) for buffer in buffers if buffer in _poisoned}
    for array in _arrays(worker):
        uses = [tables.uses[min(part.number, len(tables.regions))] for part in array]
        start, is_shared = array[0].start, array[0].is_shared
        width = math.gcd(*(use.width for use in uses), *(part.start - start for part in array))
        has_cells = is_shared or any(use.writes for use in uses)
        count = (max(part.end for part in array) - start) // width + 1
        cells = take(abi.CELL_BYTES * count) if has_cells else 0
        for part in array:
            own = cells + abi.CELL_BYTES * ((part.start - start) // width) if has_cells else 0
            is_poisoned = not is_shared and part.start in poisoned
            checks.shadows[part.number] = own, width.bit_length() - 1, is_poisoned
    checks.count, checks.memory = 0, worker.shadow(end)


def _arrays(worker: Worker) -> list[list[_Part]]:
    """Regions that overlap have one history, as an array does that is passed twice."""
    launch, regions = worker.mailbox.launch, worker.mailbox.regions
    parts = [
        _Part(number < launch.own_regions, extent.base, extent.base + extent.size, number)
        for number, extent in enumerate(regions[1 : launch.region_count], 1)
    ]
    arrays: list[list[_Part]] = []
    reach = False, 0
    for part in sorted(parts):
        if (part.is_shared, part.start) >= reach:
            arrays.append([])
        arrays[-1].append(part)
        reach = max(reach, (part.is_shared, part.end))
    return arrays
