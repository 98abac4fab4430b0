"""Searching, sets and comparisons."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.for_cupy.routines.declaring import (
    PUBLIC,
    Array,
    Like,
    Operand,
    Shaped,
    direct,
    from_numpy,
    lacks_attributes,
    lifted,
    on_device,
    routine,
)
from gpu_notebook.standins.for_cupy.routines.methods import nonzero

from_numpy("""
argwhere(a: Checked)
flatnonzero(a: Checked)
unique_all(x: Shaped)
unique_counts(x: Shaped)
unique_inverse(x: Shaped)
isin(element: Array, test_elements: Array, assume_unique=False, invert=False)
intersect1d(arr1: Shaped, arr2: Shaped, assume_unique=False, return_indices=False)
setdiff1d(ar1: Shaped, ar2: Shaped, assume_unique=False)
setxor1d(ar1: Shaped, ar2: Shaped, assume_unique=False)
union1d(arr1: Array, arr2: Array)
isclose(a: Like, b: Like, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan=False)
""")


@routine
def count_nonzero(a: Operand, axis: Any = None) -> Any:
    return np.asarray(np.count_nonzero(a, axis), np.int64)


@routine
def allclose(
    a: Like, b: Like, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan: Any = False
) -> Any:
    return np.isclose(a, b, rtol, atol, equal_nan).all()


def _where(condition: Array, x: Operand, y: Operand) -> Any:
    return np.where(condition, x, y)


_choose = lifted(_where)


@direct
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError("Must provide both 'x' and 'y' or neither.")
    if x is None:
        return nonzero(condition)
    return _choose(asarray(condition) if isinstance(condition, np.generic) else condition, x, y)


@routine
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Array = None) -> Any:
    if not on_device(a):
        raise NotImplementedError("Only int or ndarray are supported for a")
    if not (isinstance(v, int | float | complex) or on_device(v)):
        raise NotImplementedError("Only python scalars or ndarrays are supported for v")
    return np.searchsorted(a, v, side, sorter)


@routine
def lexsort(keys: Array) -> Any:
    if keys.ndim > 2:
        raise NotImplementedError("Keys with the rank of three or more is not supported in lexsort")
    return np.lexsort(keys)


@routine
def unique(
    ar: Shaped,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    *,
    equal_nan: bool = True,
) -> Any:
    return np.unique(ar, return_index, return_inverse, return_counts, axis, equal_nan=equal_nan)


@routine
def unique_values(x: Shaped) -> Any:
    return np.unique(x, equal_nan=False)  # NumPy's own does not sort.


@routine
def in1d(ar1: Array, ar2: Array, assume_unique: bool = False, invert: bool = False) -> Any:
    """`isin`, with a flat result."""
    return np.isin(ar1.ravel(), ar2, invert=invert)


@direct
def array_equiv(a1: Any, a2: Any) -> Any:
    try:
        PUBLIC["broadcast"](a1, a2)
    except ValueError:
        return asarray(False)
    if not hasattr(equal := a1 == a2, "all"):
        raise lacks_attributes(a1, "cupy.array_equiv")
    return equal.all()


@direct
def iscomplex(x: Any) -> Any:
    return np.iscomplex(x) if np.isscalar(x) else asarray(x).imag != 0


@direct
def isreal(x: Any) -> Any:
    return np.isreal(x) if np.isscalar(x) else asarray(x).imag == 0
