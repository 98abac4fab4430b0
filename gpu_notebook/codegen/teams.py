"""How a kernel is spread over blocks of threads.

A thread handles one or four neighbours along the last axis. A team of threads shares each fold.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from gpu_notebook.codegen import ir
from gpu_notebook.support.integers import ceil_divide, next_power_of_two

THREADS = 256

_MIN_FOR_LANES = 1 << 14
_THREADS_TO_FILL = 1 << 16
_MAX_CHAINED_STEPS = 16


class Geometry(NamedTuple):
    lanes: int
    items: int  # Positions of the free axes, counting a thread's lanes as one.
    steps: int  # The same for the reduced axes.
    team: int

    @property
    def blocks(self) -> int:
        return ceil_divide(self.items * self.team, THREADS)


def geometry(kernel: ir.Kernel) -> Geometry:
    size = math.prod(kernel.shape) // kernel.parts
    lanes = 4 if kernel.is_aligned and size >= _MIN_FOR_LANES and kernel.shape[-1] % 4 == 0 else 1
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
        team = min(max(share // 4, min(to_fill, 32), 1), THREADS)
    else:  # Neighbouring threads take neighbouring columns.
        team = min(to_fill, THREADS // min(next_power_of_two(kernel.shape[-1]), 8))
    team = min(team, share)
    if size <= THREADS * _MAX_CHAINED_STEPS // 2:  # Fit one block, so that it can be chained.
        team = min(team, max(THREADS // next_power_of_two(items), 1))
    return Geometry(lanes, items, steps, team)


def is_small(kernel: ir.Kernel) -> bool:
    """Whether one block does it about as soon as a launch of its own would."""
    found = geometry(kernel)
    steps = ceil_divide(found.steps, found.team * kernel.parts)
    return found.blocks <= 2 and found.blocks * steps <= _MAX_CHAINED_STEPS


def farthest(kernel: ir.Kernel) -> int:
    """A bound on the numbers of the elements that it touches, apart from what an index adds."""
    accesses = [s.access for s in kernel.statements() if hasattr(s, "access")]
    return max(
        abs(a.offset) + sum(abs(s) * n for s, n in zip(a.strides, kernel.shape, strict=True))
        for a in accesses
    )
