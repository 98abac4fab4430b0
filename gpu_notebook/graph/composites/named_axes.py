"""Writing an expansion with values whose axes go by letters, as in `einsum`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.codegen.windows import Axis
from gpu_notebook.graph.layout import Shape
from gpu_notebook.graph.primitives import INT32, Apply, Typed

_MIN_FOR_BORDERS = 1 << 22  # Filling only the padding takes more launches, but saves a pass.


class Named(NamedTuple):
    """An axis that it lacks has length 1."""

    value: Typed
    axes: str

    def length(self, axis: str) -> int:
        return self.value.shape[self.axes.index(axis)] if axis in self.axes else 1


class Builder:
    def __init__(self, apply: Apply) -> None:
        self.apply = apply

    def arranged(self, x: Named, *groups: str) -> Typed:
        """With its axes in some order. Of several groups of axes, each becomes one axis."""
        order = [x.axes.index(axis) for axis in "".join(groups) if axis in x.axes]
        order += [axis for axis in range(len(x.axes)) if axis not in order]  # Of length 1.
        shape = [math.prod(map(x.length, g)) for g in (groups if len(groups) > 1 else groups[0])]
        moved = self.apply("transpose", [x.value], tuple(order))
        return self.apply("reshape", [moved], tuple(shape))

    def stored(self, x: Named, axes: str) -> Named:
        """A copy whose memory has its axes in some order."""
        value, starts, steps = self.arranged(x, axes), (0,) * len(axes), (1,) * len(axes)
        copy = self.apply("place", [value.dtype.type(0), value], value.shape, ((starts, steps),))
        return Named(copy, axes)

    def each(self, op: str, axes: str, *operands: Named | float) -> Named:
        """Elementwise. A number takes the dtype of the first of the values beside it."""
        beside = operands[1:] if op == "where" else operands
        dtype = next((x.value.dtype for x in beside if isinstance(x, Named)), INT32)
        given = [
            self.arranged(x, axes) if isinstance(x, Named) else dtype.type(x) for x in operands
        ]
        return Named(self.apply(op, given), axes)

    def cast(self, x: Named, dtype: np.dtype[Any]) -> Named:
        return Named(self.apply("astype", [x.value], dtype.name), x.axes)

    def reduce(self, op: str, x: Named, over: str) -> Named:
        axes = tuple(sorted(map(x.axes.index, over)))
        return Named(self.apply(op, [x.value], axes, False), without(x.axes, over))

    def placed(self, x: Named, fill: float, **places: tuple[int, int, int]) -> Named:
        """In a larger value. For some axes: its length there, and the start and step of `x`."""
        shape, starts, steps = _for_all_axes(x, places)
        if shape == x.value.shape:
            return x
        number, pieces, spots = x.value.dtype.type(fill), [x.value], [(starts, steps)]
        if math.prod(shape) >= _MIN_FOR_BORDERS and set(steps) == {1}:
            for start, size in _borders(shape, starts, x.value.shape):
                pieces.append(self.apply("broadcast", [number], size))
                spots.append((start, steps))
        return Named(self.apply("place", [number, *pieces], shape, tuple(spots)), x.axes)

    def sliced(self, x: Named, **parts: tuple[int, int, int]) -> Named:
        """For some axes: the new length, the start and the step."""
        shape, starts, steps = _for_all_axes(x, parts)
        return Named(self.apply("slice", [x.value], starts, steps, shape), x.axes)

    def windows(self, x: Named, axis: str, into: str, along: Axis) -> Named:
        """An axis that is already padded as two: the windows, and the taps of each."""
        attributes = x.axes.index(axis), along.taps, along.stride, along.dilation
        return Named(self.apply("windows", [x.value], *attributes), x.axes.replace(axis, into))

    def matmul(self, a: Named, b: Named, batch: str, rows: str, depth: str, columns: str) -> Named:
        left = self.arranged(a, *batch, rows, depth)
        total = self.apply("matmul", [left, self.arranged(b, *batch, depth, columns)], False, False)
        axes = batch + rows + columns
        shape = tuple((b if axis in b.axes else a).length(axis) for axis in axes)
        return Named(self.apply("reshape", [total], shape), axes)


def _for_all_axes(x: Named, given: dict[str, tuple[int, int, int]]) -> Iterator[Shape]:
    """The lengths, the starts and the steps. An axis that is not given stays as it is."""
    return zip(*(given.get(axis, (x.length(axis), 0, 1)) for axis in x.axes), strict=True)


def _borders(outer: Shape, starts: Shape, inner: Shape) -> Iterator[tuple[Shape, Shape]]:
    """The starts and shapes of boxes that fill what is around an inner one."""
    for axis, start in enumerate(starts):
        for first, end in (0, start), (start + inner[axis], outer[axis]):
            if first < end:
                rest = outer[axis + 1 :]
                yield (*starts[:axis], first, *[0] * len(rest)), (*inner[:axis], end - first, *rest)


def without(axes: str, dropped: str) -> str:
    return "".join(axis for axis in axes if axis not in dropped)
