"""Writing a kernel's source around the user's pieces of code.

Lengths and strides are arguments, so one source serves many shapes, and its text is the key of its
compiled code. Each array is a plain pointer under the user's name for it, which reports then use.
An inner scope gives that name to the element, or to the `CArray` if it is raw:

    __global__ void add(const T* x, T* y, long long _n0) {
      const auto _p0 = x; const auto _p1 = y;
      { ... const T& x = _p0[_k0]; T& y = _p1[_k0];
        y = x + 1
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.kernels.inputs import source_text
from gpu_notebook.standins.for_cupy.kernels.parameters import Operand, c_type
from gpu_notebook.toolchain.source import Part

MAX_WRITTEN_STRIDE = 4  # Lanes read far faster if the compiler knows so small a stride.


class Axis(NamedTuple):
    length: int
    strides: tuple[int, ...]  # Of each operand, in elements.


def axes_of(operands: Sequence[Operand], shape: Sequence[int]) -> list[Axis]:
    """Arrays that are not raw have been broadcast to the shape."""
    columns = [_strides(x) if x.is_walked else [0] * len(shape) for x in operands]
    return [Axis(length, tuple(x[at] for x in columns)) for at, length in enumerate(shape)]


def _strides(operand: Operand) -> list[int]:
    array = operand.array
    assert array is not None
    if any(stride % array.itemsize for stride in array.strides):
        name = operand.parameter.name
        raise ValueError(f"the strides of `{name}`, {array.strides}, split its elements")
    return [stride // array.itemsize for stride in array.strides]


def first_element(array: NDArray[Any]) -> int:
    """How far it is from the lowest, to which a kernel's pointer points."""
    steps = zip(array.strides, array.shape, strict=True)
    nbytes = sum(stride * (1 - length) for stride, length in steps if stride < 0)
    return nbytes // array.itemsize if array.size else 0


def merged(axes: Sequence[Axis], operands: int) -> list[Axis]:
    """As few as walk the same elements in the same order, and at least one."""
    found: list[Axis] = []
    for length, strides in axes:
        if found and found[-1].strides == tuple(stride * length for stride in strides):
            found[-1] = Axis(found[-1].length * length, strides)
        elif length != 1:
            found.append(Axis(length, strides))
    return found or [Axis(1, (1,) * operands)]  # Which shares the code for dense arrays.


def size_of(axes: Sequence[Axis]) -> int:
    return math.prod(axis.length for axis in axes)


