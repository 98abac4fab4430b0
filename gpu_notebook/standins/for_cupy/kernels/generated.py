"""What `ElementwiseKernel` and `ReductionKernel` share: compiling a source, and launching it."""

from __future__ import annotations

import functools
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Device,
    Launcher,
    LaunchShape,
    PointerField,
    Struct,
)
from gpu_notebook.backends.selection import resolve
from gpu_notebook.errors import CompileError, TapeError
from gpu_notebook.kernels.launch import GridKernel, GridLaunch
from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.kernels import compiling, parameters
from gpu_notebook.standins.for_cupy.kernels.errors import is_valid_kernel_name
from gpu_notebook.standins.for_cupy.kernels.memoize import memoize
from gpu_notebook.standins.for_cupy.kernels.parameters import DType, Operand
from gpu_notebook.standins.for_cupy.kernels.textures import Handle
from gpu_notebook.standins.for_cupy.kernels.writing import Writer
from gpu_notebook.standins.runtime import memory
from gpu_notebook.support.tracebacks import level_of_user, user_error
from gpu_notebook.tensors.state import state
from gpu_notebook.toolchain.source import Part

_MAX_PLANS = 256  # A kernel keeps those for so many layouts of its arguments.
_layout = operator.attrgetter("dtype", "shape", "strides")
_Plan = TypeVar("_Plan")


class GeneratedKernel(Generic[_Plan]):
    """A plan has all of a call that follows from the arguments' dtypes, shapes and strides."""

    def __init__(self, in_params: str, out_params: str, name: str, options: Sequence[str]) -> None:
        if not is_valid_kernel_name(name):
            raise ValueError(f'Invalid kernel name: "{name}"')
        self.in_params = parameters.parse(in_params, is_const=True)
        self.out_params = parameters.parse(out_params, is_const=False)
        self.params = self.in_params + self.out_params
        self.nin, self.nout = len(self.in_params), len(self.out_params)
        self.nargs = self.nin + self.nout
        self.name = self.__name__ = name
        self._options = tuple(options)
        self._plans: dict[Any, _Plan] = {}
        self._cached_codes: dict[tuple[DType, ...], str] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_plans": {}}

    @property
    def cached_codes(self) -> dict[tuple[DType, ...], str]:
        """The generated source, by the dtypes of the arrays."""
        if not self._cached_codes:
            text = "No codes are cached, since a kernel is compiled at its first call."
            warnings.warn(text, stacklevel=level_of_user())
        return dict(self._cached_codes)

    @property
    def cached_code(self) -> str:
        """The first of `cached_codes`."""
        if len(self._cached_codes) > 1:
            text = "The kernel has been compiled for several dtypes: see `.cached_codes`."
            warnings.warn(text, stacklevel=level_of_user())
        return next(iter(self._cached_codes.values()))

    def _checked(self, args: Sequence[Any]) -> list[Any]:
        if state.recording is not None:
            raise TapeError(f"{self.name}: a tape records only the kernels of `gn.compile`")
        if len(args) not in (self.nin, self.nargs):
            raise TypeError(
                f"Wrong number of arguments for {self.name!r}. It must be either {self.nin} or "
                f"{self.nargs} (with outputs), but given {len(args)}."
            )
        return [parameters.checked(x, p, self.name) for x, p in zip(args, self.params)]  # noqa: B905

    def _plan_for(self, make: Callable[..., _Plan], values: Sequence[Any], *settings: Any) -> _Plan:
        layouts = [_layout(x._array) if isinstance(x, ndarray) else type(x) for x in values]
        key = memory.here.device, *settings, *layouts
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= _MAX_PLANS:
                self._plans.clear()
            plan = self._plans[key] = make(values, *settings)
        return plan

    def _operands(
        self, values: Sequence[Any], types: Sequence[DType], shape: Any, out_shape: Any
    ) -> list[Operand]:
        """Outputs that are yet to be made are only laid out."""
        arrays = [x._array if isinstance(x, ndarray) else None for x in values]
        arrays += [_laid_out(out_shape, dtype) for dtype in types[len(values) :]]
        operands = list(map(Operand, self.params, types, arrays))
        for at, operand in enumerate(operands[: self.nin]):
            if operand.array is not None and operand.is_walked:
                operands[at] = operand._replace(array=np.broadcast_to(operand.array, shape))
        return operands

    def _compile(self, writer: Writer) -> GridKernel:
        text, parts = writer.finish()
        kernel: GridKernel = _compiled(text, parts, self.name, self._options)
        arrays = tuple(x.dtype for x in writer.operands if x.array is not None)
        self._cached_codes.setdefault(arrays, text)
        return kernel


def _laid_out(shape: tuple[int, ...], dtype: DType) -> Any:
    """A dense array with no memory, whose elements must not be read."""
    strides = np.cumprod((dtype.itemsize, *shape[:0:-1]))[::-1][: len(shape)]
    return np.lib.stride_tricks.as_strided(np.empty(1, dtype), shape, strides.tolist())


@memoize(for_each_device=True)
def _compiled(text: str, parts: tuple[Part, ...], name: str, options: tuple[str, ...]) -> Any:
    try:
        module = compiling.build(text, (*options, compiling.ON_DEVICE), compiling.HEADERS, parts)
        return module[name]
    except CompileError as error:
        raise compiling.failure(f"{name}, {error}", text, name, options, "nvrtc") from None


def launcher(kernel: GridKernel, blocks: int, width: int, height: int = 1) -> Launcher:
    launch = GridLaunch(kernel, LaunchShape((blocks, 1, 1), (width, height, 1), 0))
    assert launch._launcher is not None
    return launch._launcher


def arguments(values: Sequence[Any], types: Sequence[DType]) -> list[Argument]:
    return [
        _buffer(value) if isinstance(value, ndarray) else _scalar(value, dtype)
        for value, dtype in zip(values, types, strict=True)
    ]


def _buffer(array: ndarray) -> Buffer:
    return _cpu().borrow(array, dtypes.NUMERIC) or memory.buffer_of(array._array)


@functools.cache
def _cpu() -> Device:
    return resolve("cpu")


def _scalar(value: Any, dtype: DType) -> Argument:
    """It is converted as by an assignment to an element."""
    if isinstance(value, Handle):
        texels = memory.buffer_of(value._for_launch())
        return Struct(bytes(8), (PointerField(0, "(a texture)", texels, 0),))
    held = np.empty((), dtype)
    try:
        held[()] = value
    except (TypeError, ValueError, OverflowError) as error:
        raise user_error(error) from None
    is_class = dtype.kind == "c" or dtype == np.float16
    return Struct(held.tobytes()) if is_class else held.item()
