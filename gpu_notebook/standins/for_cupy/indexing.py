"""Indexing, by NumPy's rules but for CuPy's differences.

An index array may be on the host, and its elements wrap around. A result is never a scalar. What
is assigned to a slice is a scalar or on the device, though with an index array it may be anything.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from types import EllipsisType, NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy.array import (
    adopted,
    check_device,
    extends,
    hold,
    ndarray,
    new,
    view,
    wrap,
)
from gpu_notebook.standins.for_cupy.conversion import asarray
from gpu_notebook.standins.for_cupy.errors import guarded, tidy
from gpu_notebook.standins.for_cupy.ufunc import ufunc
from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.memory import here, other_devices
from gpu_notebook.support.tracebacks import warn_user

_BASIC = frozenset([int, slice, NoneType, EllipsisType])
_ALL = slice(None)
_NumPyArray = np.ndarray
_WORDS = "int32 int64 uint32 uint64"
# The dtypes for which a GPU has the atomic operation.
_ATOMICS = {
    "add": f"{_WORDS} float16 float32 float64",
    "subtract": "int32 uint32",
    **dict.fromkeys(["maximum", "minimum"], f"{_WORDS} float32 float64"),
    **dict.fromkeys(["bitwise_and", "bitwise_or", "bitwise_xor"], _WORDS),
}


@extends(ndarray)
class _Indexing:
    def __getitem__(self: Any, key: Any) -> Any:
        kind = type(key)
        try:
            if kind is int:
                result = self._array[key, ...]
            elif kind is ndarray and not other_devices:
                return hold(here.context.copy().run(_gathered, self._array, (key._array,)))
            elif kind is tuple and len(key) == 2 and type(key[0]) is type(key[1]) is int:
                result = self._array[key[0], key[1], ...]
            elif kind is slice or (kind is tuple and _BASIC.issuperset(map(type, key))):
                try:
                    result = self._array[key]
                except TypeError:  # A slice's bound may be a 0-d array.
                    return _get(self, key)
                if type(result) is not _NumPyArray:
                    result = self._array[(*key, ...)]
            else:
                return _get(self, key)
        except Exception as error:
            tidy(error)
            raise
        if type(self) is not ndarray:
            return view(self, result)
        made = new(ndarray)
        made._array, made._base = result, self if self._base is None else self._base
        return made

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        try:
            if other_devices:
                check_device(self)
            if type(key) is int and (type(value) is float or type(value) is int):
                self._array[key] = value
            else:
                here.context.copy().run(_set, self._array, key, value)
        except Exception as error:
            tidy(error)
            raise

    @guarded
    def __iter__(self: Any) -> Iterator[Any]:
        if not self.ndim:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(len(self)))

    @guarded
    def fill(self: Any, value: Any) -> None:
        """Set every element to a scalar."""
        if (source := adopted(value)) is not None and source.ndim:
            raise ValueError("non-scalar cupy.ndarray cannot be used for fill")
        self[...] = value

    def _scatter_op(self: Any, key: Any, value: Any, operation: ufunc) -> None:
        name = operation._short_name
        if name not in _ATOMICS:
            raise operation._unsupported("at")
        index, arrays = _prepared(key)
        if not arrays:
            operation(target := self[key], value, target)
            return
        is_mask = len(arrays) == 1 and arrays[0].dtype == bool
        if not is_mask and self.dtype.name not in _ATOMICS[name].split():
            names = _ATOMICS[name].replace(" ", ", ")
            raise TypeError(f"cupy.{name}.at only supports {names} as data type")
        values = asarray(value, self.dtype)._array
        memory.run(operation._function.at, self._array, _wrapped(self._array, index), values)  # type: ignore[attr-defined]


def _get(source: ndarray, key: Any) -> ndarray:
    array = source._array
    if array.dtype.names and _names_fields(key):
        return view(source, _field(array, key))
    index, arrays = _prepared(key)
    if not arrays:
        return view(source, array[_as_view(index)])
    check_device(source)
    is_take = len(arrays) == 1 and arrays[0].dtype.kind == "i" and array.flags.c_contiguous
    is_take = is_take and 1 < len(index) <= array.ndim
    if is_take and index[-1] is arrays[0] and all(item == _ALL for item in index[:-1]):
        with suppress(IndexError):  # It writes in C order at once, which indexing would not.
            return wrap(memory.run(array.take, index[-1], len(index) - 1))
    return hold(here.context.copy().run(_gathered, array, index))


def _gathered(array: NDArray[Any], index: tuple[Any, ...]) -> NDArray[Any]:
    try:
        return np.asarray(array[index], None, "C")
    except IndexError:
        pass  # Or a second error would show this one, with our frames.
    return np.asarray(array[_wrapped(array, index)], None, "C")


def _set(array: NDArray[Any], key: Any, value: Any) -> None:
    if array.dtype.names and _names_fields(key):
        array, key = _field(array, key), ...
    index, arrays = ((key._array,), [key._array]) if type(key) is ndarray else _prepared(key)
    if type(value) is ndarray:
        value = value._array
    elif type(value) is float or type(value) is int:
        pass
    elif (source := adopted(value)) is not None:
        value = source._array
    elif arrays:
        value = asarray(value, array.dtype)._array
    elif (value := np.asarray(value, array.dtype)).ndim:
        raise ValueError(
            "non-scalar numpy.ndarray cannot be used for fill: these values are on the host. "
            "Move them with `cupy.asarray`."
        )
    if not arrays:
        target = array[_as_view(index)]
        if type(value) is _NumPyArray and np.may_share_memory(target, value):
            check_overlap(target, value)
        target[...] = value
        return
    while type(value) is _NumPyArray and value.ndim and len(value) == 1:
        value = value[0, ...]
    try:
        array[index] = value
        return
    except IndexError:
        pass  # NumPy checks every index before it writes.
    array[_wrapped(array, index)] = value


def check_overlap(target: NDArray[Any], source: NDArray[Any]) -> None:
    """CuPy copies between contiguous arrays with cudaMemcpy, which allows them no overlap."""
    is_alike = (target.shape, target.dtype) == (source.shape, source.dtype)
    if not (is_alike and target.flags.c_contiguous and source.flags.c_contiguous):
        return
    if 0 < abs(memory.address_of(target) - memory.address_of(source)) < target.nbytes:
        warn_user(
            "The source of this copy overlaps its target, so on a GPU the result is undefined. "
            "Copy the source first, as in `x[1:] = x[:-1].copy()`.",
            RuntimeWarning,
        )


def _names_fields(key: Any) -> bool:
    return isinstance(key, str) or (isinstance(key, list) and all(type(x) is str for x in key))


def _field(array: NDArray[Any], key: Any) -> NDArray[Any]:
    field: NDArray[Any] = array[key]
    if field.ndim != array.ndim:
        raise ValueError("CuPy does not yet support accessing nested subarrays")
    if not field.flags.aligned:
        raise ValueError(
            f"The result array with dtype {field.dtype} is not sufficiently aligned for GPU use. "
            "Make the record's dtype with `align=True`."
        )
    return field


def _as_view(index: tuple[Any, ...]) -> tuple[Any, ...]:
    return index if ... in index else (*index, ...)


def _prepared(key: Any) -> tuple[tuple[Any, ...], list[NDArray[Any]]]:
    """An index for NumPy, and the arrays in it."""
    index: list[Any] = []
    arrays: list[Any] = []
    item: Any
    for item in key if isinstance(key, tuple) else (key,):
        if type(item) is slice:
            if not _BASIC.issuperset((type(item.start), type(item.stop), type(item.step))):
                item = slice(*map(_bound, (item.start, item.stop, item.step)))
        elif type(item) in _BASIC:
            pass
        elif isinstance(item, ndarray):
            arrays.append(item := item._array)
        elif np.isscalar(item) and not isinstance(item, bool | np.bool_):
            item = int(item)  # type: ignore[arg-type]
        else:
            arrays.append(item := _index_array(item))
        index.append(item)
    return tuple(index), arrays


def _bound(value: Any) -> int | None:
    try:
        return None if value is None else int(value)
    except TypeError:
        raise TypeError(f"slice indices must be integers or None, not {value!r}") from None


def _index_array(item: Any) -> NDArray[Any]:
    try:
        array = asarray(item)._array
    except ValueError:
        if np.asarray(item) is item:  # A ragged list raises its own error here.
            raise IndexError("arrays used as indices must be of integer or boolean type") from None
        raise IndexError(
            "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or "
            "boolean arrays are valid indices"
        ) from None
    return array.astype(np.intp) if isinstance(item, list | tuple) and not array.size else array


def _wrapped(array: NDArray[Any], index: tuple[Any, ...]) -> tuple[Any, ...]:
    """With the elements of its integer arrays taken modulo the lengths of their axes."""
    widths = [_width(item) for item in index]
    if sum(widths) > array.ndim or sum(item is ... for item in index) > 1:
        return index
    axis, items = 0, []
    for item, width in zip(index, widths, strict=True):
        if type(item) is _NumPyArray and item.dtype.kind in "iu" and array.shape[axis]:
            item = np.asarray(item.astype(np.intp, copy=False) % array.shape[axis])
        axis += array.ndim - sum(widths) if item is ... else width
        items.append(item)
    return tuple(items)


def _width(item: Any) -> int:
    """The number of axes that it indexes."""
    if item is None or item is ...:
        return 0
    return item.ndim if type(item) is _NumPyArray and item.dtype == bool else 1