class Writer:
    def __init__(self, operands: Sequence[Operand], pieces: Sequence[str]) -> None:
        """`pieces` are all of the user's code."""
        self.operands = operands
        self.numbers: list[int] = []
        self._user = "\n".join(pieces)
        self._lines: list[tuple[str, str]] = []  # Each text, with what messages call it.
        self._head_at, self._ours = 0, "the generated code"
        self._name, self._extra = "", ""

    def mentions(self, pattern: str) -> bool:
        return re.search(rf"\b(?:{pattern})\b", self._user) is not None

    def add(self, *lines: str) -> None:
        self._lines += [(line, self._ours) for line in lines]

    def add_users(self, label: str, code: str) -> None:
        self._lines.append((source_text(code), label))
        self._ours = f"the code after {label}"  # Where a piece that ends too early is noticed.

    def number(self, value: int) -> str:
        """The name of a new parameter, which gets this value."""
        self.numbers.append(value)
        return f"_n{len(self.numbers) - 1}"

    def start_file(self, preamble: str) -> None:
        if any(operand.dtype == np.float16 for operand in self.operands):
            self.add("#include <cupy/float16.cuh>")
        placeholders = {p.ctype: dtype for p, dtype, _ in self.operands if p.dtype is None}
        self.add(*(f"typedef {c_type(dtype)} {name};" for name, dtype in placeholders.items()))
        self.add_users("preamble", preamble)

    def start_kernel(self, name: str, extra: str = "") -> None:
        """It opens two scopes. `extra` are parameters that follow the operands."""
        self._head_at, self._name, self._extra = len(self._lines), name, extra
        for at, operand in enumerate(self.operands):
            if (array := operand.array) is not None:
                offset = f" + {self.number(first)}" if (first := first_element(array)) else ""
                self.add(f"const auto _p{at} = {operand.parameter.name}{offset};")
        self.add("{")
        for at, (parameter, _, array) in enumerate(self.operands):
            if parameter.raw and array is not None:
                self.declare_array(at, parameter.name, array.shape, _strides(self.operands[at]))

    def declare_array(
        self, at: int, name: str, shape: Sequence[int], strides: Sequence[int]
    ) -> None:
        parameter, dtype, _ = self.operands[at]
        const, ctype = "const " if parameter.is_const else "", parameter.ctype
        arguments, axes = f"({ctype}*)_p{at}", map(Axis, shape, zip(strides))
        is_dense = 0 in shape or [axis.strides for axis in merged(list(axes), 1)] == [(1,)]
        if shape:
            self.declare_numbers(f"_shape{at}", shape)
            self.declare_numbers(f"_strides{at}", [stride * dtype.itemsize for stride in strides])
            arguments += f", _shape{at}, _strides{at}"
        self.add(f"{const}CArray<{ctype}, {len(shape)}, {int(is_dense)}, 1> {name}({arguments});")

    def declare_indexer(self, name: str, shape: Sequence[int]) -> None:
        self.declare_numbers(f"{name}_shape", shape or [1])
        self.add(f"CIndexer<{len(shape)}, 1> {name}({name}_shape);")

    def declare_numbers(self, name: str, values: Sequence[int]) -> None:
        self.add(f"const ptrdiff_t {name}[] = {{{', '.join(map(self.number, values))}}};")

    def unravel(self, flat: str, axes: Sequence[Axis], prefix: str) -> list[str]:
        """Declare the index along each axis, and give their names."""
        if len(axes) < 2:
            return [flat] * len(axes)
        kind = "unsigned" if size_of(axes) < 2**31 else "ptrdiff_t"  # Which divides faster.
        names = [f"{prefix}{at}" for at in range(len(axes))]
        self.add(f"{kind} {names[0]} = {flat};")
        for name, axis in reversed(list(zip(names, axes, strict=True))[1:]):
            length = f"({kind}){self.number(axis.length)}"
            self.add(f"const {kind} {name} = {names[0]} % {length}; {names[0]} /= {length};")
        return names

    def element(self, at: int, indices: Sequence[str], axes: Sequence[Axis], inner: int) -> str:
        """Lanes lie along the axis `inner`, so there the usual strides are written out."""
        terms = []
        for position, (index, axis) in enumerate(zip(indices, axes, strict=True)):
            stride = axis.strides[at]
            if position != inner or not 0 <= stride <= MAX_WRITTEN_STRIDE:
                terms.append(f"{index} * {self.number(stride)}")
            elif stride:
                terms.append(index if stride == 1 else f"(ptrdiff_t){index} * {stride}")
        return f"_p{at}[{' + '.join(terms) or 0}]"

    def bind_element(self, at: int, element: str) -> None:
        """As a reference, so that each access is on the user's own line."""
        parameter = self.operands[at].parameter
        const = "const " if parameter.is_const else ""
        self.add(f"{const}{parameter.ctype}& {parameter.name} = {element};")

    def finish(self) -> tuple[str, tuple[Part, ...]]:
        self.add("}}")
        parameters = [
            f"{'const ' if p.is_const else ''}{p.ctype}{'' if array is None else '*'} {p.name}"
            for p, _, array in self.operands
        ]
        parameters += filter(None, [self._extra])
        parameters += [f"const ptrdiff_t _n{at}" for at in range(len(self.numbers))]
        head = f'extern "C" __global__ void {self._name}({", ".join(parameters)}) {{'
        self._lines.insert(self._head_at, (head, "the kernel's parameters"))
        parts: list[Part] = []
        line = 1
        for text, label in self._lines:
            if not parts or label != parts[-1].name:
                parts.append(Part(line, label))
            line += text.count("\n") + 1
        return "\n".join(text for text, _ in self._lines), tuple(parts)
