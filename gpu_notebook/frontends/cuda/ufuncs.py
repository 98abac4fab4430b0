"""A `__device__` function, applied by instances of the kernels in loops.h.

The compiler is asked for the function's types. Each mix of the arguments' dtypes then gets an
instance of `__flat`, or of `__strided` if they broadcast, with the function as a template argument.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.cuda.unit import UFUNC_SCOPE, Unit
from gpu_notebook.kernels import inputs
from gpu_notebook.kernels.arguments import declarator
from gpu_notebook.kernels.layouts import type_name
from gpu_notebook.kernels.module import Kernel
from gpu_notebook.kernels.symbols import full_name
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.tensors.storage import Shape, Storage
from gpu_notebook.tensors.tensor import Tensor, over
from gpu_notebook.ufuncs import functions
from gpu_notebook.ufuncs.functions import Axis, DType, Operand, ScalarFunction, Types
from gpu_notebook.ufuncs.ufunc import UfuncModule

_THREADS = 256  # A block. Any GPU runs several such at once.
_MAX_FOR_32_BITS = 2**31 - _THREADS
_ONE_TYPE = re.compile(r"<(?:class|typename) (\w+)(?: ?=[^,]*)?>")
Find = Callable[[str, str], Kernel]  # Compiles an instance, whose faults get the second name.


class CppFunction(ScalarFunction):
    def __init__(
        self, module: UfuncModule, unit: Unit, find: Find, name: str, keeps_nan: bool
    ) -> None:
        self._unit, self._find, self._keeps_nan = unit, find, keeps_nan
        self.device, self._memo = unit.device, module._build.memo
        if name in module._kernels:
            reason = "it is a kernel. Write a `__device__` function that returns one number"
            raise functions.refusal(name, reason, self._unit.line_of(name))
        plain, bracket, rest = name.partition("<")
        plain = full_name(plain.strip(), module._scalar_names(), "scalar function")
        listed, end, extra = rest.rpartition(">")
        if bracket and (not end or extra.strip()):
            raise ValueError(f"the template arguments in {name!r} must end with `>`")
        given = inputs.template_arguments([listed], plain) if bracket else ""
        self._name = plain + given
        self._found = [d for d in self._unit.functions() if d.name == plain]
        first = self._found[0]
        if len({d.parameters for d in self._found if not d.is_conditional}) > 1:
            raise self._refusal("it is overloaded. Give each its own name, or write one template")
        self._generic = self._generic_parameters() if first.template and not given else None
        count = len(self._types("<float>" if self._generic else "").parameters)
        self.names = [p.name or f"argument {n}" for n, p in enumerate(first.parameters, 1)]
        if len(self.names) != count:  # A macro or a pack hides them.
            self.names = [f"argument {n + 1}" for n in range(count)]
        listed = ", ".join(declarator(p.type, p.name) for p in first.parameters)
        self.spelled = f"{self._name}({listed})"
        self._kernels: dict[object, Kernel] = {}

    def types(self, given: tuple[DType | None, ...]) -> Types:
        if self._generic is None:
            return self._types("")
        dtypes = [x for n, x in enumerate(given) if n in self._generic and x is not None]
        common = np.result_type(*dtypes) if dtypes else np.dtype(float)
        return self._types("<float>" if common.kind == "f" and common.itemsize < 8 else "<double>")

    def reads(self, dtype: DType) -> bool:
        return dtype.kind in "biu" or dtype in (np.float32, np.float64)

    def run(self, types: Types, operands: Sequence[Operand], shape: Shape) -> Tensor:
        count = math.prod(shape)
        arrays: list[Any] = [x if isinstance(x, Tensor | np.ndarray) else None for x in operands]
        numbers = [x if array is None else 0 for x, array in zip(operands, arrays, strict=True)]
        pairs = zip(arrays, types.parameters, strict=True)
        dtypes = tuple(wanted if x is None else x.dtype for x, wanted in pairs)
        buffer = self.device.allocate_result(count * types.result.itemsize)
        result = over(Storage(self.device, shape, types.result, buffer))
        shapes = tuple(shape if x is None else x.shape for x in arrays)
        grid = ceil_divide(count, _THREADS)
        if count <= _MAX_FOR_32_BITS and shapes.count(shape) == len(shapes):
            self._kernel(types, dtypes, ())[grid, _THREADS](result, count, *arrays, *numbers)
        else:
            index = np.dtype(np.uint32 if count <= _MAX_FOR_32_BITS else np.uint64)
            layout = _layout(functions.merged_axes(shape, shapes), index)
            kernel = self._kernel(types, dtypes, (index, len(layout)))
            kernel[grid, _THREADS](result, count, layout, *arrays, *numbers)
        return result

    def _kernel(self, types: Types, dtypes: tuple[DType, ...], layout: tuple[Any, ...]) -> Kernel:
        key = types, dtypes, layout
        if (kernel := self._kernels.get(key)) is None:
            keeps_nan = self._keeps_nan and any(x.kind == "f" for x in types.parameters)
            given = [types.function, keeps_nan, types.result, *layout, *dtypes]
            name = f"{UFUNC_SCOPE}::{'__strided' if layout else '__flat'}"
            arguments = inputs.template_arguments(given, self._name)
            try:
                kernel = self._find(name + arguments, self._name)
            except CompileError as error:  # Without the line that names our kernel.
                raise CompileError(str(error).split(f"{arguments}:\n")[-1], error.line) from None
            self._kernels[key] = kernel
        return kernel

    def _generic_parameters(self) -> list[int]:
        """Those whose arguments choose between `float` and `double` for a template."""
        first = self._found[0]
        match = _ONE_TYPE.fullmatch(first.template or "")
        words = [re.findall(r"\w+", parameter.type) for parameter in first.parameters]
        if found := [n for n, own in enumerate(words) if match and match[1] in own]:
            return found
        example = f'module.ufunc("{self._name}<...>")'
        raise self._refusal(f"give its {first.template} first, as in {example}")

    def _types(self, instance: str) -> Types:
        key = "ufunc", self._name + instance, self._keeps_nan
        return self._memo.get(key, lambda: self._learn(f"::{self._name}{instance}"))

    def _learn(self, function: str) -> Types:
        function, (result, *parameters) = self._ask(function)
        functions.check_count(self._name, len(parameters), self._found[0].line)
        dtypes = []
        for found in (*parameters, result):
            if found.dtype is None or found.dtype == np.float16:
                verb = "returns" if found is result else "takes"
                raise self._refusal(
                    f"it {verb} {type_name(found)}, not a float, a double, an integer or a bool"
                )
            dtypes.append(found.dtype)
        *taken, given = dtypes
        if self._keeps_nan and given.kind != "f" and any(x.kind == "f" for x in taken):
            if given.itemsize == 8:
                raise self._refusal(
                    "no float holds both NaN and every 64-bit integer. Return `int` or `double`, "
                    "or use `module.ufunc(name, keep_nan=False)`"
                )
            given = np.result_type(given, np.float32)
        return Types(tuple(taken), given, function)

    def _ask(self, function: str) -> tuple[str, list[Any]]:
        """A spelling that works, and the types of the result and the parameters."""
        spellings = [function]
        for found in self._found:
            listed = ", ".join(parameter.type for parameter in found.parameters)
            spellings.append(f"{UFUNC_SCOPE}::__taking<{listed}>::__pick({function})")
        errors = []
        for spelling in spellings:
            try:
                (answer,) = self._unit.ask([f"decltype({UFUNC_SCOPE}::__types({spelling}))"])
                return spelling, [shaped.type for shaped in answer]
            except CompileError as error:
                errors.append(error)
        if errors[0].line is not None:  # In an instance of a template.
            raise errors[0]
        raise self._refusal("the compiler does not find one `__device__` function of that name")

    def _refusal(self, reason: str) -> CompileError:
        return functions.refusal(self._name, reason, self._found[0].line)


@functools.lru_cache(1024)
def _layout(axes: tuple[Axis, ...], index: DType) -> NDArray[Any]:
    """A row for each axis: its length, and then each operand's stride along it."""
    rows, strides = [], np.ones(len(axes[0].varies), np.int64)
    for length, varies in reversed(axes):
        rows.append([length, *np.where(varies, strides, 0)])
        strides = np.where(varies, strides * length, strides)
    return np.array(rows[::-1], index)
