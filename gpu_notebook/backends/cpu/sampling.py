"""Which launches get a trial, and on which of their blocks."""

from __future__ import annotations

import math

from gpu_notebook.backends.interface import Dim3, LaunchShape

# So that a loop over many shapes is not slowed for long.
_MAX_TRIALS, _MAX_FOR_A_BLOCK_SHAPE = 64, 4


class Trials:
    """Those that one kernel has had."""

    def __init__(self) -> None:
        self._done: list[tuple[LaunchShape, bool]] = []

    def is_due(self, shape: LaunchShape) -> bool:
        """For a new block shape. Also for a new way in which blocks or their threads may meet."""
        alike = [done for done in self._done if done[0].block == shape.block]
        if len(self._done) >= _MAX_TRIALS or len(alike) >= _MAX_FOR_A_BLOCK_SHAPE:
            return False
        # Code is often run small first, when the loops over its tiles turn only once.
        if len(alike) == 1 and math.prod(shape.grid) >= 2 * math.prod(alike[0][0].grid):
            return True
        return not any(counts and _stands_for(tried, shape) for tried, counts in alike)

    def add(self, shape: LaunchShape, was_idle: bool) -> None:
        """An idle one, such as a warm-up with `n = 0` or `n = 1`, stands for no other launch."""
        self._done.append((shape, not was_idle))


def _stands_for(tried: LaunchShape, shape: LaunchShape) -> bool:
    has_new_axis = any(old == 1 < new for old, new in zip(tried.grid, shape.grid, strict=True))
    return tried.shared_bytes == shape.shared_bytes and not has_new_axis


def sample(grid: Dim3) -> tuple[list[int], list[int]]:
    """The numbers of the blocks that always run, and of those that do while the budget lasts.

    The first block meets its neighbours in a stencil, and the last one in a reversal. It meets the
    middle one, or one that is a power of two away, in a reduction, a scan or a sort.
    """
    blocks, steps = math.prod(grid), (1, grid[0], grid[0] * grid[1])
    axes = [(step, length) for step, length in zip(steps, grid, strict=True) if length > 1]
    essential = list(dict.fromkeys([0, *(step for step, _ in axes), blocks - 1]))
    others = []
    for step, length in axes:  # The end of each axis, which may be ragged, and its middle.
        others += [(length - 1) * step, blocks - 1 - step, length // 2 * step]
        others.append((length - 1) // 2 * step)
    for power in range(1, max(grid).bit_length()):
        others += [step << power for step, length in axes if 1 << power < length]
    return essential, [number for number in dict.fromkeys(others) if number not in essential]
