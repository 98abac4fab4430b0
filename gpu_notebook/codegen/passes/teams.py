"""Chooses how many threads a kernel gets. `spreading.py` writes the code that follows from it.

An item is a position of the free axes, and a team of threads shares its reduction. A thread
handles one element along the last axis, or four lanes.

    sum of the rows of (4096, 1024)     ->  4 lanes, 4096 items of 256 steps, teams of 64
    sum of the columns of (100, 1000)   ->  1 lane, 1000 items of 100 steps, teams of 32
"""

from __future__ import annotations

import math
from typing import NamedTuple

from gpu_notebook.codegen import ir
from gpu_notebook.support.integers import ceil_divide, next_power_of_two

THREADS = 256  # In a block: WebGPU's default limit.

# Round numbers, with what each trades off. No measurement that chose them is recorded.
_MIN_FOR_LANES = 1 << 14  # A smaller kernel gains more from threads than from wide loads.
_THREADS_TO_FILL = 1 << 16  # With fewer, a large GPU has idle multiprocessors.
_STEPS_PER_THREAD = 4  # Of a long row. With fewer, combining the team costs more than it saves.
_MAX_TEAM_TO_FILL = 32  # A warp, which combines its values without a barrier.
_MIN_NEIGHBOURS = 8  # Threads on neighbouring columns: float32 for one 32-byte sector.
_MAX_CHAINED_STEPS = 16  # For a thread. Beyond that, a launch of its own is quicker.
_MAX_CHAINED_BLOCKS = 2


class Geometry(NamedTuple):
    lanes: int
    items: int  # Positions of the free axes, counting a thread's lanes as one.
    steps: int  # The same for the reduced axes.
    team: int

    @property
    def blocks(self) -> int:
        return ceil_divide(self.items * self.team, THREADS)


def geometry(kernel: ir.Kernel, has_vector_loads: bool) -> Geometry:
    size = math.prod(kernel.shape) // kernel.parts
    fits_lanes = kernel.is_aligned and size >= _MIN_FOR_LANES and kernel.shape[-1] % ir.LANES == 0
    lanes = ir.LANES if has_vector_loads and fits_lanes else 1
    items, steps = kernel.count(kernel.free), kernel.count(kernel.reduced)
    if kernel.reduces_rows:
        steps //= lanes
    elif kernel.reduced and items < _THREADS_TO_FILL:
        lanes = 1
    else:
        items //= lanes
    share = next_power_of_two(ceil_divide(steps, kernel.parts))
    to_fill = next_power_of_two(ceil_divide(_THREADS_TO_FILL, items))
    if kernel.reduces_rows:
        team = min(max(share // _STEPS_PER_THREAD, min(to_fill, _MAX_TEAM_TO_FILL)), THREADS)
    else:
        team = min(to_fill, THREADS // min(next_power_of_two(kernel.shape[-1]), _MIN_NEIGHBOURS))
    team = min(team, share)
    if size <= THREADS * _MAX_CHAINED_STEPS // 2:  # Fit one block, so that it can be chained.
        team = min(team, max(THREADS // next_power_of_two(items), 1))
    return Geometry(lanes, items, steps, team)


def is_small(kernel: ir.Kernel) -> bool:
    """Whether one block does it about as soon as a launch of its own would."""
    found = geometry(kernel, has_vector_loads=True)
    steps = ceil_divide(found.steps, found.team * kernel.parts)
    return found.blocks <= _MAX_CHAINED_BLOCKS and found.blocks * steps <= _MAX_CHAINED_STEPS
