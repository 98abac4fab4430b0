"""What a raw kernel's parameters would make of the bytes of a number or of an array's elements.

The driver converts nothing. So a value is taken if its bytes mean the same to the kernel, and is
otherwise refused, where a GPU would compute with garbage.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_notebook.backends.signature import Kind, ValueType
from gpu_notebook.backends.structured import is_raw
from gpu_notebook.kernels.layouts import complex_dtype, mismatch
from gpu_notebook.kernels.scalars import BadArgument, described

GARBAGE = "A GPU converts nothing, and would read garbage."
_PYTHON_TYPES = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}
_INTEGERS = "biu"


def as_numpy(value: Any) -> np.ndarray[Any, Any]:
    """A value that is passed as it is. Python's numbers take 64 bits."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    for python_type, numpy_type in _PYTHON_TYPES.items():
        if isinstance(value, python_type):
            if isinstance(value, int) and not -(2**63) <= value < 2**64:
                raise BadArgument(f"got {described(value)}, which is too large.", OverflowError)
            is_unsigned = isinstance(value, int) and value >= 2**63
            return np.array(value, np.uint64 if is_unsigned else numpy_type)
    raise BadArgument(f"got {described(value)}.")


def number(value: Any, wanted: np.dtype[Any], room: int) -> bool | int | float:
    """For a number's parameter. A wider integer does, if it has `room` and its value fits."""
    given = as_numpy(value)
    kind, size = given.dtype.kind, given.nbytes
    if given.size == 1 and given.dtype == wanted:
        return given.item()  # type: ignore[no-any-return]
    if given.size == 1 and wanted.itemsize <= size <= room:
        if kind in _INTEGERS and wanted.kind in _INTEGERS:
            return _wrapped(int(given.item()), wanted)
        if not any(given.tobytes()):
            return wanted.type(0).item()  # type: ignore[no-any-return]
    why = GARBAGE if size <= room else f"Its {size} bytes do not fit in the parameter's place."
    raise BadArgument(f"got {described(value)}. {why} Pass `np.{wanted.type.__name__}(...)`.")


def _wrapped(value: int, wanted: np.dtype[Any]) -> bool | int:
    bits = 1 if wanted.kind == "b" else 8 * wanted.itemsize
    if not -(2**bits // 2) <= value < 2**bits:
        raise BadArgument(f"got {value}, of which a GPU would keep only a part.", OverflowError)
    value %= 1 << bits
    if wanted.kind == "b":
        return bool(value)
    return value - (1 << bits) if wanted.kind == "i" and value >= 2**bits // 2 else value


def record(value: Any, wanted: ValueType) -> bytes:
    """For a struct, a vector type or a complex number."""
    given = as_numpy(value)
    if given.dtype.hasobject:
        raise BadArgument(f"got {described(value)}, which holds Python objects.")
    pair = complex_dtype(wanted)
    if pair and not given.ndim and given.dtype.kind in "iufc" and given.dtype != pair:
        if given.nbytes != wanted.size or given.any():  # Zeros are the same in every type.
            raise BadArgument(f"got {described(value)}. {GARBAGE} Pass `np.{pair}(...)`.")
    elif problem := elements_mismatch(wanted, given.dtype):
        raise BadArgument(f"got {described(value)}. {problem}")
    if given.nbytes != wanted.size:
        raise BadArgument(f"got {described(value)}, of {given.nbytes} bytes and not {wanted.size}.")
    return given.tobytes()


def elements_mismatch(wanted: ValueType, dtype: np.dtype[Any]) -> str | None:
    """Why elements of `dtype` would be garbage as those of `wanted`, and the cure; else None."""
    if wanted.kind in (Kind.VOID, Kind.CHAR) or not (problem := mismatch(wanted, dtype)):
        return None
    if is_raw(dtype):
        if wanted.kind is Kind.STRUCT:
            return problem
        parts = [dtype[name].base for name in dtype.names or ()]
        return None if not parts or any(_is_alike(wanted, x) for x in parts) else problem
    if wanted.kind is Kind.STRUCT:
        is_storage = dtype.kind in "iu" and dtype.itemsize == 1 and not wanted.lane
        is_packed = dtype.kind in "iu" and dtype.itemsize == wanted.size
        members = [member.type for member in wanted.members]
        if is_storage or not members or any(_is_alike(x, dtype) for x in members):
            return None
        if is_packed and all(x.dtype is None or x.dtype.kind != "f" for x in members):
            return None
    elif _is_alike(wanted, dtype):
        return None
    return f"{GARBAGE} {problem}"


def _is_alike(wanted: ValueType, dtype: np.dtype[Any]) -> bool:
    if wanted.kind is Kind.STRUCT:  # Only its size is known.
        return True
    if wanted.dtype is None or not dtype.isnative:
        return not mismatch(wanted, dtype)
    if dtype.kind == "c":
        return wanted.dtype.kind == "f" and 2 * wanted.size == dtype.itemsize
    if wanted.size != dtype.itemsize:
        return False
    if wanted.dtype == np.float16 or dtype == np.float16:  # Its bits often travel as integers.
        return True
    return (wanted.dtype.kind == "f") == (dtype.kind == "f")
