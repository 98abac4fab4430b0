"""A JavaScript function, applied by ordinary kernels that are added to its source.

For `f(a, b)` with an array and a number, the kernel is in outline:

    function f_ufunc(given0, given1) {
      const value0 = given0[this.thread.x], value1 = given1;
      if (value0 != value0 | value1 != value1) return NaN;
      return f(value0, value1);
    }
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.javascript import values
from gpu_notebook.graph.primitives import FLOAT32
from gpu_notebook.kernels.module import Module
from gpu_notebook.kernels.symbols import full_name
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.ops.shapes import shaped_result
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.ufuncs import functions
from gpu_notebook.ufuncs.functions import DType, Operand, ScalarFunction, Types

_AXES = "zyx"


class Found(NamedTuple):
    parameters: Sequence[str]
    line: int | None = None
    problem: str | None = None


def declared(module: Module) -> dict[str, Found]:
    """The functions outside any other."""
    if sys.platform == "emscripten":  # It has no tree-sitter, and gpu.js lists only kernels.
        return {name: Found(kernel._parameters or ()) for name, kernel in module._kernels.items()}
    return module._build.memo.get("functions", lambda: _read(module._build.settings.text))


def _read(text: str) -> dict[str, Found]:
    from gpu_notebook.frontends.javascript import syntax

    tree = syntax.Syntax(text)
    nodes = dict(x for part in syntax.children(tree.root) for x in syntax.functions_of(part))
    found = {}
    for name, node in nodes.items():
        reached = [name]
        for caller in reached:
            reached += sorted(syntax.calls(nodes[caller]) & nodes.keys() - {*reached})
        inside = [x for function in reached for x in syntax.walk(nodes[function])]
        uses = ["".join(syntax.text(x.parent or x).split()) for x in inside if x.type == "this"]
        problem = None
        if any(use != "this.constants" for use in uses):
            problem = "it uses `this`, of which a ufunc has only `this.constants`"
        elif node.parent and node.parent.type.endswith(("_statement", "_expression")):
            problem = "declare it with a name, as in `function f(x) { ... }`"
        names = [syntax.text(parameter) for parameter in syntax.parameters(node)]
        found[name] = Found(names, tree.place(node)[0], problem)
    return found


class JsFunction(ScalarFunction):
    """`extended(text)` gives the module with some more text."""

    def __init__(
        self, module: Module, extended: Callable[[str], Module], name: str, keeps_nan: bool
    ) -> None:
        self._extended, self._keeps_nan, self.device = extended, keeps_nan, module._build.device
        self._name = full_name(name, list(declared(module)), "scalar function")
        self.names, line, problem = declared(module)[self._name]
        if problem:
            raise functions.refusal(name, problem, line)
        functions.check_count(name, len(self.names), line)
        self.spelled = f"{name}({', '.join(self.names)})"
        self._own = "ufunc"  # What our names end with, which none of the user's do.
        while self._own in module._build.settings.text:
            self._own += "0"
        try:
            self._kernel(("x",) * len(self.names))
        except CompileError as error:
            is_ours = (error.line or 0) > module._build.settings.text.count("\n") + 1
            reason = "it must take numbers and return one" + ("" if is_ours else f"\n{error}")
            raise functions.refusal(name, reason, line) from None

    def types(self, given: tuple[DType | None, ...]) -> Types:
        read = (FLOAT32 if dtype is None else values.element_dtype(dtype) for dtype in given)
        return Types(tuple(read), FLOAT32)

    def run(self, types: Types, operands: Sequence[Operand], shape: Shape) -> Tensor | NDArray[Any]:
        axes = functions.merged_axes(shape, tuple(getattr(x, "shape", ()) for x in operands))
        if len(axes) > len(_AXES):
            expanded = [
                ops.broadcast_to(x, shape) if isinstance(x, Tensor) else x for x in operands
            ]
            return self.run(types, expanded, shape)
        arguments, reads = list[Any](), []
        for number, operand in enumerate(operands):
            letters = zip(_AXES[-len(axes) :], axes, strict=True)
            own = {letter: axis.length for letter, axis in letters if axis.varies[number]}
            if isinstance(operand, Tensor | np.ndarray):
                arguments.append(_shaped(operand, tuple(own.values()) or (1,)))
                reads.append("".join(own) or "0")
            else:
                is_integer = 0 < abs(operand) <= values.LARGEST_EXACT and operand == int(operand)
                arguments.append(int(operand) if is_integer else operand)
                reads.append("")
        output = [axis.length for axis in reversed(axes)]
        kernel = self._kernel(tuple(reads))
        flat = kernel(*arguments, output=output, pipeline=not self.device.runs_in_page)
        result = _shaped(flat, shape)
        if self.device.runs_in_page and self._keeps_nan:  # GLSL need not know NaN.
            for operand in operands:
                result = np.where(np.isnan(operand), np.float32("nan"), result)
        return result

    def _kernel(self, reads: tuple[str, ...]) -> Any:
        """`reads` has the axes of each argument: "0" for an array of one, none for a number."""
        name = f"{self._name}_{self._own}"
        given = [f"given{n}_{self._own}" for n in range(len(reads))]
        numbers = [f"value{n}_{self._own}" for n in range(len(reads))]
        lines = [f"\n;function {name}({', '.join(given)}) {{"]
        for value, argument, axes in zip(numbers, given, reads, strict=True):
            index = "".join("[0]" if axis == "0" else f"[this.thread.{axis}]" for axis in axes)
            lines.append(f"const {value} = {argument}{index} * 1;")  # So it cannot be an array.
        if self._keeps_nan and not self.device.runs_in_page:
            lines.append(f"if ({' | '.join(f'{x} != {x}' for x in numbers)}) return NaN;")
        lines.append(f"return {self._name}({', '.join(numbers)}) * 1; }}")
        return self._extended("\n".join(lines))[name]


def _shaped(array: Tensor | NDArray[Any], shape: Shape) -> Tensor | NDArray[Any]:
    return array.reshape(shape) if isinstance(array, np.ndarray) else shaped_result(array, shape)
