"""The operands of a matmul, as BLAS or a tiled kernel takes them.

Lowering knows an operand as a view, with some runs for each of its batch, rows and columns. A tiled
kernel reads any such view in place. BLAS takes only one stride for each of the three, of which the
rows' or the columns' must be 1, so lowering copies other views first. Either way the statement then
reads one contiguous span, and `Matrices` says where the elements lie in it.

For an 8 x 8 tensor `x`, BLAS takes `x.T` as it is, and the statement reads all of `x`:

    rows [(8, 1)], columns [(8, 8)]

But `x[:, ::2]` must be copied:

    rows [(8, 8)], columns [(4, 2)]    becomes    rows [(8, 4)], columns [(4, 1)]
"""

from __future__ import annotations

from typing import NamedTuple

from gpu_notebook.codegen.ir import Matrices
from gpu_notebook.graph.compiler.index_maps import Run, index_map, size_of
from gpu_notebook.graph.compiler.statements import Value, View
from gpu_notebook.graph.primitives import FLOAT32, FLOAT64, INT32
from gpu_notebook.support.integers import ceil_divide

TILED_DTYPES = (FLOAT32, FLOAT64, INT32)

_MIN_DOT_DEPTH = 8  # A shorter sum would leave most lanes of a vector idle.
_RESULTS_TO_FILL = 1 << 18  # About as many as a large GPU runs threads at once.
_MIN_PART_DEPTH = 512  # A shallower part would not repay storing and adding its results.
_MAX_PART_DEPTH = 16384  # A tile adds its terms in order, so a deeper one would lose digits.


class Operand(NamedTuple):
    view: View  # Only its source and its offset count.
    batch: list[Run]
    rows: list[Run]
    columns: list[Run]

    def in_order(self) -> View:
        return self.view.along([self.batch, self.rows, self.columns])

    def in_copy(self, copy: View) -> Operand:
        """The same matrices, in a dense copy of `in_order`."""
        batch, rows, columns = size_of(self.batch), size_of(self.rows), size_of(self.columns)
        return Operand(copy, [(batch, rows * columns)], [(rows, columns)], [(columns, 1)])

    def overlaps(self) -> bool:
        """Whether it reads elements several times, other than by broadcasting."""
        found = self.in_order().map
        start, end = found.span()
        return found.size_without_broadcasts > end - start

    def needs_copy(self, is_tiled: bool) -> bool:
        return not (isinstance(self.view.source, Value) and (is_tiled or self._suits_blas()))

    def _suits_blas(self) -> bool:
        """It needs contiguous rows or columns, in evenly spaced matrices."""
        if not len(self.batch) <= len(self.rows) == len(self.columns) == 1:
            return False
        (rows, row_stride), (columns, column_stride) = self.rows[0], self.columns[0]
        by_rows = column_stride == 1 and row_stride >= columns
        by_columns = row_stride == 1 and column_stride >= rows
        return (by_rows or by_columns) and all(stride >= 0 for _, stride in self.batch)

    def located(self) -> tuple[View, Matrices]:
        """The span of memory that it reads, and where its elements are in that."""
        start, end = self.in_order().map.span()
        batch, rows, columns = (index_map(0, x).runs for x in (self.batch, self.rows, self.columns))
        read = View(self.view.source, index_map(start, [(end - start, 1)]))
        return read, Matrices(batch, rows, columns, self.view.map.offset - start)


def factors(a: Operand, b: Operand) -> tuple[list[View], int]:
    """The two factors of each term, for a plain sum. And the positions inside its summed axis."""
    rows, depth, columns = size_of(a.rows), size_of(b.rows), size_of(b.columns)
    if depth >= _MIN_DOT_DEPTH and b.rows[-1][1] == 1:  # Read along the contiguous axis.
        left = a.view.along([a.batch, a.rows, [(columns, 0)], a.columns])
        return [left, b.view.along([b.batch, [(rows, 0)], b.columns, b.rows])], 1
    left = a.view.along([a.batch, a.rows, a.columns, [(columns, 0)]])
    return [left, b.view.along([b.batch, [(rows, 0)], b.rows, b.columns])], columns


def parts(size: int, depth: int) -> int:
    """A tiled matmul's depth is split to fill the device, and to keep its sums accurate."""
    to_fill = min(depth // _MIN_PART_DEPTH, _RESULTS_TO_FILL // size)
    return max(to_fill, ceil_divide(depth, _MAX_PART_DEPTH))
