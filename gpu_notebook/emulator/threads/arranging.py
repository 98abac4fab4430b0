"""Choosing a tuned build's gangs: the axis that goes in the lanes, tiles, and vectors per gang.

A GPU puts `threadIdx.x` across a warp. Beginners often make it the row, so that neighbours read far
apart. If the kernel cannot tell which threads run together, the axis with the cheapest accesses
goes in the lanes instead, and is renamed `x`.
"""

from __future__ import annotations

import dataclasses

from gpu_notebook.cpu_runtime.abi import WARP
from gpu_notebook.emulator.analysis import lockstep
from gpu_notebook.emulator.analysis.gang import LANES, MAX_THREADS, Gang, GridSize, Triple
from gpu_notebook.emulator.analysis.loops import Loops
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.analysis.spread import Spread
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Function, Kernel, Space
from gpu_notebook.emulator.threads import scalar, tiles, vectors
from gpu_notebook.emulator.threads.slopes import Slope, Slopes, is_far
from gpu_notebook.support.integers import next_power_of_two
from gpu_notebook.toolchain.clang import Target

_ARITHMETIC_COST, _GATHER_COST, _SCATTER_COST = 0.2, 8, 20  # Where a contiguous access costs 1.
_WORTH_A_SWAP = 0.75
_MIN_LANES = 4
_TALL_TILE, _WIDE_TILE = (LANES, 256, 4), (MAX_THREADS, 16, 4)  # In threads.


def arrange(kernel: Kernel, loops: Loops, grid: GridSize, target: Target) -> Gang:
    """Changes the kernel to suit."""
    function, block = kernel.entry, kernel.block
    assert block
    if lockstep.needs_warps(function):
        return Gang(WARP, in_rows=block[0] % WARP == 0 or block[1:] == (1, 1), block=block)
    if not _may_reorder(kernel, loops):
        return Gang(_lanes(block[0]), block=block)
    is_free, long_loops = tiles.has_free_threads(kernel), vectors.long_loops(kernel, loops)
    may_tile = [
        is_free and is_long and (size == 1 or tiles.hides_blocks(function, name, size))
        for name, size, is_long in zip("xyz", block, grid.long_axes, strict=True)
    ]
    # With `row = blockIdx.x` and `col = threadIdx.x`, the blocks can be an axis of their own.
    has_spare_axis = block[1] == 1 and not grid.long_axes[1]
    if is_turned := is_free and has_spare_axis and grid.has_many_blocks and not may_tile[0]:
        may_tile[1] = True
        for name in "ctaid", "nctaid":
            _rename(function, name, (1, 0, 2))
    for name, size, is_tiled in zip("xyz", block, may_tile, strict=True):
        if is_tiled and size == 1:
            tiles.count_blocks_on(function, name)
    reach = [MAX_THREADS if may_tile[axis] else block[axis] for axis in range(3)]
    best = lane_axis([_cost(kernel, loops, axis, reach[axis]) for axis in range(3)])
    axes = _triple([best, *(axis for axis in range(3) if axis != best)])
    _rename(function, "tid", axes)
    counts = [
        _blocks_within(threads, block[axis]) if may_tile[axis] else 1
        for axis, threads in zip(axes, tile_threads(function, loops), strict=True)
    ]
    renamed = _triple([block[axis] for axis in axes])
    tile = _triple(counts)
    gang = Gang(_lanes(reach[best]), block=renamed, axes=axes, tile=tile, is_turned=is_turned)
    kernel.block = gang.bounds
    if reach[best] == 1 or scalar.suits_one_lane(kernel, gang, loops, long_loops):
        return dataclasses.replace(gang, lanes=1)
    return vectors.widened(gang, function, vectors.wanted(function, long_loops, gang.lanes, target))


def lane_axis(costs: list[float]) -> int:
    return min(range(3), key=lambda axis: costs[axis] * (1 if axis else _WORTH_A_SWAP))


def tile_threads(function: Function, loops: Loops) -> Triple:
    """Long rows suit the caches, unless the next row needs the same cache lines again."""
    across, down = Slopes(function, "tid.x"), Slopes(function, "tid.y")
    for block in function.blocks:
        for address in (x.operands[0] for x in block.body if isinstance(x, ops.Access)):
            is_transposed = is_far(across.of(address)) and not is_far(down.of(address))
            is_shared = block in loops.innermost and across.of(address) and down.of(address) == 0
            if (is_transposed and down.of(address)) or is_shared:
                return _TALL_TILE
    return _WIDE_TILE


def _may_reorder(kernel: Kernel, loops: Loops) -> bool:
    """Whether any threads of a block may run together."""
    function = kernel.entry
    others = (value for value in function.instructions() if not tiles.is_solitary(value))
    if kernel.callees or lockstep.spin_loops(loops):
        return False
    if not all(isinstance(x, ops.Tally | ops.Tallied) for x in others):
        return False
    pauses = [block for block in function.blocks if block.pauses]
    parked = Spread(function, loops).schedule.parked if pauses else {}
    return not any(parked[block] for block in pauses)


def _lanes(width: int) -> int:
    return min(max(next_power_of_two(width), _MIN_LANES), LANES)


def _triple(numbers: list[int]) -> Triple:
    x, y, z = numbers
    return x, y, z


def _blocks_within(threads: int, size: int) -> int:
    """A power of two, so that tiles are whole vectors if they can be."""
    return 1 << max((threads // size).bit_length() - 1, 0)


def _cost(kernel: Kernel, loops: Loops, axis: int, reach: int) -> float:
    """For each thread, if that axis goes in the lanes."""
    function, total = kernel.entry, 0.0
    if reach == 1 and axis:
        return float("inf")
    slopes, pointers = Slopes(function, f"tid.{'xyz'[axis]}"), Pointers(function)
    for block in function.blocks:
        cost = _ARITHMETIC_COST * (len(block.body) + 1)
        for access in (value for value in block.body if isinstance(value, ops.Access)):
            region = pointers.region(access)
            if region is None or region.space is not Space.LOCAL:
                cost += _access_cost(access, slopes.of(access.operands[0]))
        total += cost * scalar.ROUNDS ** len(loops.around(block))
    return total / min(reach, LANES)


def _access_cost(access: ops.Access, slope: Slope) -> float:
    scattered = _GATHER_COST if isinstance(access, ops.Load) else _SCATTER_COST
    return scattered if slope is None else min(max(abs(slope) / access.type.size, 1), scattered)


def _rename(function: Function, name: str, axes: Triple) -> None:
    names = {f"{name}.{'xyz'[old]}": f"{name}.{new}" for new, old in zip("xyz", axes, strict=True)}
    for value in function.instructions():
        if isinstance(value, ops.Special):
            value.register = names.get(value.register, value.register)
