"""When a kernel gets a tuned build.

Its first build is quick to make, and serves any block shape. A tuned one takes some times as long,
so it is made only for work that shows: before a launch that seems long, or at the end of one that
brings their time up to a few milliseconds. So a launch that is timed after a warm-up seldom pays.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence

from gpu_notebook.backends.interface import Argument, LaunchShape, Struct
from gpu_notebook.emulator.analysis.effort import Given
from gpu_notebook.emulator.compiler import Compiled
from gpu_notebook.emulator.modes import RUN, Mode
from gpu_notebook.support.integers import ceil_divide

SECONDS = 0.002
_WARM_UP_WEIGHT = 2  # Of the first launch, which users seldom time.
# Beyond so many shapes, the user is trying them all, and each must earn the time of its build.
_MANY_SHAPES, BUILD_SECONDS = 16, 0.2
# So must a huge kernel. LLVM's time grows with the square of its first build's size.
_HUGE_BYTES, _USUAL_BYTES = 512 << 10, 64 << 10
_INSTRUCTION_SECONDS = 6e-10  # For a gang, in a first build.
# A launch with less work is mostly signalling, which no build makes faster.
_NEGLIGIBLE_SECONDS = 5e-6


class Tuning:
    """The time that one kernel's first build has taken, in place of each tuned one."""

    def __init__(self) -> None:
        self._spent: dict[Mode, float] = {}
        self.tuned: set[Mode] = set()

    def is_due(self, mode: Mode, expected: float = 0, code_bytes: int = 0) -> bool:
        limit = SECONDS if len(self.tuned) < _MANY_SHAPES else BUILD_SECONDS
        if code_bytes > _HUGE_BYTES:
            limit = BUILD_SECONDS * (code_bytes / _USUAL_BYTES) ** 2
        if max(self._spent.get(mode, 0), expected) >= limit:
            self.tuned.add(mode)
        return mode in self.tuned

    def spend(self, mode: Mode, seconds: float) -> None:
        spent = self._spent.get(mode)
        self._spent[mode] = _WARM_UP_WEIGHT * seconds if spent is None else spent + seconds


class Untuned:
    """The first build's launches at one shape. A brief one waits for these methods."""

    def __init__(self, tuning: Tuning, first: Compiled, shape: LaunchShape) -> None:
        self._tuning, self._first, self._shape = tuning, first, shape
        self._mode = RUN.tuned(shape.grid, shape.block)
        self._judged: dict[int, Argument] | None = None  # What the last estimate was made from.
        self._tried_instructions = 0
        self.expected = 0.0  # That estimate, in seconds.
        self.is_negligible = False  # Whether the last launch was.

    def note_trial(self, instructions: int) -> None:
        """Of one thread of the next launch. Only this tells of loops that depend on the data."""
        self._tried_instructions, self._judged = instructions, None

    def is_due_before(self, arguments: Sequence[Argument]) -> bool:
        if self._judged is not None:
            for position, value in self._judged.items():
                if arguments[position] != value:
                    break
            else:
                return False
        judged: dict[int, Argument] = {}
        self.expected = self._expected_seconds(arguments, judged)
        is_due = self._tuning.is_due(self._mode, self.expected, len(self._first.code))
        self._judged = None if is_due else judged
        return is_due

    def is_due_after(self, seconds: float, work_seconds: float) -> bool:
        """The first includes waking the worker, and the second is of all cores, or unknown."""
        seconds = min(seconds, work_seconds or seconds)
        self.is_negligible = seconds < _NEGLIGIBLE_SECONDS
        if self.is_negligible:
            return False
        self._tuning.spend(self._mode, seconds)
        return self._tuning.is_due(self._mode, code_bytes=len(self._first.code))

    def _expected_seconds(self, arguments: Sequence[Argument], used: dict[int, Argument]) -> float:
        first, shape = self._first, self._shape

        def number(name: str | Given) -> int:
            if isinstance(name, str):
                sizes = {"ntid": shape.block, "nctaid": shape.grid}.get(name[:-2])
                return sizes["xyz".index(name[-1])] if sizes else 0
            position = bisect.bisect_right(first.parameter_offsets, name.offset) - 1
            if isinstance(value := arguments[position], int):
                used[position] = value
                return value
            if not isinstance(value, Struct):
                return 0
            start = name.offset - first.parameter_offsets[position]
            used[position] = value if not value.pointers else None  # It must not keep arrays.
            return int.from_bytes(value.data[start : start + name.size], "little", signed=True)

        width, height, depth = shape.block
        gangs = ceil_divide(width, first.gang.lanes) * height * depth * math.prod(shape.grid)
        instructions = max(first.effort.instructions(number), self._tried_instructions)
        return gangs * instructions * _INSTRUCTION_SECONDS
