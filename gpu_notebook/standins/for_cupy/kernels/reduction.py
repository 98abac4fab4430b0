"""`cupy.ReductionKernel`.

One kernel is launched twice. First its threads reduce chunks of the elements to partial results.
Then a thread for each output reduces those, and runs `post_map_expr`. The lanes of the first launch
lie along the reduced axes if that is how memory runs, and else along the outputs.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from gpu_notebook.backends.interface import Launcher
from gpu_notebook.emulator.analysis.gang import LANES
from gpu_notebook.standins.for_cupy.array import hold
from gpu_notebook.standins.for_cupy.errors import tidy
from gpu_notebook.standins.for_cupy.kernels import generated, parameters
from gpu_notebook.standins.for_cupy.kernels.generated import GeneratedKernel
from gpu_notebook.standins.for_cupy.kernels.parameters import DType
from gpu_notebook.standins.for_cupy.kernels.writing import Axis, Writer, axes_of, merged, size_of
from gpu_notebook.standins.runtime import memory
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.support.tracebacks import public

# The two launches have blocks of different sizes, so that the default check tries both.
_ACROSS_THREADS, _FINISH_THREADS = 256, 128
_MIN_TERMS = 64  # For each thread, which keeps the partial results few.
_BYTE = np.dtype(np.uint8)


class _Plan(NamedTuple):
    types: Sequence[DType]
    shape: tuple[int, ...]  # Of the outputs.
    gather: Launcher | None = None  # None if there is nothing to reduce.
    finish: Launcher | None = None  # None if there are no outputs.
    numbers: Sequence[int] = ()
    partial_bytes: int = 0


class _Split(NamedTuple):
    """How the elements of each output are dealt to threads."""

    lanes: int  # That share a chunk.
    chunk: int
    chunks: int


class ReductionKernel(GeneratedKernel[_Plan]):
    """Maps each element, reduces the results in pairs `a` and `b`, and maps the total `a`."""

    __module__ = "cupy"

    @public
    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: Any,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Sequence[str] = (),
    ) -> None:
        super().__init__(in_params, out_params, name, options)
        self.map_expr, self.reduce_expr, self.post_map_expr = map_expr, reduce_expr, post_map_expr
        self.identity = "" if identity is None else str(identity)
        self.reduce_type = self.out_params[0].ctype if reduce_type is None else reduce_type
        self.reduce_dims, self.preamble, self.options = reduce_dims, preamble, options

    def __call__(
        self,
        *args: Any,
        out: Any = None,
        axis: Any = None,
        keepdims: bool = False,
        stream: Any = None,
        **others: Any,
    ) -> Any:
        """Outputs may follow the inputs. The first of them is the result."""
        try:
            if others:
                raise TypeError(f"Wrong arguments {others}")
            if out is not None and self.nout != 1:
                raise NotImplementedError("`out=` is only for a kernel with one output")
            if out is not None and len(args) == self.nargs:
                raise ValueError("cannot specify 'out' as both a positional and keyword argument")
            values = self._checked(args if out is None else (*args, out))
            axes = axis if axis is None else tuple(axis if np.iterable(axis) else [axis])
            plan = self._plan_for(self._plan, values, axes, bool(keepdims))
            values += [hold(memory.empty(plan.shape, x)) for x in plan.types[len(values) :]]
            if plan.finish is not None:
                partials = hold(memory.run(np.empty, plan.partial_bytes, _BYTE))
                given = generated.arguments([*values, partials], [*plan.types, _BYTE])
                if plan.gather is not None:
                    plan.gather([*given, False, *plan.numbers])
                plan.finish([*given, True, *plan.numbers])
        except Exception as error:
            tidy(error)
            raise
        return values[self.nin]

    def _plan(self, values: Sequence[Any], axis: Any, keepdims: bool) -> _Plan:
        if (shape := parameters.broadcast_shape(self.in_params, values)) is None:
            raise ValueError("Loop size is undecided. An input must be an array that is not raw.")
        types = parameters.decide_types(self.params, values, self.nin)
        reduced = _reduced_axes(axis, len(shape))
        kept = [at for at in range(len(shape)) if at not in reduced]
        with_ones = tuple(length if at in kept else 1 for at, length in enumerate(shape))
        out_shape = with_ones if keepdims else tuple(shape[at] for at in kept)
        parameters.check_outputs(self.out_params, values[self.nin :], out_shape, has_size=False)
        if 0 in out_shape:
            return _Plan(types, out_shape)
        if 0 in shape and not self.identity:
            raise ValueError(
                f"zero-size array to reduction operation {self.name} which has no identity"
            )
        if reduced + kept != sorted(reduced + kept) and any(x.raw for x in self.in_params):
            raise NotImplementedError(
                "Illegal conditions: a raw input needs the first axes reduced"
            )
        operands = self._operands(values, types, shape, out_shape)
        for at, operand in enumerate(operands):
            if at >= self.nin and operand.array is not None and operand.is_walked:
                array = operand.array if keepdims else np.expand_dims(operand.array, reduced)
                lengths = [max(length, 1) for length in shape]  # It has elements, if no terms.
                operands[at] = operand._replace(array=np.broadcast_to(array, lengths))
        pieces = self.preamble, self.map_expr, self.reduce_expr, self.post_map_expr, self.identity
        writer, axes = Writer(operands, pieces), axes_of(operands, shape)
        terms = [axes[at] for at in reduced]
        if not writer.mentions("_J|_j|_in_ind(?!\\s*\\.\\s*size)"):  # Any order will do.
            terms.sort(key=self._step, reverse=True)
        outputs = [axes[at] for at in kept]
        if not writer.mentions("_i|_j|_(?:in|out)_ind(?!\\s*\\.\\s*size)"):
            outputs.sort(key=self._step, reverse=True)
        terms, outputs = merged(terms, self.nargs), merged(outputs, self.nargs)
        split, count = self._split(terms, outputs), size_of(outputs)
        indexers = {"_in_ind": [shape[at] for at in reduced + kept], "_out_ind": list(out_shape)}
        if self.reduce_dims:
            indexers = {name: [math.prod(lengths)] for name, lengths in indexers.items()}
        self._write(writer, terms, outputs, split, indexers)
        kernel, gather = self._compile(writer), None
        if split.chunks and split.lanes > 1:
            gather = generated.launcher(kernel, count * split.chunks, split.lanes)
        elif split.chunks:
            blocks = ceil_divide(count, _ACROSS_THREADS) * split.chunks
            gather = generated.launcher(kernel, blocks, _ACROSS_THREADS)
        finish = generated.launcher(kernel, ceil_divide(count, _FINISH_THREADS), _FINISH_THREADS)
        item_bytes = kernel._signature.parameters[self.nargs].type.size
        nbytes = count * split.chunks * split.lanes * item_bytes
        return _Plan(types, out_shape, gather, finish, writer.numbers, nbytes)

    def _step(self, axis: Axis) -> int:
        """How far the inputs move along an axis."""
        return sum(map(abs, axis.strides[: self.nin]))

    def _split(self, terms: Sequence[Axis], outputs: Sequence[Axis]) -> _Split:
        """Both launches add up about as many terms, which keeps rounding errors small."""
        is_along = size_of(outputs) < LANES or self._step(terms[-1]) < self._step(outputs[-1])
        is_long = terms[-1].length >= 2 * LANES or size_of(outputs) == 1
        lanes, count = LANES if is_along and is_long else 1, size_of(terms)
        chunk = lanes * max(_MIN_TERMS, math.isqrt(count))
        return _Split(lanes, chunk, ceil_divide(count, chunk))

    def _write(
        self,
        writer: Writer,
        terms: list[Axis],
        outputs: list[Axis],
        split: _Split,
        indexers: dict[str, list[int]],
    ) -> None:
        writer.start_file(self.preamble)
        writer.add("typedef int IndexT;" if size_of(terms) < 2**31 else "typedef long long IndexT;")
        writer.add("typedef")
        writer.add_users("reduce_type", self.reduce_type)
        writer.add("_type_reduce;")
        writer.start_kernel(self.name, "_type_reduce* _partials, const bool _finishes")
        count, chunks = writer.number(size_of(outputs)), writer.number(split.chunks)
        writer.add(f"const ptrdiff_t _count = {count}, _chunks = {chunks};")
        for name, lengths in indexers.items():
            if writer.mentions(name):
                writer.declare_indexer(name, lengths)
        writer.add("const auto _reduce = [&](_type_reduce a, _type_reduce b) { a = (")
        writer.add_users("reduce_expr", self.reduce_expr)
        writer.add("); return a; };", "_type_reduce _s = _type_reduce(")
        writer.add_users("identity", self.identity)
        writer.add(");", "if (!_finishes) {")
        self._write_gathering(writer, terms, outputs, split)
        writer.add(
            "return; }",
            "const ptrdiff_t _i = (ptrdiff_t)blockIdx.x * blockDim.x + threadIdx.x;",
            "if (_i >= _count) return;",
            f"for (ptrdiff_t _part = 0; _part < _chunks * {split.lanes}; _part++)",
            f"  _s = _reduce(_s, {_partial(split)});",
            "{",
        )
        indices = writer.unravel("_i", outputs, "_o")
        if writer.mentions("_out_ind"):
            writer.add("_out_ind.set(_i);")
        for at in range(self.nin, self.nargs):
            if writer.operands[at].is_walked:
                writer.bind_element(at, writer.element(at, indices, outputs, len(outputs) - 1))
        writer.add("{ _type_reduce& a = _s; (")
        writer.add_users("post_map_expr", self.post_map_expr)
        writer.add(");}}")

    def _write_gathering(
        self, writer: Writer, terms: list[Axis], outputs: list[Axis], split: _Split
    ) -> None:
        """A chunk is walked in stretches, each of which stays in one row of the reduced axes."""
        lane, output = "threadIdx.x", "blockIdx.x / (unsigned)_chunks"
        if split.lanes == 1:
            lane, output = "0", f"(ptrdiff_t)({output}) * blockDim.x + threadIdx.x"
        chunk, total = writer.number(split.chunk), writer.number(size_of(terms))
        row = writer.number(terms[-1].length)
        writer.add(
            f"const ptrdiff_t _i = {output}, _chunk = blockIdx.x % (unsigned)_chunks;",
            "if (_i >= _count) return;",
            f"const ptrdiff_t _begin = _chunk * {chunk};",
            f"const ptrdiff_t _end = _begin + {chunk} < {total} ? _begin + {chunk} : {total};",
        )
        indices = writer.unravel("_i", outputs, "_o")
        writer.add(
            f"for (ptrdiff_t _row = _begin / {row}; _row * {row} < _end; _row++) {{",
            f"const ptrdiff_t _start = _begin - _row * {row}, _rest = _end - _row * {row};",
            f"const ptrdiff_t _stop = _rest < {row} ? _rest : {row};",
        )
        indices += [*writer.unravel("_row", terms[:-1], "_r"), "_k"]
        writer.add(
            f"for (ptrdiff_t _at = _start > 0 ? _start : 0; _at < _stop; _at += {split.lanes}) {{",
            f"const ptrdiff_t _k = _at + {lane};",
            "if (_k < _stop) {",
            f"const IndexT _J = _row * {row} + _k;",
            "const ptrdiff_t _j = _J * _count + _i;",
        )
        if writer.mentions("_in_ind"):
            writer.add("_in_ind.set(_j);")
        inner = len(outputs if split.lanes == 1 else indices) - 1
        for at in range(self.nin):
            if writer.operands[at].is_walked:
                writer.bind_element(at, writer.element(at, indices, outputs + terms, inner))
        writer.add("_s = _reduce(_s, static_cast<_type_reduce>(")
        writer.add_users("map_expr", self.map_expr)
        writer.add("));}}}", f"const ptrdiff_t _part = _chunk * {split.lanes} + {lane};")
        writer.add(f"{_partial(split)} = _s;")


def _partial(split: _Split) -> str:
    """They are laid out so that the lanes of the first launch write neighbours."""
    if split.lanes == 1:
        return "_partials[_part * _count + _i]"
    return f"_partials[_i * _chunks * {split.lanes} + _part]"


def _reduced_axes(axis: Sequence[int] | None, ndim: int) -> list[int]:
    if axis is None:
        return list(range(ndim))
    found = sorted(normalize_axis_index(each, ndim) for each in axis)
    if len(set(found)) < len(found):
        raise ValueError("duplicate value in 'axis'")
    return found
