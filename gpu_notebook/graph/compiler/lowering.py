"""Lowering: from nodes, which have shapes, to statements over flat arrays.

Reshapes, transposes, slices and broadcasts become index maps, and vanish. A view is copied only
where no single loop nest could follow it. Operations on numbers alone are computed here, and nodes
that no output needs are dropped. A long reduction is split into parts, a small matmul becomes a
multiplication and a sum, and a composite becomes its expansion unless the device has a kernel for
it. Which statements share a kernel is left to fusion, and where values lie to the memory pass.

    %0 = input(t0)  float32[3, 4]
    %1 = input(t1)  float32[3]
    %2 = transpose(%0, axes=(1, 0))  float32[4, 3]
    %3 = multiply(%2, %1)  float32[4, 3]
    %4 = sum(%3, axes=(1,))  float32[4]
    t2 = %4

becomes

    v0 = multiply(t0[4:1, 3:4], t1[4:0, 3:1])  float32[12]
    v1 = add(v0) reducing 4 x 3 x 1  float32[4]
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gpu_notebook.codegen.ir import Matmul, Matrices
from gpu_notebook.codegen.tuning import CompositeCall, Tuning
from gpu_notebook.graph import composites
from gpu_notebook.graph.compiler import index_maps, matmul
from gpu_notebook.graph.compiler.index_maps import Run, are_nested, dense, from_layout, index_map
from gpu_notebook.graph.compiler.statements import Reduction, Statement, Value, View
from gpu_notebook.graph.evaluation import evaluate
from gpu_notebook.graph.inference import infer_step
from gpu_notebook.graph.layout import Layout, Shape, contiguous
from gpu_notebook.graph.primitives import INT64, REDUCTIONS, Check, Composite, Node
from gpu_notebook.support.integers import ceil_divide

Axes = list[list[Run]]

_MANY_RESULTS = 1 << 16  # So many fill a device without the help of parts.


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
            lowering.add(node, origin=node)
    values = {n: lowering.output(node) for n, node in outputs.items() if 0 not in node.shape}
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


class _Lowering:
    """Each `_lower_OP` takes the operands and attributes of `_node`, and gives a view of it."""

    def __init__(self, inputs: Mapping[Node, int], tuning: Tuning) -> None:
        self.statements: list[Statement] = []
        self._inputs, self._tuning = inputs, tuning
        self._views: dict[Node, View] = {}
        self._numbers = itertools.count()

    def add(self, node: Node, origin: Node) -> None:
        """`origin` is the recorded node: the same one, or a composite that it is a part of."""
        self._node, self._origin, self._size = node, origin, math.prod(node.shape)
        if self._size == 0:
            view = self._zeros()
        elif composite := composites.TABLE.get(node.op):
            view = self._composite(composite, node)
        elif rule := getattr(self, f"_lower_{node.op}", None):
            view = rule(*node.operands, *node.attributes)
        else:
            view = self._elementwise(node)
        self._views[node] = view

    def output(self, node: Node) -> Value:
        self._origin, view = node, self._views[node]
        if not (view.is_full and _is_free(view.value)):
            view = self._copy(view)
        view.value.is_output = True
        return view.value

    def _new(self, size: int, dtype: np.dtype[Any] | None = None) -> Value:
        return Value(f"v{next(self._numbers)}", size, self._node.dtype if dtype is None else dtype)

    def _emit(self, op: str, reads: list[View], result: Value, size: int, **details: Any) -> View:
        """Reads that cannot share the statement's loop nest are copied first."""
        statement = Statement(op, reads, result, size, self._origin, **details)
        if not (statement.matmul or statement.composite):
            splits = statement.splits()
            for position, read in enumerate(reads):
                if not are_nested(splits | read.map.splits()):
                    reads[position] = self._copy(read)
                splits |= reads[position].map.splits()
        result.writers.append(statement)
        self.statements.append(statement)
        return View(result, dense(result.size))

    def _copy(self, view: View) -> View:
        size = index_maps.size_of(view.map.runs)
        return self._emit("copy", [view], self._new(size, view.dtype), size)

    def _zeros(self) -> View:
        return _constant(self._node.dtype.type(0), self._size)

    def _view(self, x: Node | np.generic) -> View:
        return self._views[x] if isinstance(x, Node) else _constant(x, 1)

    def _axes(self, view: View, shape: Shape, even: Iterable[int] = ()) -> tuple[View, Axes]:
        """The runs of each axis, in a copy if need be. The `even` axes have at most one run."""
        axes = view.map.by_axis(shape)
        if axes is None or any(len(axes[axis]) > 1 for axis in even):
            return self._axes(self._copy(view), shape)
        return view, axes

    def _broadcast(self, x: Node | np.generic, shape: Shape) -> View:
        if math.prod(x.shape) == math.prod(shape):
            return self._view(x)
        view, axes = self._axes(self._view(x), x.shape)
        return view.along(_broadcast_runs(axes, shape))

    def _elementwise(self, node: Node) -> View:
        reads = [self._broadcast(x, node.shape) for x in node.operands]
        if all(isinstance(read.source, np.generic) for read in reads):
            number: Any = np.empty((), node.dtype)
            evaluate(node.op, [read.source for read in reads], node.attributes, number)
            return _constant(number[()], self._size)
        return self._emit(node.op, reads, self._new(self._size), self._size)

    def _composite(self, composite: Composite, node: Node) -> View:
        op, operands, attributes, size = node.op, node.operands, node.attributes, self._size
        if op not in self._tuning.composites or any(0 in x.shape for x in operands):
            result: Any = composite.expand(self._apply, operands, attributes)
            return self._view(result)
        call = CompositeCall(op, composite.parameters(operands, attributes))
        reads, flops = list(map(self._contiguous, operands)), composite.flops(operands, attributes)
        return self._emit(op, reads, self._new(size), size, composite=call, flops=flops)

    def _apply(self, op: str, operands: Sequence[Any], *attributes: Any) -> Node:
        """One step of a composite's expansion."""
        part = Node(op, operands, attributes, infer_step(op, operands, attributes))
        self.add(part, self._origin)
        return part

    def _contiguous(self, x: Node | np.generic) -> View:
        view = self._view(x)
        is_dense = view.map.runs == dense(math.prod(x.shape)).runs
        return view if is_dense and isinstance(view.source, Value) else self._copy(view)

    def _lower_input(self) -> View:
        tensor = self._inputs[self._node]
        return View(Value(f"t{tensor}", self._size, self._node.dtype, tensor), dense(self._size))

    def _lower_strided(self, x: Node, strides: Shape, offset: int) -> View:
        """A view of an input, as an eager operation takes it. No tape records this."""
        return View(self._view(x).source, from_layout(Layout(self._node.shape, strides, offset)))

    def _lower_arange(self, length: int) -> View:
        return View(None, dense(length))

    def _lower_reshape(self, x: Node, shape: Shape) -> View:
        return self._view(x)

    _lower_broadcast = _broadcast

    def _lower_transpose(self, x: Node, order: Shape) -> View:
        view, axes = self._axes(self._view(x), x.shape)
        return view.along(axes[axis] for axis in order)

    def _lower_slice(self, x: Node, starts: Shape, steps: Shape, shape: Shape) -> View:
        view, axes = self._axes(self._view(x), x.shape, even=range(len(x.shape)))
        layout = Layout(x.shape, tuple(map(_stride, axes)), view.map.offset)
        return View(view.source, from_layout(layout.sliced(starts, steps, shape)))

    def _lower_windows(self, x: Node, axis: int, taps: int, stride: int, dilation: int) -> View:
        view, axes = self._axes(self._view(x), x.shape, even=range(len(x.shape)))
        step = _stride(axes[axis])
        axes[axis] = [(self._node.shape[axis], stride * step), (taps, dilation * step)]
        return view.along(axes)

    def _lower_place(self, *arguments: Any) -> View:
        background, *pieces, shape, places = arguments
        result, size = self._new(self._size), self._size
        if sum(math.prod(piece.shape) for piece in pieces) != size:
            everywhere = self._broadcast(background, shape)
            self._emit("copy", [everywhere], result, size, write=dense(size))
        for piece, (starts, steps) in zip(pieces, places, strict=True):
            if count := math.prod(piece.shape):
                write = from_layout(contiguous(shape).sliced(starts, steps, piece.shape))
                self._emit("copy", [self._view(piece)], result, count, write=write)
        return View(result, dense(size))

    def _lower_insert(self, x: Node, piece: Node, strides: Shape, offset: int) -> View:
        if (count := math.prod(piece.shape)) == 0:
            return self._view(x)
        result, write = self._new(self._size), from_layout(Layout(piece.shape, strides, offset))
        if count < self._size:
            self._emit("copy", [self._view(x)], result, self._size, write=dense(self._size))
        return self._emit("copy", [self._view(piece)], result, count, write=write)

    def _lower_require(self, x: Node, message: str) -> View:
        return self._lower_index(x, *Check(1, False, message, is_index=False))

    def _lower_index(self, x: Node, *attributes: Any) -> View:
        size, check = math.prod(x.shape), Check(*attributes)
        return self._emit("index", [self._view(x)], self._new(size, INT64), size, check=check)

    def _indices(self, index: Node, length: int, outer: int, inner: int) -> View:
        """An index at each position of `outer x index.size x inner`, known to be in range."""
        if isinstance(index, Node) and index.op == "index" and index.attributes[0] == length:
            view = self._view(index)
        else:
            view = self._lower_index(index, length, True, "indexing")
        return view.along([[(outer, 0)], view.map.runs, [(inner, 0)]])

    def _lower_take(self, x: Node, index: Node, axis: int) -> View:
        outer, length, inner = shape = _around(x.shape, axis, axis + 1)
        view = self._view(x)
        stored = view if isinstance(view.source, Value) else self._copy(view)
        view, (before, indexed, after) = self._axes(stored, shape, even=[1])
        source = view.along([before, [(math.prod(index.shape), 0)], after])
        reads, size = [source, self._indices(index, length, outer, inner)], self._size
        return self._emit("take", reads, self._new(size), size, index_stride=_stride(indexed))

    def _lower_scatter(self, x: Node, index: Node, axis: int, length: int) -> View:
        outer, count, inner = _around(x.shape, axis, axis + len(index.shape))
        result, size = self._new(self._size), self._size
        view = self._emit("copy", [self._zeros()], result, size, write=dense(size))
        if count:
            reads = [self._view(x), self._indices(index, length, outer, inner)]
            write = index_map(0, [(outer, length * inner), (count, 0), (inner, 1)])
            terms = outer * count * inner
            self._emit("scatter", reads, result, terms, write=write, index_stride=inner)
        return view

    def _lower_sum(self, x: Node, axes: Shape, keepdims: bool) -> View:
        """Each run of neighbouring axes is one reduction, and the innermost goes first."""
        if 0 in x.shape:
            return self._zeros()
        view, shape, end = self._view(x), list(x.shape), len(x.shape)
        for is_reduced, run in itertools.groupby(reversed(range(end)), axes.__contains__):
            start = min(run)
            if is_reduced:
                view = self._reduce(REDUCTIONS[self._node.op], view, *_around(shape, start, end))
                del shape[start:end]
            end = start
        return view

    _lower_max = _lower_min = _lower_sum

    def _reduce(self, op: str, view: View, outer: int, length: int, inner: int) -> View:
        # An expansion's terms are never stored, so parts would take many times its result's memory.
        is_large_expansion = self._node is not self._origin and outer * inner >= _MANY_RESULTS
        by_rows = inner == 1 or is_large_expansion
        longest = self._tuning.longest_row if by_rows else self._tuning.longest_column
        while length > 1:
            parts = ceil_divide(length, longest)
            result = self._new(outer * parts * inner)
            reduction = Reduction(outer, length, inner, parts)
            view = self._emit(op, [view], result, outer * length * inner, reduction=reduction)
            length = parts
        return view

    def _lower_matmul(self, a: Node, b: Node, flips_a: bool, flips_b: bool) -> View:
        *batch, rows, columns = self._node.shape
        depth, a_shape = a.shape[-2 if flips_a else -1], a.shape
        if depth == 0:
            return self._zeros()
        if len(b.shape) == 2 and not flips_a:  # One tall matmul instead of many.
            batch, rows = [], self._size // columns
            a_shape = (rows, depth)
        left = self._matrices(a, a_shape, flips_a, batch)
        right = self._matrices(b, b.shape, flips_b, batch)
        has_blas = self._tuning.has_blas and a.dtype.kind == "f"
        has_tiles = self._tuning.has_tiles and a.dtype in matmul.TILED_DTYPES
        is_small = self._size * depth < self._tuning.min_matmul_work or 1 in (rows, columns, depth)
        if is_small or not (has_blas or has_tiles):
            (reads, inner), size = matmul.factors(left, right), self._size * depth
            terms = self._emit("multiply", reads, self._new(size), size)
            return self._reduce("add", terms, self._size // inner, depth, inner)
        # A copy for BLAS of overlapping windows would be many times their size.
        is_tiled = not has_blas or (has_tiles and (left.overlaps() or right.overlaps()))
        a_read, a_matrices = self._located(left, is_tiled)
        b_read, b_matrices = self._located(right, is_tiled)
        parts = matmul.parts(self._size, depth) if is_tiled else 1
        sizes = math.prod(batch), rows, columns, depth
        call = Matmul(a.dtype.name, *sizes, a_matrices, b_matrices, is_tiled, parts)
        size = parts * self._size
        view = self._emit("matmul", [a_read, b_read], self._new(size), size, matmul=call)
        return self._reduce("add", view, 1, parts, self._size)

    def _matrices(self, x: Node, shape: Shape, flips: bool, batch: list[int]) -> matmul.Operand:
        view, (*outer, rows, columns) = self._axes(self._view(x), shape)
        if flips:
            rows, columns = columns, rows
        runs = view.along(_broadcast_runs(outer, batch)).map.runs
        return matmul.Operand(view, list(runs), rows, columns)

    def _located(self, x: matmul.Operand, is_tiled: bool) -> tuple[View, Matrices]:
        if x.needs_copy(is_tiled):
            x = x.in_copy(self._copy(x.in_order()))
        return x.located()


def _constant(number: np.generic, size: int) -> View:
    return View(number, index_map(0, [(size, 0)]))


def _is_free(value: Value) -> bool:
    """Whether it may become a tensor's value. A check must never write to a tensor."""
    return value.tensor is None and not value.is_output and not value.writers[0].check


def _stride(runs: list[Run]) -> int:
    """Of an axis with at most one run."""
    return runs[0][1] if runs else 0


def _around(shape: Sequence[int], start: int, end: int) -> tuple[int, int, int]:
    return math.prod(shape[:start]), math.prod(shape[start:end]), math.prod(shape[end:])


def _broadcast_runs(axes: Axes, shape: Sequence[int]) -> Axes:
    padded = [list[Run]() for _ in range(len(shape) - len(axes))] + axes
    return [runs or [(length, 0)] for runs, length in zip(padded, shape, strict=True)]
