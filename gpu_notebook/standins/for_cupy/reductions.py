"""The reductions and scans of `cupy.ndarray`. None takes `where` or `initial`, as in CuPy."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy.array import extends, hold, ndarray
from gpu_notebook.standins.for_cupy.dtypes import is_half
from gpu_notebook.standins.for_cupy.wrapping import method
from gpu_notebook.standins.runtime.memory import here, other_devices

_INDEX = np.dtype(np.intp)
_FEW = range(1, 10_000)  # Elements that NumPy searches in less time than `method` takes.
_MAX_RUN = 4096  # Of single-precision numbers that are added one after another.


def into(out: NDArray[Any] | None, result: Any) -> Any:
    """CuPy casts a result to any dtype of `out`, but does not broadcast it."""
    if out is None:
        return result
    if out.shape != np.shape(result):
        raise ValueError(f"Out shape is mismatched: it is {out.shape}, not {np.shape(result)}")
    np.copyto(out, result, "unsafe")
    return out


def _axes(axis: Any) -> Any:
    return tuple(axis) if isinstance(axis, list | range) else axis


def _count(array: NDArray[Any], axis: Any) -> int:
    """Of the elements that go into each result."""
    if axis is None:
        return array.size
    return math.prod(array.shape[each] for each in normalize_axis_tuple(axis, array.ndim))


def nans(array: Any, axis: Any, keepdims: Any) -> Any:
    """The mean of too few elements, for which NumPy would warn."""
    return array.sum(_axes(axis), keepdims=bool(keepdims)) * np.nan


def _is_long_sum(array: NDArray[Any], axis: Any) -> bool:
    """Whether NumPy would lose digits that a GPU keeps: it adds in pairs only along rows."""
    if array.size <= _MAX_RUN or axis is None or array.ndim < 2 or array.dtype.char not in "fF":
        return False
    axes = normalize_axis_tuple(axis, array.ndim)
    outer = [each for each in axes if array.strides[each] != array.itemsize]
    return _count(array, outer) > _MAX_RUN


def summed(array: NDArray[Any], axis: Any) -> Any:
    """With `keepdims`. A long sum is a tree, as on a GPU."""
    if not _is_long_sum(array, axis):
        return np.add.reduce(array, axis, keepdims=True)
    longest = max(normalize_axis_tuple(axis, array.ndim), key=array.shape.__getitem__)
    before, half = (slice(None),) * longest, array.shape[longest] // 2
    first, second = array[(*before, slice(half))], array[(*before, slice(half, None))]
    return summed(first, axis) + summed(second, axis)


def _kept(result: Any, axis: Any, keepdims: Any) -> Any:
    return result if keepdims else result.squeeze(axis)


def _long_variance(array: NDArray[Any], axis: Any, ddof: Any) -> Any:
    count = _count(array, axis)
    errors = array - summed(array, axis) / count
    errors = np.abs(errors) if errors.dtype.kind == "c" else errors
    return summed(np.square(errors, out=errors), axis) / float(count - ddof)


def _total(operation: Any) -> Callable[..., Any]:
    def reduce(
        self: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Any:
        if is_half(wanted := self.dtype if dtype is None else dtype):
            wide = operation.reduce(self, _axes(axis), np.float32, None, bool(keepdims))
            return into(out, wide.astype(wanted))
        if _is_long_sum(self, axis) and operation is np.add and wanted == self.dtype:
            return into(out, _kept(summed(self, _axes(axis)), _axes(axis), keepdims))
        return into(out, operation.reduce(self, _axes(axis), dtype, None, bool(keepdims)))

    return reduce


def _extreme(operation: Any, dtype: type | None = None) -> Callable[..., Any]:
    def reduce(self: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        return into(out, operation.reduce(self, _axes(axis), dtype, None, bool(keepdims)))

    return reduce


def _place(find: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(
        self: Any, axis: Any = None, out: Any = None, dtype: Any = None, keepdims: Any = False
    ) -> Any:
        if isinstance(axis, tuple | list):  # The place is counted through all of those axes.
            axes = sorted(normalize_axis_tuple(axis, self.ndim))
            kept = [length for number, length in enumerate(self.shape) if number not in axes]
            moved = np.moveaxis(self, axes, range(-len(axes), 0))
            places = find(moved.reshape(*kept, math.prod(moved.shape[len(kept) :])), -1)
            places = np.expand_dims(places, axes) if keepdims else places
        else:
            places = find(self, axis, keepdims=bool(keepdims))
        return into(out, places if dtype is None else places.astype(dtype))

    in_general = method(name=find.__name__)(reduce)

    @functools.wraps(in_general)
    def call(self: ndarray, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs or self._array.size not in _FEW or other_devices:
            return in_general(self, *args, **kwargs)
        return hold(find(self._array, None, here.context.copy().run(np.empty, (), _INDEX)))

    return call


def _spread(measure: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(
        self: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: Any = False,
    ) -> Any:
        array = self.astype(np.float32) if is_half(self.dtype) else self
        if _count(array, axis) <= ddof:
            result = nans(array, axis, keepdims).real
        elif _is_long_sum(array, axis := _axes(axis)):
            result = _kept(_long_variance(array, axis, ddof), axis, keepdims)
            result = np.sqrt(result) if measure is np.std else result
        else:
            result = measure(array, axis, ddof=ddof, keepdims=bool(keepdims))
        if dtype is not None:
            result = result.astype(dtype if dtype.kind == "f" else np.float64)
        elif array is not self:
            result = result.astype(self.dtype)
        return into(out, result)

    return reduce


def _scan(scan: Callable[..., Any]) -> Callable[..., Any]:
    def accumulate(self: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        if out is None:
            return scan(self, axis, dtype)
        return into(out, scan(self, axis, out.dtype).reshape(out.shape))

    return accumulate


@extends(ndarray)
class _Reductions:
    sum = method(name="sum")(_total(np.add))
    prod = method(name="prod")(_total(np.multiply))
    max = method(name="max")(_extreme(np.maximum))
    min = method(name="min")(_extreme(np.minimum))
    all = method(name="all")(_extreme(np.logical_and, bool))
    any = method(name="any")(_extreme(np.logical_or, bool))
    argmax = _place(np.ndarray.argmax)
    argmin = _place(np.ndarray.argmin)
    var = method(name="var")(_spread(np.var))
    std = method(name="std")(_spread(np.std))
    cumsum = method(name="cumsum")(_scan(np.ndarray.cumsum))
    cumprod = method(name="cumprod")(_scan(np.ndarray.cumprod))

    @method()
    def mean(
        self: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Any:
        """The arithmetic mean."""
        if not self.size:
            return into(out, np.asarray(nans(self, axis, keepdims), dtype))
        if dtype is None and is_half(self.dtype):
            wide = np.mean(self, _axes(axis), np.float32, keepdims=bool(keepdims))
            return into(out, wide.astype(self.dtype))
        if _is_long_sum(self, axis := _axes(axis)) and (dtype is None or dtype == self.dtype):
            return into(out, _kept(summed(self, axis), axis, keepdims) / _count(self, axis))
        return into(out, np.mean(self, axis, dtype, keepdims=bool(keepdims)))

    @method()
    def ptp(self: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        """The maximum less the minimum."""
        return into(out, np.ptp(self, _axes(axis), keepdims=bool(keepdims)))

    @method()
    def trace(
        self: Any,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: Any = None,
        out: Any = None,
    ) -> Any:
        """The sum of a diagonal."""
        return into(out, self.trace(offset, axis1, axis2, dtype))

    @method(host="indices", name="reduceat")
    def _add_reduceat(self: Any, indices: Any, axis: Any, dtype: Any, out: Any) -> Any:
        return into(out, np.add.reduceat(self, indices, axis, dtype))
