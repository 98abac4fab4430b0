"""The functions that make tensors."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.devices.arrays import HostArray
from gpu_notebook.devices.selection import resolve
from gpu_notebook.devices.tracebacks import public
from gpu_notebook.tape.conversion import cast, from_python, storage_dtype
from gpu_notebook.tape.tensor import Tensor, copy_of, source_of, wrap

Shape = SupportsIndex | Sequence[SupportsIndex]
_MOST_AXES = 64  # As in NumPy.


@public
def tensor(
    data: Any, dtype: DTypeLike | None = None, device: str | None = None, *, name: str | None = None
) -> Tensor:
    """A copy of `data` on a device: the current one, unless one is named or `data` is a tensor.

    Python floats give float32, and arrays keep their dtype.
    """
    wanted = None if dtype is None else storage_dtype(dtype)
    source = source_of(data) or HostArray(from_python(data, wanted))
    wanted = storage_dtype(source.dtype) if wanted is None else wanted
    if source.dtype != wanted:
        source = HostArray(cast(source.to_host(), wanted))
    return copy_of(source, resolve(_device_of(data, device)), name)


@public
def empty(
    shape: Shape,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    *,
    name: str | None = None,
) -> Tensor:
    """A tensor whose elements are not set. `dtype` is float32 unless given."""
    lengths = _lengths(shape)
    stored = storage_dtype(np.float32 if dtype is None else dtype)
    if math.prod(filter(None, lengths)) * stored.itemsize > sys.maxsize // 2:
        raise MemoryError(f"no device can hold a tensor of shape {lengths}")
    target = resolve(device)
    buffer = target.allocate(math.prod(lengths) * stored.itemsize)
    return wrap(target, buffer, lengths, stored, name)


@public
def zeros(
    shape: Shape,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    *,
    name: str | None = None,
) -> Tensor:
    """A tensor of zeros. `dtype` is float32 unless given."""
    return _zeroed(empty(shape, dtype, device, name=name))


@public
def empty_like(
    x: Any, dtype: DTypeLike | None = None, device: str | None = None, *, name: str | None = None
) -> Tensor:
    """A tensor with the shape, dtype and device of `gn.tensor(x)`, whose elements are not set."""
    source = source_of(x) or HostArray(from_python(x, None))
    dtype = source.dtype if dtype is None else dtype
    return empty(source.shape, dtype, _device_of(x, device), name=name)


@public
def zeros_like(
    x: Any, dtype: DTypeLike | None = None, device: str | None = None, *, name: str | None = None
) -> Tensor:
    """Zeros with the shape, dtype and device of `gn.tensor(x)`."""
    return _zeroed(empty_like(x, dtype, device, name=name))


def _zeroed(fresh: Tensor) -> Tensor:
    fresh._device.zero(fresh._buffer)
    return fresh


def _device_of(data: object, device: str | None) -> str | None:
    return data.device if device is None and isinstance(data, Tensor) else device


def _lengths(shape: Any) -> tuple[int, ...]:
    try:
        lengths = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    except TypeError:
        raise TypeError(f"a shape is an int or a tuple of ints, not {shape!r}") from None
    if len(lengths) > _MOST_AXES:
        raise ValueError(f"a tensor has at most {_MOST_AXES} axes, not {len(lengths)}")
    if any(length < 0 for length in lengths):
        raise ValueError(f"a shape cannot be negative: {lengths}")
    return lengths
