"""Nodes to statements. Reshapes, transposes, slices and broadcasts become layouts, and vanish."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpu_notebook.codegen.ir import Matmul
from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.codegen.windows import Composite
from gpu_notebook.graph.compiler import matmul
from gpu_notebook.graph.compiler.index_maps import Run, dense, joined, layout, nest, window
from gpu_notebook.graph.compiler.matmul import Side
from gpu_notebook.graph.compiler.statements import Folding, Statement, Value, View
from gpu_notebook.graph.composites import window_expansion, windows
from gpu_notebook.graph.evaluation import evaluate
from gpu_notebook.graph.layout import Shape
from gpu_notebook.graph.primitives import INT64, REDUCTIONS, Check, Node
from gpu_notebook.support.integers import ceil_divide

_TILED_DTYPES = ("float32", "float64", "int32")
_MANY_WINDOWS = 1 << 16


def lower(
    nodes: Sequence[Node], inputs: Mapping[Node, int], outputs: Mapping[int, Node], tuning: Tuning
) -> tuple[list[Statement], dict[int, Value]]:
    """The statements in order, and the value that each output tensor must end up with."""
    needed = set(outputs.values())
    for node in reversed(nodes):
        if node in needed:
            needed.update(operand for operand in node.operands if isinstance(operand, Node))
    lowering = _Lowering(inputs, tuning)
    for node in nodes:
        if node in needed:
            lowering.add(node)
    values = {home: lowering.output(node) for home, node in outputs.items() if 0 not in node.shape}
    return _linked(lowering.statements), values


def _linked(statements: Sequence[Statement]) -> list[Statement]:
    """Tell values their readers, and drop what has none, as the source of an empty slice may."""
    kept = []
    for statement in reversed(statements):
        if statement.result.readers or statement.result.is_output:
            kept.append(statement)
            for read in statement.reads:
                if isinstance(read.source, Value):
                    read.source.readers.append(statement)
    return kept[::-1]


def _constant(number: np.generic, size: int) -> View:
    return View(number, layout(0, [(size, 0)]))


class _Lowering:
    def __init__(self, inputs: Mapping[Node, int], tuning: Tuning) -> None:
        self.statements: list[Statement] = []
        self._inputs, self._tuning = inputs, tuning
        self._views: dict[Node, View] = {}

    def add(self, node: Node, origin: Node | None = None) -> None:
        """`origin` is the recorded node, if this is one of those that it is expanded into."""
        self._node, self._origin, self._size = node, origin or node, math.prod(node.shape)
        if self._size == 0:
            view = _constant(node.dtype.type(0), 0)
        elif node.op in windows.OPERANDS:
            view = self._slide(node)
        elif rule := getattr(self, f"_lower_{node.op}", None):
            view = rule(*node.operands, *node.attributes)
        else:
            view = self._elementwise(node)
        self._views[node] = view

    def output(self, node: Node) -> Value:
        self._origin, view = node, self._views[node]
        value = view.source
        if not (isinstance(value, Value) and view.layout == dense(value.size) and _is_free(value)):
            value = self._copy(view, node.dtype).source
        assert isinstance(value, Value)
        value.is_output = True
        return value

    def _emit(self, op: str, reads: list[View], result: Value, size: int, **details: Any) -> View:
        if not details.keys() & {"product", "sliding"}:
            cuts = details["write"].cuts() if "write" in details else set()
            if folding := details.get("folding"):
                cuts = {folding.inner, folding.inner * folding.length}
            for position, read in enumerate(reads):
                if not nest(cuts | read.layout.cuts()):
                    reads[position] = read = self._copy(read, _dtype(read))
                cuts |= read.layout.cuts()
        statement = Statement(op, reads, result, size, self._origin, **details)
        result.writers.append(statement)
        self.statements.append(statement)
        return View(result, dense(result.size))

    def _copy(self, view: View, dtype: np.dtype[Any]) -> View:
        size = math.prod(length for length, _ in view.layout.runs)
        return self._emit("copy", [view], Value(size, dtype), size)

    def _view(self, x: Node | np.generic) -> View:
        return self._views[x] if isinstance(x, Node) else _constant(x, 1)

    def _axes(
        self, x: Node | np.generic, shape: Shape | None = None, simple: bool = False
    ) -> tuple[View, list[list[Run]]]:
        """The runs of each axis, at most one if `simple`. Where there are none such, a copy's."""
        view, shape = self._view(x), x.shape if shape is None else shape
        axes = view.layout.split(shape)
        if axes is None or (simple and any(len(runs) > 1 for runs in axes)):
            view = self._copy(view, x.dtype)
            axes = view.layout.split(shape) or []
        return view, axes

    def _stretched(self, x: Node | np.generic, shape: Shape) -> View:
        if math.prod(x.shape) == math.prod(shape):
            return self._view(x)
        view, axes = self._axes(x)
        return View(view.source, joined(view.layout.offset, _stretch(axes, shape)))

    def _elementwise(self, node: Node) -> View:
        reads = [self._stretched(x, node.shape) for x in node.operands]
        if all(isinstance(read.source, np.generic) for read in reads):
            number: Any = np.empty((), node.dtype)
            evaluate(node.op, [read.source for read in reads], node.attributes, number)
            return _constant(number[()], self._size)
        return self._emit(node.op, reads, Value(self._size, node.dtype), self._size)

    def _lower_input(self) -> View:
        return View(
            Value(self._size, self._node.dtype, self._inputs[self._node]), dense(self._size)
        )

    def _lower_arange(self, length: int) -> View:
        return View(None, dense(length))

    def _lower_reshape(self, x: Node, shape: Shape) -> View:
        return self._view(x)

    def _lower_broadcast(self, x: Node, shape: Shape) -> View:
        return self._stretched(x, shape)

    def _lower_transpose(self, x: Node, order: Shape) -> View:
        view, axes = self._axes(x)
        return View(view.source, joined(view.layout.offset, (axes[axis] for axis in order)))

    def _lower_slice(self, x: Node, starts: Shape, steps: Shape, shape: Shape) -> View:
        view, axes = self._axes(x, simple=True)
        strides = [runs[0][1] if runs else 0 for runs in axes]
        offset = sum(a * b for a, b in zip(starts, strides, strict=True))
        runs = [(n, a * b) for n, a, b in zip(shape, steps, strides, strict=True)]
        return View(view.source, layout(view.layout.offset + offset, runs))

    def _lower_strided(self, x: Node, strides: Shape, offset: int) -> View:
        """A view of an input, as an eager operation takes it."""
        return View(
            self._view(x).source, layout(offset, zip(self._node.shape, strides, strict=True))
        )

    def _lower_windows(self, x: Node, axis: int, stride: int, dilation: int) -> View:
        view, axes = self._axes(x, simple=True)
        step, (count, taps) = axes[axis][0][1] if axes[axis] else 0, self._node.shape[axis:][:2]
        axes[axis] = [(count, stride * step), (taps, dilation * step)]
        return View(view.source, joined(view.layout.offset, axes))

    def _slide(self, node: Node) -> View:
        sliding, size = Composite(node.op, windows.geometry(node.attributes)), self._size
        if sliding.geometry.batch == 0:
            return _constant(node.dtype.type(0), size)
        if not self._tuning.has_sliding:
            for part in window_expansion.expanded(node):
                self.add(part, node)
            return self._views[part]
        reads = [self._contiguous(x) for x in node.operands]
        result = Value(size, node.dtype)
        return self._emit(node.op, reads, result, size, write=dense(size), sliding=sliding)

    def _contiguous(self, x: Node | np.generic) -> View:
        view = self._view(x)
        is_dense = view.layout.runs == dense(math.prod(x.shape)).runs
        return view if is_dense and isinstance(view.source, Value) else self._copy(view, x.dtype)

    def _lower_place(self, *arguments: Any) -> View:
        background, *pieces, shape, places = arguments
        result, whole = Value(self._size, background.dtype), dense(self._size)
        if sum(math.prod(piece.shape) for piece in pieces) != self._size:
            self._emit(
                "copy", [self._stretched(background, shape)], result, self._size, write=whole
            )
        for piece, (starts, steps) in zip(pieces, places, strict=True):
            if size := math.prod(piece.shape):
                write = window(shape, starts, steps, piece.shape)
                self._emit("copy", [self._view(piece)], result, size, write=write)
        return View(result, whole)

    def _lower_insert(self, x: Node, piece: Node, strides: Shape, offset: int) -> View:
        if (size := math.prod(piece.shape)) == 0:
            return self._view(x)
        result, write = Value(self._size, x.dtype), zip(piece.shape, strides, strict=True)
        if size < self._size:
            self._emit("copy", [self._view(x)], result, self._size, write=dense(self._size))
        return self._emit("copy", [self._view(piece)], result, size, write=layout(offset, write))

    def _lower_require(self, x: Node, message: str) -> View:
        check = Check(1, False, message, is_index=False)
        return self._emit("index", [self._view(x)], Value(1, INT64), 1, check=check)

    def _lower_index(self, x: Node, length: int, wraps: bool, name: str) -> View:
        size = math.prod(x.shape)
        check = Check(length, wraps, name)
        return self._emit("index", [self._view(x)], Value(size, INT64), size, check=check)

    def _indices(self, index: Node, length: int, outer: int, inner: int) -> View:
        """An index at each position of `outer x index.size x inner`, known to be in range."""
        is_checked = (
            isinstance(index, Node) and index.op == "index" and index.attributes[0] == length
        )
        view = (
            self._view(index) if is_checked else self._lower_index(index, length, True, "indexing")
        )
        return View(view.source, layout(0, [(outer, 0), *view.layout.runs, (inner, 0)]))

    def _lower_take(self, x: Node, index: Node, axis: int) -> View:
        outer, length, inner = _around(x.shape, axis, axis + 1)
        view = self._view(x)
        axes = view.layout.split((outer, length, inner))
        if axes is None or len(axes[1]) > 1 or not isinstance(view.source, Value):
            view = self._copy(view, x.dtype)
            axes = view.layout.split((outer, length, inner)) or []
        runs = [axes[0], [(math.prod(index.shape), 0)], axes[2]]
        source = View(view.source, joined(view.layout.offset, runs))
        reads = [source, self._indices(index, length, outer, inner)]
        stride = axes[1][0][1] if axes[1] else 0
        return self._emit(
            "take", reads, Value(self._size, x.dtype), self._size, index_stride=stride
        )

    def _lower_scatter(self, x: Node, index: Node, axis: int, length: int) -> View:
        outer, count, inner = _around(x.shape, axis, axis + len(index.shape))
        result, zeros = Value(self._size, x.dtype), _constant(x.dtype.type(0), self._size)
        view = self._emit("copy", [zeros], result, self._size, write=dense(self._size))
        if count:
            reads = [self._view(x), self._indices(index, length, outer, inner)]
            write = layout(0, [(outer, length * inner), (count, 0), (inner, 1)])
            self._emit(
                "scatter", reads, result, outer * count * inner, write=write, index_stride=inner
            )
        return view

    def _reduce(self, x: Node, axes: Shape, keepdims: bool) -> View:
        if 0 in x.shape:
            return _constant(x.dtype.type(0), self._size)
        view, shape = self._view(x), list(x.shape)
        neighbours = [
            list(run)
            for is_in, run in itertools.groupby(range(len(shape)), axes.__contains__)
            if is_in
        ]
        for run in reversed(neighbours):
            view = self._fold(REDUCTIONS[self._node.op], view, *_around(shape, run[0], run[-1] + 1))
            shape[run[0] : run[-1] + 1] = [1] * len(run)
        return view

    _lower_sum = _lower_max = _lower_min = _reduce

    def _fold(self, op: str, view: View, outer: int, length: int, inner: int) -> View:
        longest = self._tuning.longest_row if inner == 1 else self._tuning.longest_column
        if self._origin.op in windows.OPERANDS and outer * inner >= _MANY_WINDOWS:
            longest = self._tuning.longest_row  # Parts would take many times the result's memory.
        while length > 1:
            parts = ceil_divide(length, longest)
            result = Value(outer * parts * inner, self._node.dtype)
            folding = Folding(outer, length, inner, parts)
            view = self._emit(op, [view], result, outer * length * inner, folding=folding)
            length = parts
        return view

    def _lower_matmul(self, a: Node, b: Node, flips_a: bool, flips_b: bool) -> View:
        *batch, rows, columns = self._node.shape
        depth, a_shape = a.shape[-2 if flips_a else -1], a.shape
        if depth == 0:
            return _constant(a.dtype.type(0), self._size)
        if len(b.shape) == 2 and not flips_a:  # One tall product instead of many.
            batch, rows = [], self._size // columns
            a_shape = (rows, depth)
        is_small = rows * columns * depth * math.prod(batch) < self._tuning.min_matmul_work
        is_blas = self._tuning.has_blas and a.dtype.kind == "f"
        has_routine = is_blas or (self._tuning.has_tiles and a.dtype.name in _TILED_DTYPES)
        sizes = math.prod(batch), rows, columns, depth
        sides = [
            self._matrices(a, a_shape, flips_a, batch),
            self._matrices(b, b.shape, flips_b, batch),
        ]
        if is_small or 1 in (rows, columns, depth) or not has_routine:
            return self._multiply_and_fold(sides, *sizes)
        return self._product(sides, sizes, is_blas)

    def _product(self, sides: list[Side], sizes: tuple[int, int, int, int], is_blas: bool) -> View:
        """A copy for BLAS of overlapping windows would be many times their size."""
        dtype, depth = self._node.dtype, sizes[3]
        is_tiled = not is_blas or (self._tuning.has_tiles and any(map(matmul.overlaps, sides)))
        reads, operands = [], []
        for side in sides:
            if not matmul.is_usable(side, is_tiled):
                side = matmul.like(side, self._copy(matmul.in_order(side), dtype))
            read, matrices = matmul.operand(side)
            reads.append(read)
            operands.append(matrices)
        parts = matmul.parts(self._size, depth) if is_tiled else 1
        product = Matmul(dtype.name, *sizes, operands[0], operands[1], is_tiled, parts)
        size = parts * self._size
        view = self._emit("product", reads, Value(size, dtype), size, product=product)
        return self._fold("add", view, 1, parts, self._size)

    def _matrices(self, x: Node, shape: Shape, flips: bool, batch: list[int]) -> Side:
        """The runs of an operand's batch, rows and columns."""
        view, axes = self._axes(x, shape)
        outer = list(joined(0, _stretch(axes[:-2], tuple(batch))).runs)
        return view, [outer, *(axes[:-3:-1] if flips else axes[-2:])]

    def _multiply_and_fold(
        self, sides: list[Side], batch: int, rows: int, columns: int, depth: int
    ) -> View:
        (a, (a_batch, a_rows, a_depth)), (b, (b_batch, b_depth, b_columns)) = sides
        left = [a_batch, a_rows, a_depth, [(columns, 0)]]
        right = [b_batch, [(rows, 0)], b_depth, b_columns]
        outer, inner = batch * rows, columns
        if depth >= 8 and b_depth[-1][1] == 1:  # Read along the contiguous axis.
            left[2:], right[2:] = left[:1:-1], right[:1:-1]
            outer, inner = outer * columns, 1
        reads = [
            View(x.source, joined(x.layout.offset, axes)) for x, axes in ((a, left), (b, right))
        ]
        size = self._size * depth
        terms = self._emit("multiply", reads, Value(size, self._node.dtype), size)
        return self._fold("add", terms, outer, depth, inner)


def _is_free(value: Value) -> bool:
    """Whether it may become a tensor's value. A check must never write to a tensor."""
    return value.home is None and not value.is_output and not value.writers[0].check


def _dtype(view: View) -> np.dtype[Any]:
    return INT64 if view.source is None else view.source.dtype


def _around(shape: Sequence[int], start: int, end: int) -> tuple[int, int, int]:
    return math.prod(shape[:start]), math.prod(shape[start:end]), math.prod(shape[end:])


def _stretch(axes: list[list[Run]], shape: Shape) -> list[list[Run]]:
    padded = [list[Run]() for _ in range(len(shape) - len(axes))] + axes
    return [runs or [(length, 0)] for runs, length in zip(padded, shape, strict=True)]
