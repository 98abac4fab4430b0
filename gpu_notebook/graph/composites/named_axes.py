"""Building nodes from values whose axes go by letters, as in `einsum`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.codegen.windows import Axis
from gpu_notebook.graph.layout import Shape
from gpu_notebook.graph.primitives import INT32, Node, infer

_MIN_FOR_BORDERS = 1 << 22  # Filling only the padding takes more launches, but saves a pass.


class Named(NamedTuple):
    node: Node
    axes: str

    def length(self, axis: str) -> int:
        return self.node.shape[self.axes.index(axis)] if axis in self.axes else 1


class Builder:
    """An axis that a value lacks has length 1. `windows` is a view that only lowering knows."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []

    def apply(self, op: str, operands: list[Any], *attributes: Any) -> Node:
        self.nodes.append(Node(op, operands, attributes, infer(op, operands, attributes)))
        return self.nodes[-1]

    def arranged(self, x: Named, *groups: str) -> Node:
        """With its axes in some order. Of several groups of axes, each becomes one axis."""
        order = [x.axes.index(axis) for axis in "".join(groups) if axis in x.axes]
        order += [axis for axis in range(len(x.axes)) if axis not in order]  # Of length 1.
        shape = [math.prod(map(x.length, g)) for g in (groups if len(groups) > 1 else groups[0])]
        moved = self.apply("transpose", [x.node], tuple(order))
        return self.apply("reshape", [moved], tuple(shape))

    def stored(self, x: Named, axes: str) -> Named:
        """A copy whose memory has its axes in some order."""
        node, whole = self.arranged(x, axes), ((0,) * len(axes), (1,) * len(axes))
        return Named(self.apply("place", [node.dtype.type(0), node], node.shape, (whole,)), axes)

    def each(self, op: str, axes: str, *operands: Named | float) -> Named:
        """Elementwise. A number takes the dtype of the first of the values beside it."""
        values = [x for x in operands[op == "where" :] if isinstance(x, Named)]
        dtype = values[0].node.dtype if values else INT32
        given = [
            self.arranged(x, axes) if isinstance(x, Named) else dtype.type(x) for x in operands
        ]
        return Named(self.apply(op, given), axes)

    def cast(self, x: Named, dtype: np.dtype[Any]) -> Named:
        return Named(self.apply("astype", [x.node], dtype.name), x.axes)

    def fold(self, op: str, x: Named, over: str) -> Named:
        axes = tuple(sorted(map(x.axes.index, over)))
        return Named(self.apply(op, [x.node], axes, False), without(x.axes, over))

    def placed(self, x: Named, fill: float, **places: tuple[int, int, int]) -> Named:
        """In a larger value. For some axes: its length there, and the start and step of `x`."""
        found = [places.get(axis, (x.length(axis), 0, 1)) for axis in x.axes]
        shape, starts, steps = zip(*found, strict=True)
        if shape == x.node.shape:
            return x
        number, pieces, spots = x.node.dtype.type(fill), [x.node], [(starts, steps)]
        if math.prod(shape) >= _MIN_FOR_BORDERS and set(steps) == {1}:
            for start, size in _borders(shape, starts, x.node.shape):
                pieces.append(self.apply("broadcast", [number], size))
                spots.append((start, steps))
        return Named(self.apply("place", [number, *pieces], shape, tuple(spots)), x.axes)

    def sliced(self, x: Named, **parts: tuple[int, int, int]) -> Named:
        """For some axes: the new length, the start and the step."""
        found = [parts.get(axis, (x.length(axis), 0, 1)) for axis in x.axes]
        shape, starts, steps = zip(*found, strict=True)
        return Named(self.apply("slice", [x.node], starts, steps, shape), x.axes)

    def slid(self, x: Named, axis: str, into: str, along: Axis) -> Named:
        """An axis as two, which overlap: the windows, and the taps of each."""
        at, shape = x.axes.index(axis), x.node.shape
        shape = (*shape[:at], along.outputs, along.taps, *shape[at + 1 :])
        attributes = at, along.stride, along.dilation
        self.nodes.append(Node("windows", [x.node], attributes, (shape, x.node.dtype)))
        return Named(self.nodes[-1], x.axes.replace(axis, into))

    def product(self, a: Named, b: Named, batch: str, rows: str, depth: str, columns: str) -> Named:
        left = self.arranged(a, *batch, rows, depth)
        total = self.apply("matmul", [left, self.arranged(b, *batch, depth, columns)], False, False)
        axes = batch + rows + columns
        shape = tuple(max(a.length(axis), b.length(axis)) for axis in axes)
        return Named(self.apply("reshape", [total], shape), axes)


def _borders(whole: Shape, starts: Shape, inner: Shape) -> Iterator[tuple[Shape, Shape]]:
    """The starts and shapes of boxes that fill what is around an inner one."""
    for axis, start in enumerate(starts):
        for first, end in (0, start), (start + inner[axis], whole[axis]):
            if first < end:
                rest = whole[axis + 1 :]
                yield (*starts[:axis], first, *[0] * len(rest)), (*inner[:axis], end - first, *rest)


def without(axes: str, dropped: str) -> str:
    return "".join(axis for axis in axes if axis not in dropped)
