"""The dtypes that CuPy has."""

from __future__ import annotations

from typing import Any

import numpy as np

CODES = "?bhilqBHILQefdFD"
NUMERIC = frozenset(np.dtype(code) for code in CODES)
NUMPY_SCALARS = frozenset(np.dtype(code).type for code in CODES)
SCALAR_TYPES = NUMPY_SCALARS | {bool, int, float, complex}
_OF_TYPES = {kind: np.dtype(kind) for kind in SCALAR_TYPES}  # Quicker than asking NumPy.


def checked(dtype: Any) -> np.dtype[Any]:
    """Raises CuPy's ValueError for strings, objects, dates and the like. Records are allowed."""
    if type(dtype) is type and dtype in _OF_TYPES:
        return _OF_TYPES[dtype]
    found: np.dtype[Any] = np.dtype(dtype)
    if found in NUMERIC:
        return found
    if found.byteorder == ">":
        raise ValueError(f"Unsupported dtype {found} with big-endian byte-order")
    if found.kind != "V" or found.hasobject or found.subdtype or not found.itemsize:
        raise ValueError(f"Unsupported dtype {found}")
    return found


def is_half(dtype: np.dtype[Any]) -> bool:
    """Whether it is float16 or bfloat16, which a GPU adds up in float32."""
    return dtype.itemsize == 2 and dtype.kind in "fV"
