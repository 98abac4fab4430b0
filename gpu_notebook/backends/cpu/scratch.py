"""How a core's scratch memory is laid out for a launch. Its size is bounded, whatever the grid."""

from __future__ import annotations

import ctypes
import math

from gpu_notebook.backends.cpu.tiling import blocks_per_tile, tiles_of, turned
from gpu_notebook.backends.interface import CooperativeShape, LaunchShape
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.emulator.compiler import Compiled
from gpu_notebook.emulator.emission.progress import has_spin_loops, waits_within_blocks
from gpu_notebook.emulator.ir.nodes import SHARED_SPACES, Space
from gpu_notebook.emulator.options import device_options
from gpu_notebook.support.integers import ceil_divide, round_up
from gpu_notebook.toolchain.source import Source

_GAP = 256  # Between regions, so that a near miss does not land in the next.
_DYNAMIC_ALIGNMENT = 1024  # Swizzles of shared addresses ask for up to so much.
_STACK_BYTES = 8 << 20  # For the locals of recursive functions. Up to half is gaps.
_ALL_STACKS_BYTES = 256 << 20  # Where each block has a scratch, and so a stack.
_MAX_PARKED_BYTES = 1 << 30  # For blocks that wait. Only large local arrays come near it.


def lay_out(
    compiled: Compiled, shape: LaunchShape, source: Source
) -> tuple[abi.Launch, list[tuple[int, int]]]:
    """A launch, and the offset and size of each region that lies in scratch."""
    tables, lanes = compiled.tables, compiled.gang.lanes
    end = ctypes.sizeof(abi.Context) + ctypes.sizeof(abi.Extent) * abi.MAX_REGIONS

    def take(size: int, alignment: int = 1) -> int:
        nonlocal end
        start = round_up(end + _GAP, max(_GAP, alignment))
        end = start + size
        return start

    gangs = compiled.gang.count(shape.block) if tables.keeps_gangs else 1
    tile = blocks_per_tile(compiled.gang, grid := turned(compiled.gang, shape.grid))
    launch = abi.Launch(
        grid=tiles_of(grid, tile), block=shape.block, in_lockstep=compiled.gang.in_lockstep
    )
    launch.whole_grid, launch.tile = grid, tile
    launch.is_checked, launch.is_cooperative = (
        tables.is_checked,
        isinstance(shape, CooperativeShape),
    )
    launch.syncs_grid, blocks = launch.is_cooperative and tables.syncs_grid, math.prod(shape.grid)
    scratches = blocks if launch.syncs_grid and not tables.is_checked else 1
    stack_bytes = min(_STACK_BYTES, _ALL_STACKS_BYTES // scratches) if compiled.has_stack else 0
    launch.wave_blocks = max(blocks_at_once(compiled, shape, source), 1)
    launch.frame_bytes, launch.local_bytes = tables.frame_bytes, tables.local_bytes
    launch.cache_count, launch.region_count = tables.cache_count, len(tables.regions)
    launch.caches = take(ctypes.sizeof(abi.Extent) * tables.cache_count)
    # A program may have streams and share its memory, and a spin loop may wait for the host.
    launch.is_exclusive = not (source.is_program or has_spin_loops(tables))
    launch.has_global_atomics, launch.log_count = tables.has_global_atomics, len(tables.logs)
    for number, log in enumerate(tables.logs):
        launch.deferred[number] = tables.regions.index(log.region), log.operation, log.bytes
    launch.logs = take(ctypes.sizeof(abi.Log) * len(tables.logs))
    launch.looks_back = abi.Service.LOOK_BACK in tables.services
    if abi.Service.SWAP_ERROR in tables.services:
        launch.errors = take(ctypes.sizeof(ctypes.c_uint64) * math.prod(shape.block))
    launch.frames = take(gangs * tables.frame_bytes)
    dynamic = take(shape.shared_bytes, _DYNAMIC_ALIGNMENT), shape.shared_bytes
    shared = [
        (take(region.size or 0, region.alignment), region.size or 0)
        if region.space is Space.SHARED
        else dynamic
        for region in tables.regions
        if region is not None and region.space in SHARED_SPACES
    ]
    local_bytes = gangs * tables.local_bytes + stack_bytes
    launch.locals = take(local_bytes)
    launch.stack = launch.locals + gangs * tables.local_bytes
    launch.spare_bytes = gangs * (lanes - 1) * tables.frame_bytes if tables.splits_gangs else 0
    launch.spares = take(launch.spare_bytes)
    if launch.syncs_grid:
        assert blocks <= abi.MAX_COOPERATIVE_BLOCKS
        launch.resident = blocks if has_spin_loops(tables) else 0
        launch.block_scratch_bytes = take(0)
        end *= ceil_divide(scratches, core_count())
    elif has_spin_loops(tables):
        spot = abi.PARKED_BYTES + launch.stack - launch.frames
        fitting = min(launch.wave_blocks, _MAX_PARKED_BYTES // spot)
        launch.resident = max(min(fitting, blocks), 1)
        launch.waits_within_blocks = waits_within_blocks(tables)
        spot += launch.spare_bytes  # Few of those are ever touched.
        launch.parking = take(ceil_divide(launch.resident, core_count()) * spot)
    launch.end, launch.own_regions = end, 1 + len(shared)
    return launch, [(launch.locals, local_bytes), *shared]


def blocks_at_once(compiled: Compiled, shape: LaunchShape, source: Source) -> int:
    shared_bytes = compiled.static_shared_bytes + shape.shared_bytes
    return device_options(source.options).gpu.blocks_at_once(math.prod(shape.block), shared_bytes)
