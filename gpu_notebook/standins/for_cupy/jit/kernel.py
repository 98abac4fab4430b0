"""`cupyx.jit.rawkernel`."""

from __future__ import annotations

import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.backends.interface import Function
from gpu_notebook.backends.selection import resolve
from gpu_notebook.backends.signature import Kind, Parameter, Signature, ValueType
from gpu_notebook.errors import CompileError, KernelError
from gpu_notebook.kernels import shapes
from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.errors import guarded
from gpu_notebook.standins.for_cupy.jit.expressions import Compilable
from gpu_notebook.standins.for_cupy.jit.translation import Unit
from gpu_notebook.standins.for_cupy.jit.values import Array, dtype_of, spelled
from gpu_notebook.standins.for_cupy.kernels import compiling, generated
from gpu_notebook.standins.for_cupy.kernels.modules import driver_error
from gpu_notebook.standins.for_cupy.kernels.writing import first_element
from gpu_notebook.standins.runtime import clock, launching
from gpu_notebook.standins.runtime.errors import CudaError
from gpu_notebook.support import gpus
from gpu_notebook.support.tracebacks import public, warn_user

_SYMBOL = "_kernel"
_NUMBER = ValueType(8, 8, np.dtype(np.int64))


class _Instance(NamedTuple):
    function: Function
    dtypes: Sequence[np.dtype[Any]]
    launchers: dict[Any, Any]


class _JitRawKernel(Compilable):
    """A kernel in Python. Launch it as `kernel[grid, block](*args)`, or as a `RawKernel`."""

    def __init__(self, func: Callable[..., Any], mode: str, device: bool) -> None:
        functools.update_wrapper(self, func)
        self._func, self._mode, self._device = func, mode, device
        self._instances: dict[tuple[Any, ...], _Instance] = {}
        self.cached_codes: dict[tuple[Any, ...], str] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_instances": {}}

    @property
    def cached_code(self) -> str:
        """The CUDA C++ for the first types that it was launched with."""
        return next(iter(self.cached_codes.values()))

    def __getitem__(self, shape: tuple[Any, Any]) -> Callable[..., None]:
        grid, block = shape
        return public(lambda *args, **kwargs: self(grid, block, args, **kwargs))

    @guarded
    def __call__(
        self, grid: Any, block: Any, args: Sequence[Any], shared_mem: int = 0, stream: Any = None
    ) -> None:
        name, types = self._func.__name__, tuple(map(self._type_of, args))
        key = tuple(map(spelled, types))
        if key not in self._instances:
            with clock.paused():
                self._instances[key] = self._compile(types)
        function, dtypes, launchers = self._instances[key]
        shape = shapes.parse(name, (grid, block, shared_mem))
        if (launcher := launchers.get(shape)) is None:
            most = gpus.DEFAULT_SHARED_BYTES - function.static_shared_bytes
            try:
                launching.check_shape(name, shape, function, most)
            except CudaError as error:
                raise driver_error(error.status, error.cause) from None
            launchers.clear()
            launcher = launchers[shape] = function.launcher(shape)
        arrays = [x._array for x in args if isinstance(x, ndarray)]
        numbers = [n for x in arrays for n in (first_element(x), *x.shape, *x.strides)]
        try:
            launcher([*generated.arguments(args, dtypes), *numbers])
        except KernelError as error:
            raise launching.reworded(error, "shared_mem") from None

    def _type_of(self, value: Any) -> Any:
        if isinstance(value, ndarray):
            return Array(value.dtype, value.ndim, value._array.flags.c_contiguous)
        if not isinstance(value, int | float | complex | np.generic):
            raise TypeError(f"{type(value)} is not supported for RawKernel")
        return dtype_of(value, self._mode)

    def _compile(self, types: Sequence[Any]) -> _Instance:
        """The Python is the source's text, for reports. The compiler sees it as a comment."""
        unit, name = Unit(self._mode, has_lines=True), self._func.__name__
        body, result = unit.add(self._func, types)
        if result is not None:
            raise ValueError(f"Failed to infer the return type: the kernel {name} returns a value")
        parameters, entry = _entry(body, self._func.__code__.co_varnames, types)
        self.cached_codes[tuple(types)] = code = "\n".join([*unit.code, entry])
        source = unit.source()
        source = dataclasses.replace(
            source,
            text=source.text.replace("*/", "* /"),
            before=f"{compiling.HEADERS}{code}\n/*",
            after="*/",
            check=None,
        )
        try:
            functions = (
                resolve("cpu").build(source).functions({_SYMBOL: Signature(name, parameters)})
            )
        except CompileError as error:
            raise compiling.failure(error, code, name, (), "nvrtc") from None
        dtypes = [x.dtype if isinstance(x, Array) else x for x in types]
        return _Instance(functions[_SYMBOL], dtypes, {})


def _entry(body: str, names: Sequence[str], types: Sequence[Any]) -> tuple[Any, str]:
    """The kernel, which takes plain pointers so that reports know the arrays by name."""
    numbers: list[Parameter] = []
    operands, lines, arguments = [], [], []
    for at, type in enumerate(types):
        dtype = type.dtype if isinstance(type, Array) else type
        is_class = dtype.kind == "c" or dtype == np.float16
        kind = Kind.STRUCT if is_class else Kind.NUMBER
        found = ValueType(dtype.itemsize, dtype.itemsize, None if is_class else dtype, kind)
        declared = spelled(dtype) + ("*" if isinstance(type, Array) else "")
        operands.append(Parameter(names[at], declared, found, isinstance(type, Array)))
        if not isinstance(type, Array):
            arguments.append(f"_{at}")
            continue
        first, *axes = (f"_{len(types) + len(numbers) + n}" for n in range(1 + 2 * type.ndim))
        numbers += [Parameter("(a length)", "long long", _NUMBER)] * (1 + len(axes))
        layout = f", _axes{at}, _axes{at} + {type.ndim}" if axes else ""
        lines.append(f"const long long _axes{at}[] = {{{', '.join(axes) or 0}}};")
        arguments.append(f"{spelled(type)}(_{at} + {first}{layout})")
    parameters = (*operands, *numbers)
    listed = ", ".join(f"{x.declared} _{at}" for at, x in enumerate(parameters))
    call = f"{' '.join(lines)} {body}({', '.join(arguments)});"
    return parameters, f'extern "C" __global__ void {_SYMBOL}({listed}) {{ {call} }}'


@public
def rawkernel(*, mode: str = "cuda", device: bool = False) -> Callable[[Any], _JitRawKernel]:
    """Decorate a kernel, or with `device=True` a function that kernels call."""
    if not sys.modules["cupy"].disable_experimental_feature_warning:
        warn_user("cupyx.jit.rawkernel is experimental. The interface can change.", FutureWarning)
    return lambda function: _JitRawKernel(function, mode, device)


rawkernel.__module__ = "cupyx.jit"
