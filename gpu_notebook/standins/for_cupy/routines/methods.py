"""Routines that only use their argument's own methods, and so take NumPy arrays too, as in CuPy."""

from __future__ import annotations

import warnings
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.for_cupy.errors import not_an_array
from gpu_notebook.standins.for_cupy.routines.declaring import (
    PUBLIC,
    USER,
    direct,
    from_methods,
    lacks_attributes,
    method,
)

from_methods("""
sum(a, axis=None, dtype=None, out=None, keepdims=False)
prod(a, axis=None, dtype=None, out=None, keepdims=False)
mean(a, axis=None, dtype=None, out=None, keepdims=False)
var(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False)
std(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False)
max(a, axis=None, out=None, keepdims=False)
min(a, axis=None, out=None, keepdims=False)
ptp(a, axis=None, out=None, keepdims=False)
trace(a, offset=0, axis1=0, axis2=1, dtype=None, out=None)
dot(a, b, out=None)
clip(a, a_min, a_max, out=None)
copy(a, order='K')
ravel(a, order='C')
squeeze(a, axis=None)
swapaxes(a, axis1, axis2)
transpose(a, axes=None)
repeat(a, repeats, axis=None)
take(a, indices, axis=None, out=None)
put(a, ind, v, mode='wrap')
choose(a, choices, out=None, mode='raise')
diagonal(a, offset=0, axis1=0, axis2=1)
argpartition(a, kth, axis=-1)
""")
PUBLIC.update(amax=PUBLIC["max"], amin=PUBLIC["min"], permute_dims=PUBLIC["transpose"])


def _device_array(value: Any, name: str) -> ndarray:
    if not isinstance(value, ndarray):
        raise not_an_array(value, f"`a` of cupy.{name}")
    return value


def _ndim(value: Any, name: str) -> Any:
    if not hasattr(value, "ndim"):
        raise lacks_attributes(value, f"cupy.{name}")
    return value.ndim


def deprecated(text: str) -> None:
    """For a routine's body to call."""
    warnings.warn(text, DeprecationWarning, USER + 1)


@direct
def _all(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return _device_array(a, "all").all(axis, out, keepdims)


@direct
def _any(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return _device_array(a, "any").any(axis, out, keepdims)


PUBLIC.update(alltrue=PUBLIC["all"], sometrue=PUBLIC["any"])


@direct
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _device_array(a, "cumsum").cumsum(axis, dtype, out)


@direct
def cumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _device_array(a, "cumprod").cumprod(axis, dtype, out)


@direct
def cumproduct(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    """The deprecated name of `cumprod`."""
    deprecated("Please use `cumprod` instead.")
    return cumprod(a, axis, dtype, out)


@direct
def nonzero(a: Any) -> Any:
    return _device_array(a, "nonzero").nonzero()


@direct
def argmax(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    return _indexed(a, "argmax").argmax(axis=axis, dtype=dtype, out=out, keepdims=keepdims)


@direct
def argmin(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    return _indexed(a, "argmin").argmin(axis=axis, dtype=dtype, out=out, keepdims=keepdims)


def _indexed(value: Any, name: str) -> ndarray:
    """For a method whose keywords NumPy's arrays lack."""
    method(value, name)
    return _device_array(value, name)


@direct
def product(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False
) -> Any:
    """The deprecated name of `prod`."""
    deprecated("Please use `prod` instead.")
    return method(a, "prod")(axis, dtype, out, keepdims)


@direct
def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    return method(a, "compress")(condition, axis, out)


@direct
def reshape(
    a: Any, /, shape: Any = None, order: Any = "C", *, newshape: Any = None, copy: Any = None
) -> Any:
    if (shape is None) == (newshape is None):
        raise TypeError("reshape() takes one of `shape` and `newshape`")
    if newshape is not None:
        deprecated("`newshape` keyword argument is deprecated, use `shape=...`")
    return method(a, "reshape")(newshape if shape is None else shape, order=order, copy=copy)


@direct
def matrix_transpose(x: Any, /) -> Any:
    if _ndim(x, "matrix_transpose") < 2:
        raise ValueError(f"Input array must be at least 2-dimensional, but it is {x.ndim}")
    return x.swapaxes(-1, -2)


@direct
def flip(a: Any, axis: Any = None) -> Any:
    every = range(_ndim(a, "flip"))
    axes = every if axis is None else normalize_axis_tuple(axis, a.ndim)
    return a[tuple(slice(None, None, -1 if each in axes else 1) for each in every)]


@direct
def fliplr(a: Any) -> Any:
    if _ndim(a, "fliplr") < 2:
        raise ValueError("Input must be >= 2-d")
    return a[:, ::-1]


@direct
def flipud(a: Any) -> Any:
    if _ndim(a, "flipud") < 1:
        raise ValueError("Input must be >= 1-d")
    return a[::-1]


@direct
def around(a: Any, decimals: int = 0, out: Any = None) -> Any:
    return asarray(a).round(decimals, out)


@direct
def _round(a: Any, decimals: int = 0, out: Any = None) -> Any:
    return around(a, decimals, out)


@direct
def round_(a: Any, decimals: int = 0, out: Any = None) -> Any:
    """The deprecated name of `round`."""
    deprecated("Please use `round` instead.")
    return around(a, decimals, out)


@direct
def real(val: Any) -> Any:
    return asarray(val).real


@direct
def imag(val: Any) -> Any:
    return asarray(val).imag


@direct
def sort(a: Any, axis: Any = -1, kind: Any = None, *, descending: bool = False) -> Any:
    made = _device_array(a, "sort").flatten() if axis is None else _device_array(a, "sort").copy()
    made.sort(-1 if axis is None else axis, kind, descending=descending)
    return made


@direct
def msort(a: Any) -> Any:
    """Deprecated: `sort` along the first axis."""
    deprecated("msort is deprecated, use cupy.sort(a, axis=0) instead")
    return sort(a, 0)


@direct
def argsort(a: Any, axis: Any = -1, kind: Any = None, *, descending: bool = False) -> Any:
    return _indexed(a, "argsort").argsort(axis, kind, descending=descending)


@direct
def partition(a: Any, kth: Any, axis: Any = -1) -> Any:
    method(a, "partition")
    made = a.flatten() if axis is None else a.copy()
    made.partition(kth, -1 if axis is None else axis)
    return made


@direct
def sort_complex(a: Any) -> Any:
    made = method(a, "astype")("F" if a.dtype.char in "bhBHF" else "D")
    made.sort()
    return made


@direct
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    _ndim(a1, "array_equal"), _ndim(a2, "array_equal")
    if a1.shape != a2.shape:
        return asarray(False)
    if not equal_nan:
        return (a1 == a2).all()
    a1, a2 = _device_array(a1, "array_equal"), _device_array(a2, "array_equal")
    return ((a1 == a2) | ((a1 != a1) & (a2 != a2))).all()
