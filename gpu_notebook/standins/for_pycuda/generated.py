"""The kernels that PyCUDA writes around the user's snippets: elementwise, reduction and scan."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_notebook.kernels.inputs import source_text
from gpu_notebook.standins.for_pycuda import compiling, contexts
from gpu_notebook.standins.for_pycuda.array import GPUArray, flat, like
from gpu_notebook.standins.for_pycuda.c_types import Argument, dtype_to_ctype, parse_c_arg
from gpu_notebook.standins.for_pycuda.errors import no_textures, published
from gpu_notebook.standins.for_pycuda.functions import Typed, converted
from gpu_notebook.standins.for_pycuda.streams import check_stream
from gpu_notebook.standins.runtime.launching import launch
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.support.wording import counted
from gpu_notebook.toolchain.source import Part

_THREADS = 256
_MAX_PARTIALS = 1024  # Of a reduction's first stage.
_TERMS = 64  # That one thread of a reduction or a scan takes in turn, at least.

# Each `$name` on a line of its own is a snippet, which messages call by that name.
_HEAD = """#include <pycuda-complex.hpp>
$preamble
"""
_ELEMENTWISE = """extern "C" __global__ void {name}({arguments}, {bounds}) {{
  size_t tid = threadIdx.x, total_threads = gridDim.x * blockDim.x;
  size_t cta_start = blockDim.x * blockIdx.x;
  {index} i;
$loop_prep
  ;
  for ({loop}) {{
$operation
  ;}}
$after_loop
;}}"""
_WHOLE = {
    "bounds": "size_t n",
    "index": "size_t",
    "loop": "i = cta_start + tid; i < n; i += total_threads",
}
_RANGE = {
    "bounds": "long long start, long long stop, long long step",
    "index": "long long",
    "loop": "i = start + (cta_start + tid) * step; step < 0 ? i > stop : i < stop; "
    "i += total_threads * step",
}
_REDUCTION = """typedef {type} out_type;
extern "C" __global__ void {name}(out_type* out, {arguments},
                                  const out_type* _partials, size_t n) {{
  extern __shared__ out_type _totals[];
  auto _reduce = [&](out_type a, auto b) -> out_type {{ return (
$reduce_expr
  ); }};
  out_type _total = (
$neutral
  );
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {{
    _total = _partials ? _reduce(_total, _partials[i]) : _reduce(_total, (
$map_expr
    ));
  }}
  _totals[threadIdx.x] = _total;
  for (unsigned _half = blockDim.x / 2; _half; _half /= 2) {{
    __syncthreads();
    if (threadIdx.x < _half)
      _totals[threadIdx.x] = _reduce(_totals[threadIdx.x], _totals[threadIdx.x + _half]);
  }}
  if (threadIdx.x == 0) out[blockIdx.x] = _totals[0];
}}"""
# A thread has one run of elements. With `totals` it gives only that run's; with `before` it starts
# from the total of all earlier runs.
_SCAN = """typedef {type} scan_type;
__device__ scan_type _combine(scan_type a, scan_type b) {{ return (
$scan_expr
); }}
extern "C" __global__ void {name}(const scan_type* input, scan_type* output, scan_type* totals,
                                  const scan_type* before, size_t n, bool is_exclusive) {{
  const size_t run = blockIdx.x * blockDim.x + threadIdx.x, first = run * {terms};
  if (first >= n) return;
  scan_type total = before && run ? before[run - 1] : input[first];
  for (size_t i = first; i < n && i < first + {terms}; i++) {{
    const scan_type term = input[i];
    const bool is_first = i == first && !(before && run);
    if (is_exclusive) output[i] = !is_first ? total : (scan_type)(
$neutral
    );
    total = is_first ? term : _combine(total, term);
    if (!totals && !is_exclusive) output[i] = total;
  }}
  if (totals) totals[run] = total;
}}"""


def _kernel(template: str, options: Any, facts: dict[str, Any], **snippets: str) -> Any:
    if not re.fullmatch(r"[^\W\d]\w*", facts["name"]):
        raise ValueError(f"{facts['name']!r} cannot be the name of a kernel")
    pieces = re.split(r"^\$(\w+)\n", _HEAD + template, flags=re.MULTILINE)
    text, parts = "", []
    for ours, name in itertools.zip_longest(pieces[::2], pieces[1::2]):
        parts.append(Part(text.count("\n") + 1, "the generated code"))
        text += ours.format(**facts)
        if name:
            parts.append(Part(text.count("\n") + 1, name))
            text += source_text(snippets[name]) + "\n"
    parts = list({part.start: part for part in parts}.values())
    return _compiled(text, options and tuple(options), tuple(parts))[facts["name"]]


_compiled = functools.lru_cache(maxsize=256)(compiling.build)


def _parsed(arguments: str | Sequence[Argument]) -> list[Argument]:
    found = [*map(parse_c_arg, arguments.split(","))] if isinstance(arguments, str) else arguments
    if not any(argument.is_vector for argument in found):
        raise ValueError("the kernel needs at least one vector argument")
    return list(found)


def _bound(name: str, declared: Sequence[Argument], args: Sequence[Any]) -> tuple[list[Any], int]:
    """The arguments of a launch, and the size of the first array, which decides the work."""
    contexts.current("cuLaunchKernel")
    if len(args) != len(declared):
        raise TypeError(f"{name} takes {counted(len(declared), 'argument')}, but got {len(args)}")
    values = [
        Typed(flat(value)) if argument.is_vector else converted(value, argument.dtype, name)
        for argument, value in zip(declared, args, strict=True)
    ]
    return values, next(value.view.size for value in values if isinstance(value, Typed))


def _listed(declared: Sequence[Argument]) -> str:
    return ", ".join(argument.declarator() for argument in declared)


@published("pycuda.elementwise", "cuLaunchKernel")
class ElementwiseKernel:
    """`operation` runs for each index `i` of the first array. The first call compiles it."""

    def __init__(
        self,
        arguments: str | Sequence[Argument],
        operation: str,
        name: str = "kernel",
        keep: bool = False,
        options: Sequence[str] | None = None,
        *,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        self._declared, self._name, self._options = _parsed(arguments), name, options
        self._snippets = {"operation": operation, "preamble": preamble}
        self._snippets |= {"loop_prep": loop_prep, "after_loop": after_loop}
        self._kernels: dict[bool, Any] = {}  # By whether it takes a range.

    def __call__(
        self, *args: Any, range: Any = None, slice: Any = None, stream: Any = None
    ) -> None:
        check_stream(stream)
        values, count = _bound(self._name, self._declared, args)
        if slice is not None and range is not None:
            raise TypeError("may not specify both range and slice keyword arguments")
        if slice is not None or range is not None:
            bounds = slice.indices(count) if slice else (range.start, range.stop, range.step or 1)
            count = ceil_divide(abs(bounds[1] - bounds[0]), abs(bounds[2]))
        else:
            bounds = (count,)
        if (has_range := len(bounds) > 1) not in self._kernels:
            facts = {"name": self._name, "arguments": _listed(self._declared)}
            facts |= _RANGE if has_range else _WHOLE
            self._kernels[has_range] = _kernel(_ELEMENTWISE, self._options, facts, **self._snippets)
        blocks = max(ceil_divide(count, _THREADS), 1)
        launch(self._kernels[has_range], min(blocks, 1 << 20), _THREADS, [*values, *bounds])

    def get_texref(self, name: str, use_range: bool = False) -> None:
        raise no_textures("get_texref")


@published("pycuda.reduction", "cuLaunchKernel")
class ReductionKernel:
    """It combines the `map_expr` of each index `i` by `reduce_expr`, which takes `a` and `b`."""

    def __init__(
        self,
        dtype_out: Any,
        neutral: str,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: str = "",
        name: str = "reduce_kernel",
        keep: bool = False,
        options: Sequence[str] | None = None,
        preamble: str = "",
    ) -> None:
        self.dtype_out, self._declared = np.dtype(dtype_out), _parsed(arguments)
        facts = {"name": name, "arguments": _listed(self._declared)}
        self._kernel = _kernel(
            _REDUCTION,
            options,
            facts | {"type": dtype_to_ctype(dtype_out)},
            preamble=preamble,
            neutral=str(neutral),
            reduce_expr=reduce_expr,
            map_expr=map_expr or "in[i]",
        )

    def __call__(
        self, *args: Any, stream: Any = None, allocator: Any = None, out: GPUArray | None = None
    ) -> GPUArray:
        check_stream(stream)
        values, count = _bound(self._kernel.name, self._declared, args)
        if out is None:
            out = GPUArray((), self.dtype_out, *filter(None, [allocator]))
        elif out.dtype != self.dtype_out or not out.size:
            raise ValueError("out must have the same dtype as dtype_out, and an element")
        blocks, partials = min(ceil_divide(count, _THREADS * _TERMS), _MAX_PARTIALS), None
        shared = _THREADS * self.dtype_out.itemsize
        if blocks > 1:
            partials = GPUArray(blocks, self.dtype_out)
            launch(self._kernel, blocks, _THREADS, [partials, *values, None, count], shared)
            count = blocks
        launch(self._kernel, 1, _THREADS, [out, *values, partials, count], shared)
        return out


@published("pycuda.scan", "cuLaunchKernel")
class InclusiveScanKernel:
    """Each element becomes the `scan_expr`, of `a` and `b`, of all up to it."""

    _is_exclusive = False

    def __init__(
        self,
        dtype: Any,
        scan_expr: str,
        neutral: str | None = None,
        name_prefix: str = "scan",
        options: Sequence[str] | None = None,
        preamble: str = "",
        devices: None = None,
    ) -> None:
        if self._is_exclusive and neutral is None:
            raise ValueError("neutral element is required for exclusive scan")
        self.dtype, self.neutral = np.dtype(dtype), neutral
        facts = {"name": f"{name_prefix}_intervals", "type": dtype_to_ctype(dtype), "terms": _TERMS}
        first = str(neutral) if self._is_exclusive else "term"
        snippets = {"preamble": preamble, "scan_expr": scan_expr, "neutral": first}
        self._kernel = _kernel(_SCAN, options, facts, **snippets)

    def __call__(
        self, input_ary: GPUArray, output_ary: Any = None, allocator: Any = None, stream: Any = None
    ) -> Any:
        """In place, unless `output_ary` is an array or "new"."""
        check_stream(stream)
        if flat(input_ary).shape != input_ary.shape:
            raise ValueError(f"a scan takes an array of one axis, not of shape {input_ary.shape}")
        if output_ary is None or isinstance(output_ary, str):
            output_ary = input_ary if output_ary is None else like(input_ary, allocator=allocator)
        if flat(output_ary).shape != input_ary.shape:
            raise ValueError("input and output must have the same shape")
        if input_ary.size:
            self._scan(input_ary, output_ary, self._is_exclusive)
        return output_ary

    def _scan(self, source: GPUArray, target: GPUArray, is_exclusive: bool) -> None:
        runs, totals = ceil_divide(source.size, _TERMS), None
        shape = ceil_divide(runs, _THREADS), _THREADS
        if runs > 1:
            totals = GPUArray(runs, self.dtype)
            launch(self._kernel, *shape, [source, None, totals, None, source.size, False])
            self._scan(totals, totals, False)
        launch(self._kernel, *shape, [source, target, None, totals, source.size, is_exclusive])


@published("pycuda.scan")
class ExclusiveScanKernel(InclusiveScanKernel):
    """Each element becomes the `scan_expr` of all before it, and the first `neutral`."""

    _is_exclusive = True
