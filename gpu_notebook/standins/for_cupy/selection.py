"""The methods of `cupy.ndarray` that pick, sort, clip and round its elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy.array import extends, ndarray, wrap
from gpu_notebook.standins.for_cupy.errors import guarded
from gpu_notebook.standins.for_cupy.reductions import into
from gpu_notebook.standins.for_cupy.ufunc import ufunc
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME
from gpu_notebook.standins.for_cupy.wrapping import method
from gpu_notebook.standins.runtime import memory
from gpu_notebook.support.tracebacks import warn_user

_clip = ufunc("clip", [f"{code * 3}->{code}" for code in "?bBhHiIlLqQefd"], np.clip)
_NUMBERS = (int, float)
_REPAIRED = range(2000, 2**31)  # Sizes for which `_stable_order` pays, and cannot overflow.
_MIN_ROW = 64  # Likewise.


def _take(array: NDArray[Any], indices: Any, axis: Any, out: NDArray[Any] | None) -> Any:
    if out is not None and out.dtype != array.dtype:
        raise TypeError("Output dtype mismatch")
    indices = np.asarray(indices, np.intp)
    try:
        return into(out, array.take(indices, axis))
    except IndexError:  # NumPy's own wrapping takes a step for each time around.
        length = array.size if axis is None or not array.ndim else np.size(array, axis)
        return into(out, array.take(indices % length, axis))


def _check_sortable(array: NDArray[Any]) -> None:
    if not array.ndim:
        raise np.exceptions.AxisError("Sorting arrays with the rank of zero is not supported")
    if not array.flags.c_contiguous:
        raise NotImplementedError("Sorting non-contiguous array is not supported.")


def _check_kind(kind: Any) -> None:
    if kind not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")


def _reversed_keys(array: NDArray[Any]) -> Any:
    """Values that sort in the opposite order, with NaN still last."""
    return -array if array.dtype.kind in "fc" else ~array


def _stable_order(keys: NDArray[Any], axis: Any) -> Any:
    """NumPy's stable sort of wide keys takes longer than its quick one and a repair of the ties."""
    is_wide = keys.dtype.kind in "iuf" and keys.itemsize >= 4 and keys.size in _REPAIRED
    if not (is_wide and axis in (-1, keys.ndim - 1) and keys.shape[-1] >= _MIN_ROW):
        return keys.argsort(axis, "stable")
    order = keys.argsort()
    ranked = keys[order] if keys.ndim == 1 else np.sort(keys)
    earlier, later = ranked[..., :-1], ranked[..., 1:]
    rises = (later != earlier) & (earlier == earlier)  # All NaN are tied.
    if rises.all():
        return order
    offsets = rises.cumsum(-1) * keys.shape[-1]  # They keep the runs of equal keys apart.
    order[..., 1:] += offsets
    order.sort()
    order[..., 1:] -= offsets
    return order


def _scatter(name: str) -> Callable[..., None]:
    @guarded
    def scatter(self: Any, slices: Any, value: Any) -> None:
        text = f"This method is deprecated. Please use `cupy.{name}.at` instead."
        warn_user(text, DeprecationWarning)
        BY_NAME[name].at(self, slices, value)

    return scatter


@extends(ndarray)
class _Selection:
    scatter_add, scatter_max, scatter_min = map(_scatter, ["add", "maximum", "minimum"])

    @method(host="indices")
    def take(self: Any, indices: Any, axis: Any = None, out: Any = None) -> Any:
        """The elements at some places along an axis. Places wrap around."""
        return _take(self, indices, axis, out)

    @method(host="indices values")
    def put(self: Any, indices: Any, values: Any, mode: str = "wrap") -> None:
        """Set the elements at some places in C order."""
        self.put(np.asarray(indices, np.intp), np.asarray(values, self.dtype), mode)

    @method()
    def repeat(self: Any, repeats: Any, axis: Any = None) -> Any:
        """Each element some number of times."""
        if isinstance(repeats, float):
            raise ValueError(f"'repeats' should be int or sequence: {repeats}")
        if type(repeats) is int:
            return self.repeat(repeats, axis)
        if np.ndim(repeats) > 1:
            raise ValueError("object too deep for desired array")
        if np.ndim(repeats) and len(repeats) != 1:
            length = (
                self.size if axis is None else self.shape[normalize_axis_index(axis, self.ndim)]
            )
            if len(repeats) != length:
                raise ValueError(
                    f"'repeats' and the axis must be the same length: {len(repeats)} != {length}"
                )
        return self.repeat(repeats, axis)

    @method(arrays="choices")
    def choose(self: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
        """From the rows of `choices`, the one that each element names."""
        return into(out, self.choose(choices, mode=mode))

    @method(host="condition")
    def compress(self: Any, condition: Any, axis: Any = None, out: Any = None) -> Any:
        """The slices along an axis where `condition` is true."""
        if np.ndim(condition) != 1:
            raise ValueError("condition must be a 1-d array")
        return _take(self, np.flatnonzero(condition), axis, out)

    @method(order="K")
    def nonzero(self: Any) -> Any:
        """The indices of the elements that are not zero, as an array for each axis."""
        return self.nonzero()

    @method()
    def sort(self: Any, axis: int = -1, kind: Any = None, *, descending: bool = False) -> None:
        """Sort it in place."""
        _check_kind(kind)
        _check_sortable(self)
        if descending:
            self[...] = _reversed_keys(np.sort(_reversed_keys(self), axis))
        else:
            self.sort(axis)

    @method()
    def argsort(self: Any, axis: Any = -1, kind: Any = None, *, descending: bool = False) -> Any:
        """The indices that sort it. Equal elements keep their order, as on a GPU."""
        _check_kind(kind)
        return _stable_order(_reversed_keys(self) if descending else self, axis)

    @method(host="kth")
    def partition(self: Any, kth: Any, axis: int = -1) -> None:
        """Put the `kth` smallest element in its sorted place, with the smaller ones before it."""
        _check_sortable(self)
        self.partition(kth, axis)

    @method(host="kth")
    def argpartition(self: Any, kth: Any, axis: Any = -1) -> Any:
        """The indices that partition it."""
        return self.argpartition(kth, axis)

    @method(operands="v", arrays="sorter")
    def searchsorted(self: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
        """Where each of `v` would go in this sorted array."""
        return self.searchsorted(v, side, sorter)

    @guarded
    def clip(self: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """The elements, kept within two bounds."""
        is_plain = type(self) is ndarray and not memory.other_devices
        are_numbers = type(min) in _NUMBERS and type(max) in _NUMBERS and out is None
        if are_numbers and self.dtype.kind == "f" and is_plain:
            return wrap(memory.run(self._array.clip, min, max), order="C")
        if min is None and max is None:
            return _clip(self, self, self, out=out)
        if min is None or max is None:
            name, bound = ("minimum", max) if min is None else ("maximum", min)
            return BY_NAME[name](self, bound, out=out)
        return _clip(self, min, max, out=out)

    @method()
    def round(self: Any, decimals: int = 0, out: Any = None) -> Any:
        """The elements, rounded to some decimal places."""
        result = self.round(decimals)
        return into(out, result.copy() if result is self else result)
