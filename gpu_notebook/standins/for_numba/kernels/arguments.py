"""A launch's arguments, as a kernel's entry takes them. The rules are Numba's."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import types
from numba.cuda.args import wrap_arg
from numba.cuda.cudadrv.devicearray import DeviceNDArray
from numba.np.numpy_support import from_dtype

from gpu_notebook.backends.interface import Argument, Buffer
from gpu_notebook.errors import KernelWarning
from gpu_notebook.standins.for_numba.driver import mirrors
from gpu_notebook.standins.for_numba.kernels.entry import Array, Form, Number, Record
from gpu_notebook.support.tracebacks import user_error, warn_user
from gpu_notebook.support.wording import counted

_MAX_SHORT_ROW = 4  # One vector access serves elements that lie so far apart.
_INTEGERS = {8: ctypes.c_int8, 16: ctypes.c_int16, 32: ctypes.c_int32, 64: ctypes.c_int64}
_NUMBERS = types.Number, types.Boolean, types.NPDatetime, types.NPTimedelta
_type_of, _number = functools.cache(from_dtype), functools.cache(Number)


class Arguments:
    def __init__(self, kernel: str, stream: Any, extensions: Sequence[Any]) -> None:
        self._kernel, self._stream, self._extensions = kernel, stream, extensions
        self.forms: list[Form] = []
        self.values: list[Argument] = []
        self.afterwards: list[Callable[[], None]] = []  # These copy host arrays back.

    def add(self, name: str, type: Any, value: Any) -> None:
        for extension in reversed(self._extensions):
            type, value = extension.prepare_args(
                type, value, stream=self._stream, retr=self.afterwards
            )
        if isinstance(type, types.Array):
            array = self._on_device(value)
            self._check(name, type, array, self._add_array(name, array))
        elif isinstance(type, _NUMBERS):
            try:
                numbers = _numbers(type, value)
            except TypeError as error:
                raise TypeError(f"{self._declared(name, type)}: {error}") from None
            self.forms += [_number(name)] * len(numbers)
            self.values += numbers
        elif isinstance(type, types.Record):
            record = self._on_device(value)
            self.forms.append(Record(name, type.size))
            self.values.append(_buffer(record, 0, type.size))
        elif isinstance(type, types.BaseTuple):
            for index, (item_type, item) in enumerate(zip(type, value, strict=True)):
                self.add(f"{name}[{index}]", item_type, item)
        elif isinstance(type, types.EnumMember):
            self.add(name, type.dtype, value.value)
        else:
            raise user_error(NotImplementedError(type, value))

    def _on_device(self, value: Any) -> Any:
        if isinstance(value, DeviceNDArray):
            return value
        return wrap_arg(value).to_device(self.afterwards, self._stream)

    def _check(self, name: str, type: Any, array: Any, layout: str) -> None:
        """Numba launches a kernel that has one signature with whatever it is given."""
        if array.ndim != type.ndim:
            axes = counted(array.ndim, "dimension")
            raise TypeError(f"{self._declared(name, type)}, and the argument has {axes}")
        given = _type_of(array.dtype)
        if given is not type.dtype and not _reads_as(given, type.dtype):
            cause = f"the array holds {given}. Its bytes are not converted"
            cure = f"Pass an array of {type.dtype}"
        elif type.layout not in ("A", layout) and not _has_layout(array, type.layout):
            cause = f"the array is not contiguous in {type.layout} order. Its strides are ignored"
            cure = "Pass a contiguous copy"
        else:
            return
        warn_user(
            f"{self._declared(name, type)}, and {cause}, on a GPU too, so the kernel sees other "
            f"values. {cure}, or leave out the signature.",
            KernelWarning,
        )

    def _declared(self, name: str, type: Any) -> str:
        return f"the signature of {self._kernel} declares `{name}` as {type}"

    def _add_array(self, name: str, array: Any) -> str:
        """Returns its layout."""
        form, numbers, start, size = _laid_out(
            name, tuple(array.shape), tuple(array.strides), array.dtype.itemsize
        )
        self.forms.append(form)
        self.values += _buffer(array, start, size), *numbers
        return form.layout


@functools.lru_cache(1024)
def _laid_out(
    name: str, shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int
) -> tuple[Array, tuple[int, ...], int, int]:
    """An array's form, the numbers that follow its pointer, and `_buffer`'s start and size."""
    shape, strides = tuple(map(int, shape)), tuple(map(int, strides))  # A slice has NumPy's.
    for layout, step in ("C", -1), ("F", 1):
        size = itemsize
        for length, stride in zip(shape[::step], strides[::step], strict=True):
            if stride != size:
                break
            size *= length
        else:
            is_short = layout == "C" and len(shape) > 1 and shape[-1] <= _MAX_SHORT_ROW
            short_row = shape[-1] if is_short else 0
            return Array(name, itemsize, len(shape), layout, False, short_row), shape, 0, size
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    start = -sum(reach for reach in reaches if reach < 0)
    size = sum(map(abs, reaches)) + itemsize if all(shape) else 0
    form = Array(name, itemsize, len(shape), "A", strides[-1] == itemsize)
    return form, (*shape, *strides, start), start, size


def _reads_as(given: Any, declared: Any) -> bool:
    """Signs do not matter, nor do the names in a record."""
    for kind, size in (types.Integer, "bitwidth"), (types.Record, "size"):
        if isinstance(given, kind) and isinstance(declared, kind):
            return bool(getattr(given, size) == getattr(declared, size))
    return {given, declared} <= {types.boolean, types.int8, types.uint8}


def _has_layout(array: Any, layout: str) -> bool:
    """The stride of an axis of one element does not matter."""
    return bool(array.is_c_contiguous() if layout == "C" else array.is_f_contiguous())


def _numbers(type: Any, value: Any) -> list[int | float]:
    if isinstance(type, types.Integer):
        return [_INTEGERS[type.bitwidth](value).value]
    if isinstance(type, types.Float):
        return [_real(value, type.bitwidth)]
    if isinstance(type, types.Complex):
        return [_real(part, type.bitwidth // 2) for part in (value.real, value.imag)]
    if isinstance(type, types.Boolean):
        return [ctypes.c_int8(int(value)).value]
    return [int(value.view(np.int64))]


def _real(value: Any, bits: int) -> int | float:
    if bits == 16:
        return int(np.float16(value).view(np.int16))
    return (ctypes.c_float if bits == 32 else ctypes.c_double)(value).value


def _buffer(array: Any, start: int, size: int) -> Buffer | None:
    """Its memory begins `start` bytes before its first element."""
    if not size:
        return None
    return Buffer(mirrors.on_device(array.device_ctypes_pointer.value) - start, size, array)
