"""A Python function's syntax tree, and what its names stand for."""

from __future__ import annotations

import ast
import builtins
import inspect
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import numpy as np

from gpu_notebook.emulator.lowering import python_hooks
from gpu_notebook.standins.for_cupy.jit.values import Constant, Data, Pointer, Type, Value, spelled


def definition(function: Callable[..., Any]) -> tuple[ast.FunctionDef | ast.Lambda, list[str]]:
    """With the lines of its file or cell, up to its own last one."""
    if not inspect.isfunction(function):
        raise ValueError(f"only a Python function can be compiled, and not {function!r}")
    try:
        lines, _ = inspect.findsource(function)
    except OSError:
        cure = "For another process, such as Dask's worker, define it in a module"
        raise OSError(f"could not get source code of {function.__name__}. {cure}.") from None
    kind = ast.Lambda if function.__name__ == "<lambda>" else ast.FunctionDef
    found = [
        node
        for node in ast.walk(ast.parse("".join(lines)))
        if isinstance(node, ast.FunctionDef | ast.Lambda) and isinstance(node, kind)
        if [*getattr(node, "decorator_list", ()), node][0].lineno
        == function.__code__.co_firstlineno
    ]
    if len(found) != 1:
        raise ValueError("Multiple callables are found near the definition: give each its own line")
    first = function.__code__.co_firstlineno - 1
    own = [line.rstrip("\r\n") for line in lines[first : found[0].end_lineno]]
    return found[0], [""] * first + own


class Scope:
    """A variable has one type, and is declared at the top of its function."""

    def __init__(self, function: Callable[..., Any], mode: str) -> None:
        self.mode = mode
        self.names: dict[str, Value] = {}
        self.declarations: list[str] = []
        self.target = "shared"  # The variable that is being assigned, for naming an array.
        self._outer = {**vars(builtins), **function.__globals__}
        self._outer |= inspect.getclosurevars(function).nonlocals

    def find(self, name: str) -> Value:
        if name in self.names:
            return self.names[name]
        if name not in self._outer:
            raise NameError(f"Unbound name: {name}")
        return Constant(self._outer[name])

    def declare(self, name: str, type: Type) -> Data:
        self.names[name] = variable = Data(c_name(name), type)
        self.declarations.append(f"{spelled(type)} {variable.code};")
        return variable

    def temporary(self, type: Type) -> Data:
        return self.declare(f"{len(self.declarations)}", type)

    def in_axis(self, array: Data, axis: int, index: str) -> str:
        """The index, with a check whose report names the array. A `CArray`'s own cannot."""
        name = next((name for name, value in self.names.items() if value is array), None)
        if name is None:
            return index
        symbol = f"{python_hooks.IN_AXIS}.{axis}.{quote(name)}"
        check = re.sub(r"\W", "_", f"_in_{axis}_{quote(name)}")
        self.declarations.append(
            f'__device__ ptrdiff_t {check}(ptrdiff_t, ptrdiff_t) asm("{symbol}");'
        )
        return f"{check}({index}, {array.code}.shape()[{axis}])"

    def shared(self, dtype: np.dtype[Any], size: int | None, alignment: int | None) -> Data:
        """With no size, it is the launch's dynamic shared memory."""
        pointer = self.temporary(Pointer(dtype))
        aligned = f"__align__({int(alignment)})" if alignment else ""
        # All `extern` arrays of one name must have one type.
        name, length = (f"{self.target}_{dtype}", "") if size is None else (self.target, int(size))
        extern = "extern" if size is None else ""
        array = f"{extern} __shared__ {aligned} {spelled(dtype)} {name}[{length}]"
        self.declarations.append(f"{{ {array}; {pointer.code} = {name}; }}")
        return pointer


def c_name(name: str) -> str:
    """One that hides no function, keyword or macro of C++."""
    return f"_{name}_"
