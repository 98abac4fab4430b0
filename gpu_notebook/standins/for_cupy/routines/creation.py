"""Routines that make arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import hold, ndarray
from gpu_notebook.standins.for_cupy.conversion import array, asarray, zeros
from gpu_notebook.standins.for_cupy.errors import guarded
from gpu_notebook.standins.for_cupy.indexing import check_overlap
from gpu_notebook.standins.for_cupy.routines.declaring import (
    PUBLIC,
    Checked,
    Like,
    Operand,
    direct,
    from_numpy,
    lacks_attributes,
    lifted,
    on_device,
    routine,
    sized,
)
from gpu_notebook.standins.for_cupy.wrapping import unwrap, wrap_all
from gpu_notebook.standins.runtime import memory

from_numpy("""
ones(shape: Size, dtype=float, order='C')
eye(N: Size, M: Size = None, k=0, dtype=float, order='C')
identity(n: Size, dtype=float)
tri(N: Size, M: Size = None, k=0, dtype=float)
tril(m: Like, k=0)
triu(m: Like, k=0)
vander(x: Like, N=None, increasing=False)
asfortranarray(a: Checked, dtype=None) -> Ordered
bartlett(M)
blackman(M)
hamming(M)
hanning(M)
kaiser(M, beta)
""")
PUBLIC["zeros"] = zeros


def _ascontiguousarray(a: Checked, dtype: Any) -> Any:
    return np.ascontiguousarray(a, dtype)


_contiguous_copy = lifted(_ascontiguousarray)


@direct
def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    if dtype is None and type(a) is ndarray and a.ndim and a._array.flags.c_contiguous:
        return a
    return _contiguous_copy(a, dtype)


def _like(a: Any, dtype: Any, order: Any, subok: Any, shape: Any) -> Any:
    """The arguments of NumPy's `empty_like`."""
    if subok is not None:
        raise TypeError("subok is not supported yet")
    if not isinstance(a, np.ndarray | np.generic):
        raise lacks_attributes(a, "the array to imitate")
    return a, dtypes.checked(a.dtype if dtype is None else dtype), order or "K", False, sized(shape)


@direct
def empty_like(
    prototype: Any, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None
) -> ndarray:
    given = _like(unwrap(prototype), dtype, order, subok, shape)
    return hold(memory.here.poisoning.copy().run(lambda: np.empty_like(*given)))


@routine
def zeros_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None
) -> Any:
    return np.zeros_like(*_like(a, dtype, order, subok, shape))


@routine
def ones_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: Any = None, shape: Any = None
) -> Any:
    return np.ones_like(*_like(a, dtype, order, subok, shape))


@routine
def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: Any = None,
    shape: Any = None,
) -> Any:
    made = np.empty_like(*_like(a, dtype, order, subok, shape))
    copyto(made, fill_value, "unsafe")
    return made


@routine
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    return np.full(sized(shape), _source(fill_value), dtype, order)


@routine
def copyto(dst: Checked, src: Any, casting: Any = "same_kind", where: Operand = None) -> None:
    if where is None and type(src) is np.ndarray and np.may_share_memory(dst, src):
        check_overlap(dst, src)
    np.copyto(dst, _source(src), casting, True if where is None else where)


def _source(value: Any) -> Any:
    """What is to be copied: a device array, or one number in any form."""
    if type(value) in dtypes.SCALAR_TYPES or on_device(value):
        return value
    if not isinstance(value, np.ndarray | np.generic):
        raise lacks_attributes(value, "the values to copy")
    if value.size != 1:
        raise ValueError("non-scalar numpy.ndarray cannot be used for copyto")
    return value.reshape(())


def _arange(start: Any, stop: Any, step: Any, dtype: Any) -> Any:
    if dtype == np.bool:
        return np.arange(start, stop, step, dtype=dtype)
    if dtype is None:  # Whatever the precision of the arguments, and a 0-d array counts as an int.
        is_real = any(isinstance(each, float | np.floating) for each in (start, stop, step))
        dtype = np.dtype(float if is_real else int)
    count = max(math.ceil((stop - start) / step), 0)
    first, step = dtype.type(start), dtype.type(step)
    if first == 0 and step and dtype == np.float64:
        return np.arange(0, (count - 0.5) * step, step)
    # NumPy finds the step from the first two values, after rounding them.
    made = np.arange(count, dtype=dtype)
    if step != 1:
        made *= step
    if first != 0:
        made += first
    return made


