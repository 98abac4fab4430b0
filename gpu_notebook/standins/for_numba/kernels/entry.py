"""A kernel's entry: the function that the emulator launches, and which calls Numba's.

Numba passes an array as its seven fields. The entry takes only the data and the shape, and gives
the others as constants wherever the layout fixes them. For `def k(a)` with a matrix in C order:

    define ptx_kernel void @k(ptr %a, i64 %a.shape.0, i64 %a.shape.1)

An array of any layout (`float32[:]`) is treated as contiguous if it is, and a short last axis has a
constant length. So a kernel has an entry for each combination of layouts that it is launched with.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpu_notebook.backends.signature import Parameter, Signature, ValueType
from gpu_notebook.emulator import options
from gpu_notebook.standins.for_numba.kernels.linking import BODY, Linked
from gpu_notebook.toolchain.source import USER_FILE

SYMBOL = "numba_kernel"
_DTYPES = {"float": "f4", "double": "f8", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8"}
_WORD = ValueType(8, 8, np.dtype(np.int64))
_UNIT = re.compile(r"^(!\d+) = distinct !DICompileUnit", re.MULTILINE)
_FIRST_LINE = re.compile(r"!DISubprogram\(.*? line: (\d+)|!DISubprogram")
_FIRST_NODE = 1 << 30  # Beyond the numbers of all other metadata.


class Array(NamedTuple):
    """At a launch: its data, and its lengths. With the layout "A", then its strides and start."""

    name: str
    itemsize: int
    ndim: int
    layout: str  # "C", "F" or "A".
    has_dense_rows: bool = False  # For "A": whether its last stride is the itemsize.
    short_row: int = 0  # The length of a short last axis, as of colours or coordinates.


class Record(NamedTuple):
    name: str
    itemsize: int


class Number(NamedTuple):
    name: str


Form = Array | Record | Number


class Entry:
    def __init__(self, linked: Linked, forms: Sequence[Form]) -> None:
        self._linked, self._types = linked, iter(linked.parameter_types)
        self._parameters: list[Parameter] = []
        self._formals: list[str] = []
        self._rows: list[str] = []
        self._names = (f"%v{number}" for number in itertools.count())
        values = [value for form in forms for value in self._words(form)]
        self._arguments = list(map(" ".join, zip(linked.parameter_types, values, strict=True)))

    def signature(self, name: str) -> Signature:
        return Signature(name, tuple(self._parameters), is_python=True)

    def code(self, architecture: int, fastmath: bool) -> str:
        """LLVM IR for the whole kernel."""
        code = self._linked.code
        unit, first = _UNIT.search(code), _FIRST_LINE.search(code)
        assert unit
        assert first
        scope, file, type, call = (f"!{_FIRST_NODE + number}" for number in range(4))
        fast = (options.APPROXIMATES_DIVISION, options.FLUSHES_SUBNORMALS) if fastmath else ()
        attributes = " ".join([f'"target-cpu"="sm_{architecture}"', *(f'"{x}"' for x in fast)])
        formals, arguments = ", ".join(self._formals), ", ".join(["ptr %result", *self._arguments])
        rows = "\n  ".join(["%result = alloca ptr", *self._rows])
        return f"""{code}
define ptx_kernel void @{SYMBOL}({formals}) {attributes} !dbg {scope} {{
entry:
  {rows}
  %status = call i32 @{BODY}({arguments}), !dbg {call}
  ret void
}}
{scope} = distinct !DISubprogram(name: "entry", file: {file}, line: {first[1] or 0}, \
type: {type}, spFlags: DISPFlagDefinition, unit: {unit[1]})
{file} = !DIFile(filename: "{USER_FILE}", directory: "")
{type} = !DISubroutineType(types: null)
{call} = !DILocation(line: 0, scope: {scope})
"""

    def _words(self, form: Form) -> Iterator[str]:
        """What Numba's function takes for one value."""
        for word in self._array(form) if isinstance(form, Array) else [""]:
            type = next(self._types)
            if isinstance(form, Record):
                word = self._pointer(form.name, form.itemsize)
            elif isinstance(form, Number):
                dtype = np.dtype(_DTYPES[type])
                word = self._take(form.name, type, ValueType(dtype.itemsize, dtype.itemsize, dtype))
            yield word

    def _array(self, array: Array) -> list[str]:
        name, axes, size = array.name, range(array.ndim), str(array.itemsize)
        data = self._pointer(name, array.itemsize)
        self._parameters[-1] = replace(self._parameters[-1], ndim=array.ndim, order=array.layout)
        shape = [self._take(f"{name}.shape[{axis}]") for axis in axes]
        if array.short_row:
            shape[-1] = str(array.short_row)
        if array.layout == "A":
            strides = [self._take(f"{name}.strides[{axis}]") for axis in axes]
            strides[-1] = size if array.has_dense_rows else strides[-1]
            data = self._add(f"getelementptr i8, ptr {data}, i64 {self._take(f'{name}.start')}")
        else:
            inner = [shape[axis + 1 :] if array.layout == "C" else shape[:axis] for axis in axes]
            strides = [self._product(size, lengths) for lengths in inner]
        return ["null", "null", self._product("1", shape), size, data, *shape, *strides]

    def _pointer(self, name: str, itemsize: int) -> str:
        return self._take(name, "ptr", ValueType(itemsize, 1, None))

    def _take(self, name: str, type: str = "i64", value_type: ValueType = _WORD) -> str:
        self._parameters.append(Parameter(name, type, value_type, is_pointer=type == "ptr"))
        self._formals.append(f'{type} %"{name}.{len(self._formals)}"')
        return self._formals[-1].partition(" ")[2]

    def _product(self, first: str, factors: Sequence[str]) -> str:
        for factor in factors:
            first = self._add(f"mul i64 {factor}, {first}")
        return first

    def _add(self, instruction: str) -> str:
        name = next(self._names)
        self._rows.append(f"{name} = {instruction}")
        return name
