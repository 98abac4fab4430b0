"""The operands of a matrix product, as BLAS or a tiled kernel takes them."""

from __future__ import annotations

import math

from gpu_notebook.codegen.ir import Matrices
from gpu_notebook.graph.compiler.index_maps import Run, joined, layout
from gpu_notebook.graph.compiler.statements import Value, View
from gpu_notebook.support.integers import ceil_divide

Side = tuple[View, list[list[Run]]]  # An operand, with the runs of its batch, rows and columns.

_RESULTS_TO_FILL = 1 << 18
_SHORTEST_PART, _LONGEST_PART = 512, 16384


def in_order(side: Side) -> View:
    view, axes = side
    return View(view.source, joined(view.layout.offset, axes))


def like(side: Side, copy: View) -> Side:
    """The side, in a dense copy of it."""
    batch, rows, columns = (math.prod(length for length, _ in runs) for runs in side[1])
    return copy, [[(batch, rows * columns)], [(rows, columns)], [(columns, 1)]]


def overlaps(side: Side) -> bool:
    """Whether it reads elements several times, other than by broadcasting."""
    found = in_order(side).layout
    start, end = found.span()
    return math.prod(length for length, stride in found.runs if stride) > end - start


def is_usable(side: Side, is_tiled: bool) -> bool:
    """BLAS needs contiguous rows or columns, in evenly spaced matrices."""
    view, (outer, down, right) = side
    if not isinstance(view.source, Value):
        return False
    if is_tiled or not len(outer) <= len(down) == len(right) == 1:
        return is_tiled
    (rows, row_stride), (columns, column_stride) = down[0], right[0]
    by_rows = column_stride == 1 and row_stride >= columns
    by_columns = row_stride == 1 and column_stride >= rows
    return (by_rows or by_columns) and all(stride >= 0 for _, stride in outer)


def operand(side: Side) -> tuple[View, Matrices]:
    """The stretch of memory that it reads, and where its elements are in that."""
    view, axes = side
    start, end = in_order(side).layout.span()
    batch, rows, columns = (layout(0, runs).runs for runs in axes)
    stretch = View(view.source, layout(start, [(end - start, 1)]))
    return stretch, Matrices(batch, rows, columns, view.layout.offset - start)


def parts(size: int, depth: int) -> int:
    """A tiled product's depth is split to fill the device, and to keep its sums accurate."""
    to_fill = min(depth // _SHORTEST_PART, _RESULTS_TO_FILL // size)
    return max(to_fill, ceil_divide(depth, _LONGEST_PART))
