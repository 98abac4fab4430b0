"""Profiling a launch on `cpu`."""

from __future__ import annotations

import math
import numbers
import reprlib
from typing import Any

from gpu_notebook.backends.counts import Choice, Counted, Counts
from gpu_notebook.backends.interface import LaunchShape, UserLaunch
from gpu_notebook.cpu_runtime.abi import WARP
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.tutor import profile_text
from gpu_notebook.tutor.profile import Profile


def profile(
    name: str, source: str, compiled_for: str, launch: UserLaunch, block: Any, warp: Any
) -> Profile:
    """The caller restores what the launch writes."""
    function, shape, arguments = launch
    chosen, counted = Choice(0, 0), Counted({}, [], {}, {})
    if all(shape.grid):
        threads, number = math.prod(shape.block), _block_number(name, block, shape)
        warps = ceil_divide(threads, WARP)
        chosen = Choice(number, _index(name, "warp", warp, warps, f"a block of {threads} threads"))
        counted = function.profile(shape, arguments, chosen)
    return summary(name, source, compiled_for, shape, chosen, counted)


def summary(
    name: str, source: str, compiled_for: str, shape: LaunchShape, chosen: Choice, counted: Counted
) -> Profile:
    busy = {line: counts for line, counts in counted.lines.items() if line and counts != Counts()}
    lines, total = dict(sorted(busy.items())), sum(counted.lines.values(), Counts())
    return Profile(
        name, "cpu", lines, total, source, shape, compiled_for, chosen, counted, profile_text.text
    )


def _block_number(kernel: str, block: Any, shape: LaunchShape) -> int:
    """From a `blockIdx`, or from a position among all the blocks."""
    if not isinstance(block, tuple | list):
        return _index(kernel, "block", block, math.prod(shape.grid), "the grid")
    if not 1 <= len(block) <= 3:
        raise ValueError(f"{kernel}: `block` has 1 to 3 indices, not {len(block)}.")
    x, y, z = (
        _index(kernel, "block", index, size, f"the grid's {axis}")
        for axis, index, size in zip("xyz", [*block, 0, 0], shape.grid, strict=False)
    )
    return (z * shape.grid[1] + y) * shape.grid[0] + x


def _index(kernel: str, what: str, value: Any, count: int, whole: str) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{kernel}: `{what}` takes integers, not {reprlib.repr(value)}.")
    if not -count <= int(value) < count:
        has = f"{what}s 0 to {count - 1}" if count > 1 else f"only {what} 0"
        raise ValueError(f"{kernel}: there is no {what} {value}: {whole} has {has}.")
    return int(value) % count
