"""Routines that reshape, join, split and pad arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from gpu_notebook.standins.for_cupy.array import adopted, ndarray, view, wrap
from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.for_cupy.errors import guarded, not_an_array
from gpu_notebook.standins.for_cupy.routines.declaring import (
    PUBLIC,
    Array,
    Arrays,
    Like,
    Likes,
    direct,
    from_numpy,
    lacks_attributes,
    lifted,
    on_device,
    routine,
)
from gpu_notebook.standins.for_cupy.routines.methods import deprecated
from gpu_notebook.standins.for_cupy.wrapping import unwrap
from gpu_notebook.standins.runtime import memory

from_numpy("""
moveaxis(a: Checked, source, destination)
rollaxis(a: Checked, axis, start=0)
expand_dims(a: Checked, axis)
broadcast_to(array: Checked, shape: Size)
roll(a: Array, shift, axis=None) -> Ordered
rot90(a: Array, k=1, axes=(0, 1))
hstack(tup: Likes, *, dtype=None, casting='same_kind')
vstack(tup: Likes, *, dtype=None, casting='same_kind')
dstack(tup: Likes)
array_split(ary: Checked, indices_or_sections, axis=0)
split(ary: Array, indices_or_sections, axis=0)
hsplit(ary: Array, indices_or_sections)
vsplit(ary: Array, indices_or_sections)
dsplit(ary: Array, indices_or_sections)
tile(A: Like, reps)
resize(a: Like, new_shape: Size)
append(arr: Like, values: Like, axis=None)
""")


@routine
def atleast_1d(*arys: Like) -> Any:
    return _listed(np.atleast_1d(*arys))


@routine
def atleast_2d(*arys: Like) -> Any:
    return _listed(np.atleast_2d(*arys))


@routine
def atleast_3d(*arys: Like) -> Any:
    return _listed(np.atleast_3d(*arys))


def _listed(result: Any) -> Any:
    return list(result) if isinstance(result, tuple) else result


@routine
def concatenate(
    tup: Arrays, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    if axis is not None and len(tup) and not tup[0].ndim:
        raise TypeError("zero-dimensional arrays cannot be concatenated")
    return np.concatenate(tup, axis, out, dtype=dtype, casting=casting)


@routine
def stack(
    tup: Arrays, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    return np.stack(tup, axis, out, dtype=dtype, casting=casting)


@routine
def column_stack(tup: Arrays) -> Any:
    if any(each.ndim not in (1, 2) for each in tup):
        raise ValueError("Only 1 or 2 dimensional arrays can be column stacked")
    return np.column_stack(tup)


@routine
def row_stack(tup: Likes, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    """The deprecated name of `vstack`."""
    deprecated("`row_stack` alias is deprecated. Use `cp.vstack` directly.")
    return np.vstack(tup, dtype=dtype, casting=casting)


class broadcast:
    """`values` has the device arrays at their common `shape`, and other arguments unchanged."""

    __module__ = "cupy"

    def __init__(self, *arrays: Any) -> None:
        self.shape = np.broadcast_shapes(*(a.shape for a in arrays if isinstance(a, ndarray)))
        self.nd, self.size = len(self.shape), math.prod(self.shape)
        self.values = tuple(
            PUBLIC["broadcast_to"](a, self.shape)
            if isinstance(a, ndarray) and a.shape != self.shape
            else a
            for a in arrays
        )


PUBLIC.update(broadcast=broadcast, concat=PUBLIC["concatenate"])


@direct
def broadcast_arrays(*args: Any) -> Any:
    return broadcast(*args).values


@routine
def delete(arr: Any, indices: Any, axis: Any = None) -> Any:
    if not on_device(arr):
        raise ValueError("delete(): arr must be a cupy.ndarray")
    return np.delete(arr, indices, axis)


@routine
def trim_zeros(filt: Array, trim: Any = "fb") -> Any:
    if filt.ndim > 1:
        raise NotImplementedError("Multi-dimensional trim is not supported")
    return np.trim_zeros(filt, trim) if filt.ndim else filt


@direct
def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Any:
    values, widths = _viewed(array, "pad"), np.asarray(pad_width)
    if mode == "median":
        raise ValueError("mode 'median' is not supported")
    if not callable(mode):
        return wrap(memory.run(np.pad, values, widths, mode, **kwargs))

    def on_row(row: Any, *args: Any) -> None:
        copy = wrap(row)
        mode(copy, *args)
        row[...] = copy._array

    return wrap(np.pad(values, widths, on_row, **kwargs))


def _viewed(value: Any, name: str) -> Any:
    """For routines that call the user's function, whose NumPy arrays must stay on the host."""
    if not hasattr(value, "shape"):
        raise lacks_attributes(value, f"cupy.{name}")
    if (found := adopted(value)) is None:
        raise not_an_array(value, f"cupy.{name}")
    return found._array


@direct
def apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **kwargs: Any) -> Any:
    def on_row(row: Any) -> Any:
        return asarray(func1d(view(arr, row), *args, **kwargs))._array

    return wrap(np.apply_along_axis(on_row, axis, _viewed(arr, "apply_along_axis")))


@direct
def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    def on_axis(values: Any, axis: int) -> Any:
        return unwrap(func(wrap(values), axis))

    if not hasattr(a, "ndim"):
        raise lacks_attributes(a, "`a` of cupy.apply_over_axes")
    axes = normalize_axis_tuple(axes, a.ndim, allow_duplicate=True)
    return wrap(np.apply_over_axes(on_axis, asarray(a)._array, axes))


@guarded
def as_strided(x: Any, shape: Any = None, strides: Any = None) -> ndarray:
    """A view of the same memory. One that would reach outside its allocation is refused."""
    _viewed(x, "lib.stride_tricks.as_strided")
    shape, strides = x.shape if shape is None else shape, x.strides if strides is None else strides
    return ndarray(tuple(shape), x.dtype, x.data, tuple(strides))


def _sliding_window_view(
    x: Like, window_shape: Any, axis: Any = None, *, subok: bool = False, writeable: bool = False
) -> Any:
    if writeable or subok:
        raise NotImplementedError("Writeable views and `subok` are not supported.")
    return np.lib.stride_tricks.sliding_window_view(x, window_shape, axis)


as_strided.__module__ = "cupy.lib.stride_tricks"
sliding_window_view = lifted(_sliding_window_view, "cupy.lib.stride_tricks")
