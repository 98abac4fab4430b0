"""Preparing a checked launch: the memory in which the checker keeps each array's history."""

from __future__ import annotations

import collections
import math
import weakref
from collections.abc import Iterable

from gpu_notebook.devices.interface import Buffer, LaunchShape
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.ir import Space
from gpu_notebook.emulator.types import round_up
from gpu_notebook.runtime import abi
from gpu_notebook.runtime.worker import Worker

_poisoned: weakref.WeakSet[Buffer] = weakref.WeakSet()
_NEVER_WRITTEN = (Space.ARGUMENT, Space.CONSTANT)


def poison(buffer: Buffer) -> None:
    """Fill new memory with a NaN that the checker knows, so that any writer can clear the mark."""
    buffer.owner[: buffer.nbytes // 4 * 4].view("uint32")[:] = abi.POISON
    _poisoned.add(buffer)


def prepare(worker: Worker, tables: Tables, shape: LaunchShape, buffers: Iterable[Buffer]) -> None:
    """For the launch that is in the mailbox."""
    checks, end = worker.mailbox.checks, abi.CHECKER_BYTES

    def take(size: int) -> int:
        nonlocal end
        start, end = end, round_up(end + size, 64)
        return start

    blocks = math.prod(shape.grid)
    checks.starts, checks.released_by_block = take(4 * blocks), take(4 * blocks * tables.has_fences)
    checks.released = take(4 * blocks * math.prod(shape.block) * tables.has_fences)
    poisoned = {worker.translate(buffer.address) for buffer in buffers if buffer in _poisoned}
    for (is_shared, base, size), numbers in _arrays(worker).items():
        sites = _sites(tables, numbers)
        shift = min((site.bytes for site in sites), default=8).bit_length() - 1
        has_cells = is_shared or any(site.op != "load" for site in sites)
        cells = take(abi.CELL_BYTES * ((size >> shift) + 1)) if has_cells else 0
        for number in numbers:
            checks.shadows[number] = cells, shift, not is_shared and base in poisoned
    checks.count, checks.memory = 0, worker.shadow(end)


def _arrays(worker: Worker) -> dict[tuple[bool, int, int], list[int]]:
    """The regions that stand for each array, which may have been passed twice."""
    launch, found = worker.mailbox.launch, collections.defaultdict(list)
    for number in range(1, launch.region_count):
        extent = worker.mailbox.regions[number]
        found[number < launch.own_regions, extent.base, extent.size].append(number)
    return found


def _sites(tables: Tables, numbers: list[int]) -> list[Site]:
    """Those that may touch some regions."""
    regions = [tables.regions[number] for number in numbers if number < len(tables.regions)]
    if any(region and region.space in _NEVER_WRITTEN for region in regions):
        return []
    return [s for s in tables.sites if s.is_access and (s.region is None or s.region in regions)]
