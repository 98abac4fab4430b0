"""When a kernel gets a tuned build.

Its first build is quick to make, and serves any block shape. A tuned one takes some times as long,
so it is made only for work that shows: before a launch that seems long, or at the end of one that
brings their time up to a few milliseconds. So a launch that is timed after a warm-up seldom pays.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence

from gpu_notebook.backends.interface import Argument, Dim3, LaunchShape, Struct
from gpu_notebook.emulator.analysis.effort import Given
from gpu_notebook.emulator.compiler import Compiled
from gpu_notebook.support.integers import ceil_divide

SECONDS = 0.002
# Beyond so many shapes, the user is trying them all, and each must earn the time of its build.
_MANY_SHAPES, BUILD_SECONDS = 16, 0.2
_INSTRUCTION_SECONDS = 4e-10  # For a gang, in a first build.


class Tuning:
    """The time that one kernel's first build has taken, for each block shape."""

    def __init__(self) -> None:
        self._spent: dict[Dim3, float] = {}
        self._tuned: set[Dim3] = set()

    def is_due(self, block: Dim3, expected: float = 0) -> bool:
        limit = SECONDS if len(self._tuned) < _MANY_SHAPES else BUILD_SECONDS
        if max(self._spent.get(block, 0), expected) >= limit:
            self._tuned.add(block)
        return block in self._tuned

    def spend(self, block: Dim3, seconds: float) -> None:
        self._spent[block] = self._spent.get(block, 0) + seconds


def expected_seconds(first: Compiled, shape: LaunchShape, arguments: Sequence[Argument]) -> float:
    def number(name: str | Given) -> int:
        if isinstance(name, str):
            sizes = {"ntid": shape.block, "nctaid": shape.grid}.get(name[:-2])
            return sizes["xyz".index(name[-1])] if sizes else 0
        position = bisect.bisect_right(first.parameter_offsets, name.offset) - 1
        if not isinstance(value := arguments[position], Struct):
            return value if isinstance(value, int) else 0
        start = name.offset - first.parameter_offsets[position]
        return int.from_bytes(value.data[start : start + name.size], "little", signed=True)

    width, height, depth = shape.block
    gangs = ceil_divide(width, first.gang.lanes) * height * depth * math.prod(shape.grid)
    return gangs * first.effort.instructions(number) * _INSTRUCTION_SECONDS
