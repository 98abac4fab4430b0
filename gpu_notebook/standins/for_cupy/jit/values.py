"""What an expression gives: a constant that Python computes, or C++ with a type."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.kernels.parameters import c_type
from gpu_notebook.support.tracebacks import level_of_user

BOOL, INT32, UINT32, INT64 = map(np.dtype, ("bool", "int32", "uint32", "int64"))


@dataclass(frozen=True)
class Array:
    dtype: np.dtype[Any]
    ndim: int
    is_dense: bool


@dataclass(frozen=True)
class Pointer:
    dtype: np.dtype[Any]


# A scalar's is its dtype, and a tuple's is a tuple of types. A call with no result has None.
Type = np.dtype[Any] | Array | Pointer | tuple[Any, ...] | None


@dataclass(frozen=True)
class Data:
    code: str
    type: Type


@dataclass(frozen=True)
class Constant:
    value: Any


Value = Data | Constant


def spelled(type: Type) -> str:
    if isinstance(type, Array):
        return f"CArray<{c_type(type.dtype)}, {type.ndim}, {int(type.is_dense)}>"
    if isinstance(type, Pointer):
        return f"{c_type(type.dtype)}*"
    if isinstance(type, tuple):
        return f"_tuple<{', '.join(map(spelled, type))}>"
    return "void" if type is None else c_type(type)


def described(type: Type) -> str:
    if isinstance(type, Array | Pointer):
        return f"an array of {type.dtype}"
    return f"({', '.join(map(described, type))})" if isinstance(type, tuple) else str(type)


def is_same(first: Type, second: Type) -> bool:
    """A dtype says that it equals much that is not one."""
    return spelled(first) == spelled(second)


TUPLE = """
template <class... Ts> struct _tuple {};
template <class T, class... Ts> struct _tuple<T, Ts...> { T first; _tuple<Ts...> rest; };
"""


def packed(items: list[Data]) -> Data:
    type = tuple(item.type for item in items)
    braces = "".join(f"{{{item.code}, " for item in items) + "{}" + "}" * len(items)
    return Data(f"({spelled(type)}{braces})", type)


def member(whole: Data, position: int) -> Data:
    assert isinstance(whole.type, tuple)
    position = range(len(whole.type))[position]
    return Data(f"{whole.code}{'.rest' * position}.first", whole.type[position])


def dtype_of(number: Any, mode: str) -> np.dtype[Any]:
    """Python's numbers have 32 bits in the mode "cuda", and 64 in the mode "numpy"."""
    if isinstance(number, np.generic):
        return number.dtype
    if isinstance(number, bool):
        return BOOL
    if isinstance(number, int):
        return INT32 if mode == "cuda" and -(2**31) <= number < 2**31 else INT64
    if isinstance(number, float | complex):
        codes = "fF" if mode == "cuda" else "dD"
        return np.dtype(codes[isinstance(number, complex)])
    raise NotImplementedError(f"{number!r} is not scalar object.")


def as_data(value: Value, mode: str) -> Data:
    if isinstance(value, Data):
        return value
    if isinstance(value.value, tuple):
        return packed([as_data(Constant(item), mode) for item in value.value])
    return cast(value, dtype_of(value.value, mode))


def scalar_type(value: Value, mode: str) -> np.dtype[Any]:
    type = dtype_of(value.value, mode) if isinstance(value, Constant) else value.type
    if not isinstance(type, np.dtype):
        raise TypeError(f"a number is needed here, and not {described(type)}")
    return type


def cast(value: Value, dtype: np.dtype[Any], casting: Any = "unsafe") -> Data:
    if isinstance(value, Constant):
        dtype_of(value.value, "numpy")  # Which refuses all but numbers.
        return Data(f"(({c_type(dtype)}){_literal(dtype.type(value.value))})", dtype)
    given, code = scalar_type(value, "numpy"), value.code
    if given == dtype:
        return value
    if not np.can_cast(given, dtype, casting):
        raise TypeError(f"Cannot cast from '{given}' to {dtype} with casting rule {casting}.")
    if given.kind == "c" and dtype.kind == "b":
        code = f"({code} != {c_type(given)}(0))"
    elif given.kind == "c" != dtype.kind:
        text = "Casting complex values to real discards the imaginary part"
        warnings.warn(text, np.exceptions.ComplexWarning, stacklevel=level_of_user())
        code += ".real()"
    elif given == np.float16 or (dtype == np.float16 and given.itemsize < 4):
        code = f"(float){code}"
    return Data(f"(({c_type(dtype)}){code})", dtype)


def _literal(number: Any) -> str:
    if number.dtype.kind == "c":
        return f"complex<double>({_literal(number.real)}, {_literal(number.imag)})"
    if number.dtype.kind != "f":
        return f"{int(number) % 2**64}ULL"
    if math.isfinite(number):
        return float(number).hex()
    return "CUDART_NAN" if math.isnan(number) else "CUDART_INF" if number > 0 else "-CUDART_INF"
