"""Routines that make indices, and that read and write by them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import wrap
from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.for_cupy.errors import guarded, not_an_array
from gpu_notebook.standins.for_cupy.routines.declaring import (
    PUBLIC,
    Array,
    Checked,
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
from gpu_notebook.standins.runtime import memory

from_numpy("""
indices(dimensions, dtype=int)
ix_(*args: Like)
tril_indices_from(arr: Shaped, k=0)
triu_indices_from(arr: Shaped, k=0)
diag_indices(n, ndim=2)
diag_indices_from(arr: Checked)
ravel_multi_index(multi_index: Arrays, dims, mode='wrap', order='C')
extract(condition: Like, a: Checked)
fill_diagonal(a: Array, val: Like, wrap=False)
""")


class AxisConcatenator:
    """`r_` and `c_`. CuPy's take arrays and scalars, but no slices or directives."""

    __module__ = "cupy"

    def __init__(self, joiner: Any) -> None:
        self._joiner = joiner

    @guarded
    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, str) for part in parts[1:]):
            raise ValueError("special directives must be the first entry.")
        if any(isinstance(part, slice | str) for part in parts):
            raise NotImplementedError("CuPy's r_ and c_ take no slices or strings")
        parts = tuple(part if np.isscalar(part) else asarray(part)._array for part in parts)
        return wrap(memory.run(self._joiner.__getitem__, parts), order="C")

    def __len__(self) -> int:
        return 0


PUBLIC.update(r_=AxisConcatenator(np.r_), c_=AxisConcatenator(np.c_))


@routine
def tril_indices(n: Any, k: int = 0, m: Any = None) -> Any:
    return np.tril_indices(operator.index(n), k, m)


@routine
def triu_indices(n: Any, k: int = 0, m: Any = None) -> Any:
    return np.triu_indices(operator.index(n), k, m)


def _unravel_index(indices: Checked, dims: Any, order: Any) -> Any:
    return tuple(each.copy() for each in np.unravel_index(indices, tuple(dims), order))


_unravel_on_device = lifted(_unravel_index)


@direct
def unravel_index(indices: Any, dims: Any, order: Any = "C") -> Any:
    if isinstance(indices, np.ndarray | np.integer):  # These stay on the host in CuPy too.
        return np.unravel_index(indices, dims, order)
    return _unravel_on_device(indices, dims, order)


@direct
def mask_indices(n: int, mask_func: Any, k: int = 0) -> Any:
    return mask_func(PUBLIC["ones"]((n, n), np.int8), k).nonzero()


def _wrapped(indices: Any, a: Any, axis: Any) -> Any:
    """CuPy wraps the indices that are out of range."""
    size = a.size if axis is None else a.shape[axis]
    return np.mod(indices, size, dtype=np.intp) if indices.dtype.kind in "iu" and size else indices


@routine
def take_along_axis(a: Array, indices: Array, axis: Any) -> Any:
    try:
        return np.take_along_axis(a, indices, axis)
    except np.exceptions.AxisError:
        raise
    except IndexError:
        return np.take_along_axis(a, _wrapped(indices, a, axis), axis)


@routine
def put_along_axis(arr: Array, indices: Array, values: Operand, axis: Any) -> None:
    if axis is None and indices.ndim != 1:
        raise NotImplementedError("Tuple setitem isn't supported for flatiter.")
    if axis is None:
        np.put(arr, indices, values, "wrap")
    else:
        axis = np.lib.array_utils.normalize_axis_index(axis, arr.ndim)
        np.put_along_axis(arr, _wrapped(indices, arr, axis), values, axis)


@routine
def place(arr: Array, mask: Like, vals: Like) -> None:
    np.place(arr, mask, vals.astype(arr.dtype, copy=False))


@routine
def putmask(a: Checked, mask: Checked, values: Operand) -> None:
    if a.shape != mask.shape:
        raise ValueError("mask and data must be the same size")
    if np.isscalar(values):
        a[mask.astype(bool, copy=False)] = values
    else:
        np.putmask(a, mask, values)


@routine
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if not 0 < len(condlist) == len(choicelist):
        raise ValueError("select needs as many choices as conditions, and at least one")
    if not np.isscalar(default):
        raise TypeError("default only accepts scalar values")
    for number, (condition, choice) in enumerate(zip(condlist, choicelist, strict=True)):
        if not on_device(choice):
            raise TypeError("choicelist only accepts lists of cupy ndarrays")
        if not on_device(condition):
            refusal = not_an_array if hasattr(condition, "dtype") else lacks_attributes
            raise refusal(condition, "`condlist` of cupy.select")
        if condition.dtype != bool:
            raise ValueError(f"invalid entry {number} in condlist: should be boolean ndarray")
    filler = np.empty((), np.result_type(*choicelist))  # The default does not widen the result.
    np.copyto(filler, default)
    return np.select(list(condlist), list(choicelist), filler)


@routine
def piecewise(x: Shaped, condlist: Any, funclist: Any) -> Any:
    if any(map(callable, funclist)):
        raise NotImplementedError("Callable functions are not supported currently")
    conditions = [condlist] if type(condlist) in dtypes.SCALAR_TYPES else condlist
    count = len(conditions)
    if len(funclist) not in (count, count + 1):
        raise ValueError(
            f"with {count} condition(s), either {count} or {count + 1} functions are expected"
        )
    made = np.full(x.shape, funclist[-1] if len(funclist) > count else 0, x.dtype)
    for condition, value in zip(conditions, funclist, strict=False):
        np.copyto(made, value, "unsafe", condition)
    return made