_any_range = lifted(_arange)


@direct
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    if type(start) is type(stop) is type(step) is int:
        dtype = int if dtype is None else dtypes.checked(dtype)
        return hold(memory.here.context.copy().run(np.arange, start, stop, step, dtype=dtype))
    return _any_range(start, stop, 1 if step is None else step, dtype)


@routine
def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    made, step = np.linspace(
        start, stop, sized(num), endpoint, retstep=True, dtype=dtype, axis=axis
    )
    if not retstep:
        return made
    return made, step.item() if np.isscalar(start) and np.isscalar(stop) and step == step else step


@routine
def logspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    base: Operand = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    made = np.power(base, np.linspace(start, stop, sized(num), endpoint, axis=axis))
    return made if dtype is None else made.astype(dtype, copy=False)


@routine
def meshgrid(*xi: Any, indexing: Any = "xy", copy: bool = True, sparse: bool = False) -> Any:
    for x in xi:
        if not hasattr(x, "ndim"):
            raise lacks_attributes(x, "cupy.meshgrid")
        if x.ndim != 1:
            raise ValueError("input has to be 1d")
        if not on_device(x):
            raise ValueError("input has to be cupy.ndarray")
    return tuple(np.meshgrid(*xi, indexing=indexing, copy=copy and len(xi) > 1, sparse=sparse))


def _unwrapped(span: slice) -> slice:
    return slice(*unwrap((span.start, span.stop, span.step)))


class nd_grid:
    """`mgrid` and `ogrid`, which are indexed with slices."""

    __module__ = "cupy"

    def __init__(self, sparse: bool = False) -> None:
        self.sparse = sparse

    @guarded
    def __getitem__(self, key: Any) -> Any:
        slices = [_unwrapped(each) for each in (key if isinstance(key, tuple) else [key])]
        grid = np.ogrid if self.sparse else np.mgrid
        made = memory.run(grid.__getitem__, tuple(slices) if isinstance(key, tuple) else slices[0])
        return wrap_all(list(made) if isinstance(made, tuple) else made)

    def __len__(self) -> int:
        return 0


PUBLIC.update(mgrid=nd_grid(), ogrid=nd_grid(sparse=True))


@routine
def diag(v: Like, k: int = 0) -> Any:
    return np.diag(v, k).copy() if v.ndim == 2 else np.diag(v, k)


@routine
def diagflat(v: Any, k: int = 0) -> Any:
    if isinstance(v, list | tuple):
        raise lacks_attributes(v, "`v` of cupy.diagflat")
    return np.diagflat(v, k)


@direct
def astype(x: Any, dtype: Any, /, *, copy: bool = True) -> Any:
    if not isinstance(x, ndarray):
        raise TypeError(f"Input should be a CuPy array. It is a {type(x)} instead.")
    return x.astype(dtype, copy=copy)


@direct
def asfarray(a: Any, dtype: Any = np.float64) -> ndarray:
    """As `asarray`, but always of a floating-point or complex dtype."""
    return asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)


@direct
def asarray_chkfinite(a: Any, dtype: Any = None, order: Any = None) -> ndarray:
    np.asarray_chkfinite((made := asarray(a, dtype, order))._array)
    return made


_REQUIREMENTS = {
    **dict.fromkeys(["C", "C_CONTIGUOUS", "CONTIGUOUS"], "C"),
    **dict.fromkeys(["F", "F_CONTIGUOUS", "FORTRAN"], "F"),
    **dict.fromkeys(["O", "OWNDATA"], "O"),
}


@direct
def require(a: Any, dtype: Any = None, requirements: Any = None) -> ndarray:
    flags = set()
    for each in requirements or ():
        if each.upper() not in _REQUIREMENTS:
            raise ValueError(f'Incorrect flag "{each}" in requirements')
        flags.add(_REQUIREMENTS[each.upper()])
    if len(orders := flags - {"O"}) > 1:
        raise ValueError('Cannot specify both "C" and "F" order')
    order = orders.pop() if orders else "A" if flags else "K"
    try:
        return array(a, dtype, "O" in flags or None, order)
    except TypeError:
        raise ValueError(f'Incorrect dtype "{dtype}" provided') from None
