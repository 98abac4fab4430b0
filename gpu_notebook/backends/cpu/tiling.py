"""A launch whose tuned build runs tiles of blocks, or renames axes. See `emulator/threads/`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gpu_notebook.backends.interface import Dim3, LaunchShape
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.emulator.analysis.gang import Gang
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.support.integers import ceil_divide

TILES_PER_CORE = 8  # So that the cores end at about the same time.


def turned(gang: Gang, grid: Sequence[int]) -> Dim3:
    """A grid, or a place in one, as the code has it. Twice gives it back."""
    x, y, z = grid
    return (y, x, z) if gang.is_turned else (x, y, z)


def blocks_per_tile(gang: Gang, grid: Dim3) -> Dim3:
    """Along the launch's axes. A small grid has smaller tiles, but no smaller than a gang."""
    tile = [gang.tile[gang.axes.index(axis)] for axis in range(3)]
    least = gang.width, gang.down, 1
    for own in (2, 1, 0) if gang.block else ():
        axis, threads = gang.axes[own], gang.bounds[own] // gang.tile[own]
        while tile[axis] // 2 * threads >= least[own] and _are_too_few(grid, tile):
            tile[axis] //= 2
    return tile[0], tile[1], tile[2]


def tiles_of(grid: Dim3, tile: Sequence[int]) -> Dim3:
    x, y, z = map(ceil_divide, grid, tile)
    return x, y, z


def _are_too_few(grid: Dim3, tile: list[int]) -> bool:
    return math.prod(tiles_of(grid, tile)) < TILES_PER_CORE * core_count()


def untiled(fault: abi.Fault, gang: Gang, tables: Tables, shape: LaunchShape) -> abi.Fault:
    """With the numbers that the launch has for its block and thread."""
    if not (gang.block and gang.in_rows):
        return fault
    place = list(position(fault.thread, gang.bounds))
    if len(gang.vectors) > 1:
        lane = place[0] % gang.width
        active = (n for n in range(len(gang.vectors)) if fault.masks[n] >> lane & 1)
        across, down = gang.vectors[tables.vectors.get(fault.site, next(active, 0))]
        place = [place[0] + across, place[1] + down, place[2]]
    tile = blocks_per_tile(gang, grid := turned(gang, shape.grid))
    corner = zip(position(fault.block, tiles_of(grid, tile)), tile, strict=True)
    block, thread = [index * blocks for index, blocks in corner], [0, 0, 0]
    for axis, index in zip(gang.axes, place, strict=True):
        blocks, thread[axis] = divmod(index, shape.block[axis])
        block[axis] += blocks
    fault = abi.Fault.from_buffer_copy(fault)
    fault.block = _number(turned(gang, block), shape.grid)
    fault.thread = _number(thread, shape.block)
    return fault


def position(number: int, size: Dim3) -> Dim3:
    return number % size[0], number // size[0] % size[1], number // (size[0] * size[1])


def _number(place: Sequence[int], size: Dim3) -> int:
    return (place[2] * size[1] + place[1]) * size[0] + place[0]
