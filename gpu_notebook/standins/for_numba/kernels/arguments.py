"""A launch's arguments, as a kernel's entry takes them. The rules are Numba's."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import types
from numba.cuda.args import wrap_arg
from numba.cuda.cudadrv.devicearray import DeviceNDArray

from gpu_notebook.backends.interface import Argument, Buffer
from gpu_notebook.standins.for_numba.driver import mirrors
from gpu_notebook.standins.for_numba.kernels.entry import Array, Form, Number, Record
from gpu_notebook.support.tracebacks import user_error

_MAX_SHORT_ROW = 4  # One vector access serves elements that lie so far apart.
_INTEGERS = {8: ctypes.c_int8, 16: ctypes.c_int16, 32: ctypes.c_int32, 64: ctypes.c_int64}


class Arguments:
    def __init__(self, stream: Any, extensions: Sequence[Any]) -> None:
        self._stream, self._extensions = stream, extensions
        self.forms: list[Form] = []
        self.values: list[Argument] = []
        self.afterwards: list[Callable[[], None]] = []  # These copy host arrays back.

    def add(self, name: str, type: Any, value: Any) -> None:
        for extension in reversed(self._extensions):
            type, value = extension.prepare_args(
                type, value, stream=self._stream, retr=self.afterwards
            )
        if isinstance(type, types.Array):
            self._add_array(name, self._on_device(value))
        elif isinstance(type, types.Integer):
            self._add_numbers(name, _INTEGERS[type.bitwidth](value).value)
        elif isinstance(type, types.Float):
            self._add_numbers(name, _real(value, type.bitwidth))
        elif isinstance(type, types.Boolean):
            self._add_numbers(name, ctypes.c_int8(int(value)).value)
        elif isinstance(type, types.Complex):
            bits = type.bitwidth // 2
            self._add_numbers(name, _real(value.real, bits), _real(value.imag, bits))
        elif isinstance(type, types.NPDatetime | types.NPTimedelta):
            self._add_numbers(name, int(value.view(np.int64)))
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

    def _add_numbers(self, name: str, *numbers: int | float) -> None:
        self.forms += [Number(name)] * len(numbers)
        self.values += numbers

    def _add_array(self, name: str, array: Any) -> None:
        shape, strides, itemsize = array.shape, array.strides, array.dtype.itemsize
        for layout, step in ("C", -1), ("F", 1):
            size = itemsize
            for length, stride in zip(shape[::step], strides[::step], strict=True):
                if stride != size:
                    break
                size *= length
            else:
                is_short = layout == "C" and len(shape) > 1 and shape[-1] <= _MAX_SHORT_ROW
                short_row = int(shape[-1]) if is_short else 0
                self.forms.append(Array(name, itemsize, len(shape), layout, False, short_row))
                self.values += _buffer(array, 0, size), *shape
                return
        reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
        start = -sum(reach for reach in reaches if reach < 0)
        size = sum(map(abs, reaches)) + itemsize if all(shape) else 0
        self.forms.append(Array(name, itemsize, len(shape), "A", strides[-1] == itemsize))
        self.values += _buffer(array, start, size), *shape, *strides, start


def _real(value: Any, bits: int) -> int | float:
    if bits == 16:
        return int(np.float16(value).view(np.int16))
    return (ctypes.c_float if bits == 32 else ctypes.c_double)(value).value


def _buffer(array: Any, start: int, size: int) -> Buffer | None:
    """Its memory begins `start` bytes before its first element."""
    if not size:
        return None
    address = mirrors.on_device(array.device_ctypes_pointer.value) - start
    return Buffer(address, size, array)
