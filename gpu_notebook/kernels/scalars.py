"""Python and NumPy numbers as the scalars that a kernel declares, and sizes of local memory."""

from __future__ import annotations

import math
import numbers
import operator
import reprlib
import struct
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_notebook.backends.signature import ValueType
from gpu_notebook.backends.structured import is_bfloat16

_BFLOAT16_DIGITS = 8  # Bits of the significand.
_BFLOAT16_MIN_EXPONENT = -133  # Of the smallest subnormal.
_BFLOAT16_OVERFLOW = 2.0**128
_MAX_BITS_SHOWN = 128


class BadArgument(Exception):
    """An argument is wrong. The text follows "but"; whoever knows the parameter raises `kind`."""

    def __init__(self, text: str, kind: type[Exception] = TypeError) -> None:
        super().__init__(text)
        self.kind = kind


@dataclass(frozen=True)
class LocalMemory:
    """For a `__local` pointer of an OpenCL kernel: so many bytes, which each work-group gets."""

    __module__ = "gpu_notebook"

    nbytes: int

    def __post_init__(self) -> None:
        if not isinstance(self.nbytes, numbers.Integral) or isinstance(self.nbytes, bool):
            raise TypeError(f"LocalMemory takes a number of bytes, not {described(self.nbytes)}")
        if self.nbytes < 1:
            raise ValueError(f"LocalMemory needs at least one byte, not {self.nbytes}")


def described(value: object) -> str:
    """A value in a few words: `a float64 array`, `the str 'abc'`."""
    if value is None:
        return "None"
    if isinstance(value, np.void):
        return f"a structured scalar of {value.dtype}"
    if isinstance(value, numbers.Number | str | np.generic):
        return f"the {type(value).__name__} {_short(value)}"
    if hasattr(value, "dtype") and hasattr(value, "shape") and not isinstance(value, type):
        noun = "a tensor" if type(value).__name__ == "Tensor" else "an array"
        return f"{noun} of {value.dtype}"
    return f"a value of type {type(value).__name__}"


def to_number(value: Any, dtype: np.dtype[Any]) -> bool | int | float:
    """`value` as a Python number that fits `dtype`."""
    value = _unwrapped(value)
    if dtype.kind == "f":
        return _to_float(value, dtype)
    if isinstance(value, bool | np.bool_):
        return bool(value) if dtype.kind == "b" else int(value)
    if not isinstance(value, numbers.Integral) or isinstance(value, np.timedelta64):
        cure = " Use `//` or `int()` for a whole number." if isinstance(value, numbers.Real) else ""
        raise BadArgument(f"got {described(value)}.{cure or _cure(value)}")
    integer = operator.index(value)
    low, high = bounds(dtype)
    if not low <= integer <= high:
        raise BadArgument(
            f"got {_short(integer)}, which is outside {low} to {high}.", OverflowError
        )
    return bool(integer) if dtype.kind == "b" else integer


def to_bytes(value: Any, wanted: ValueType) -> bytes:
    """A number as it lies in memory."""
    if wanted.dtype is not None:
        return np.array(to_number(value, wanted.dtype), wanted.dtype).tobytes()
    value = _unwrapped(value)
    if isinstance(value, np.uint16):
        return value.tobytes()
    return _to_bfloat16(_to_float(value, np.dtype(np.float32)))


def local_bytes(value: object, element_bytes: int) -> int:
    """Takes PyOpenCL's LocalMemory too."""
    pyopencl = sys.modules.get("pyopencl")
    if isinstance(value, LocalMemory):
        nbytes = int(value.nbytes)
    elif pyopencl is not None and isinstance(value, pyopencl.LocalMemory):
        nbytes = value.size
    else:
        raise BadArgument(f"got {described(value)}. Pass `gn.LocalMemory(nbytes)`.")
    if not nbytes or nbytes % element_bytes:
        raise BadArgument(
            f"got {nbytes} bytes, and each element takes {element_bytes}. "
            f"For n elements, pass `gn.LocalMemory(n * {element_bytes})`.",
            ValueError,
        )
    return nbytes


def bounds(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The minimum and maximum finite value."""
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _unwrapped(value: Any) -> Any:
    if type(value) is np.ndarray and value.ndim == 0:
        value = value[()]
    is_bfloat = isinstance(value, np.generic) and is_bfloat16(value.dtype)
    return float(value) if is_bfloat and not isinstance(value, np.void) else value


def _to_float(value: Any, dtype: np.dtype[Any]) -> float:
    if not isinstance(value, numbers.Real | np.bool_) or isinstance(value, np.timedelta64):
        raise BadArgument(f"got {described(value)}.{_cure(value)}")
    try:
        number = float(value)
        struct.pack(f"<{dtype.char}", number)
        if math.isinf(number) and value != number:
            raise OverflowError
    except OverflowError:
        raise BadArgument(
            f"got {_short(value)}, which is too large for it.", OverflowError
        ) from None
    return number


def _to_bfloat16(number: float) -> bytes:
    """Rounded once, to the nearest and ties to even."""
    if math.isfinite(number):
        step = 2.0 ** max(math.frexp(number)[1] - _BFLOAT16_DIGITS, _BFLOAT16_MIN_EXPONENT)
        rounded = math.copysign(round(number / step) * step, number)
        if abs(rounded) >= _BFLOAT16_OVERFLOW:
            raise BadArgument(f"got {number}, which is too large for it.", OverflowError)
        number = rounded
    return struct.pack("<f", number)[2:]  # The upper half of a float32.


def _cure(value: object) -> str:
    if hasattr(value, "__dlpack__"):
        return " Pass a number (`.item()` reads one), or check the arguments' order."
    return ""


def _short(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > _MAX_BITS_SHOWN:
        return f"an integer of {value.bit_length()} bits"
    return reprlib.repr(value.item() if isinstance(value, np.generic) else value)
