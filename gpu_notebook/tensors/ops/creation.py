"""The functions that make tensors."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.backends.arrays import HostArray
from gpu_notebook.backends.selection import resolve
from gpu_notebook.graph.primitives import DTYPES, FLOAT32, FLOAT64, INT64
from gpu_notebook.tensors import autograd, dispatch
from gpu_notebook.tensors.arrays import source_of, stored
from gpu_notebook.tensors.conversion import from_python, storage_dtype
from gpu_notebook.tensors.ops.operands import (
    converted,
    has_gradient,
    lengths_of,
    no_gradient_through,
)
from gpu_notebook.tensors.ops.primitive import apply, spread
from gpu_notebook.tensors.promotion import common_dtype, computable
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import Tensor, operation, over

Shape = SupportsIndex | Sequence[SupportsIndex]
_MAX_AXES = 64  # As in NumPy.


@operation
def tensor(
    data: Any,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """A copy of `data` on a device: the current one, unless one is named or `data` is a tensor.

    Python floats give float32, and arrays keep their dtype. It is made at once, even in a tape.
    """
    wanted = None if dtype is None else storage_dtype(dtype)
    made = leaf(over(stored(data, wanted, _device_of(data, device))), requires_grad, name)
    is_float = made.dtype.kind not in "biu"
    if is_float and not requires_grad and state.tracks_gradients and has_gradient(data):
        autograd.block("tensor", made, no_gradient_through("`gn.tensor`"))
    return made


def to(x: Tensor, device: str) -> Tensor:
    if resolve(device) is x._storage.device:
        return x
    moved = tensor(x.detach(), device=device, name=x.name)
    return autograd.track("to", moved, (x, to, x.device))


def leaf(made: Tensor, requires_grad: bool, name: str | None) -> Tensor:
    if made._base is not None:  # Of a temporary.
        with changed(recording=None if requires_grad else state.recording):
            made = over(dispatch.as_storage(made._storage))
    made.requires_grad, made.name = requires_grad, name
    made._is_recorded &= not requires_grad  # A variable is made once.
    return made


@operation
def empty(
    shape: Shape,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """A tensor whose elements are not set. `dtype` is float32 unless given."""
    storage = _allocated(shape, dtype, device)
    storage.device.mark_unwritten(storage.memory())
    return leaf(over(storage), requires_grad, name)


def _allocated(shape: Shape, dtype: DTypeLike | None, device: str | None) -> Storage:
    lengths = checked_shape(shape)
    wanted = storage_dtype(FLOAT32 if dtype is None else dtype)
    if math.prod(filter(None, lengths)) * wanted.itemsize > sys.maxsize // 2:
        raise MemoryError(f"no device can hold a tensor of shape {lengths}")
    target = resolve(device)
    return Storage(target, lengths, wanted, target.allocate(math.prod(lengths) * wanted.itemsize))


@operation
def full(
    shape: Shape,
    value: Any,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """A tensor filled with a number. A tape that overwrites it fills it again at each step."""
    if not isinstance(value, int | float | np.number | np.bool_):
        raise TypeError(f"full: the value must be a number, not {type(value).__name__}")
    dtype = from_python(value, None).dtype if dtype is None else dtype
    storage, recording = _allocated(shape, dtype, device), state.recording
    made = leaf(over(storage), requires_grad, name)
    if made.dtype.names or (value == 0 and not np.signbit(value)):
        storage.device.zero(storage.memory())
    else:
        with changed(recording=None):
            made.assign(value if made.dtype.kind != "b" else bool(value))
    if recording is not None and not requires_grad and made.dtype in DTYPES:
        number = converted("full", value, made.dtype)
        recording.note_fill(storage, spread(number, made.shape, made)._storage.base)
    return made


@operation
def zeros(
    shape: Shape,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """A tensor of zeros. `dtype` is float32 unless given."""
    return full(shape, 0, FLOAT32 if dtype is None else dtype, device, requires_grad, name)


@operation
def ones(
    shape: Shape,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    requires_grad: bool = False,
    name: str | None = None,
) -> Tensor:
    """A tensor of ones. `dtype` is float32 unless given."""
    return full(shape, 1, FLOAT32 if dtype is None else dtype, device, requires_grad, name)


@operation
def empty_like(
    x: Any, dtype: DTypeLike | None = None, device: str | None = None, **options: Any
) -> Tensor:
    """A tensor with the shape, dtype and device of `gn.tensor(x)`, whose elements are not set."""
    return empty(*_like(x, dtype, device), **options)


@operation
def zeros_like(
    x: Any, dtype: DTypeLike | None = None, device: str | None = None, **options: Any
) -> Tensor:
    """Zeros with the shape, dtype and device of `gn.tensor(x)`."""
    return zeros(*_like(x, dtype, device), **options)


@operation
def ones_like(
    x: Any, dtype: DTypeLike | None = None, device: str | None = None, **options: Any
) -> Tensor:
    """Ones with the shape, dtype and device of `gn.tensor(x)`."""
    return ones(*_like(x, dtype, device), **options)


@operation
def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> Tensor:
    """`start`, `start + step` and so on, short of `stop`: int64, or float32 if any is a float."""
    given = [0, start, step] if stop is None else [start, stop, step]
    given = [x.item() if isinstance(x, np.generic) else x for x in given]
    if not all(isinstance(x, int | float) and math.isfinite(x) for x in given) or step == 0:
        raise ValueError(f"arange needs finite numbers and a step that is not 0, not {given}")
    start, stop, step = given
    is_integer = common_dtype(given).kind != "f"
    span: Any = stop - start
    count = max(0, math.ceil(Fraction(span, int(step)) if is_integer else span / step))
    wanted = (INT64 if is_integer else FLOAT32) if dtype is None else computable("arange", dtype)
    if count and wanted.kind in "iu":
        for end in (start, start + (count - 1) * step):
            converted("arange", end, wanted)
    values = apply("arange", [], count, device=resolve(device))
    if not is_integer:
        values = values.astype(FLOAT32 if FLOAT64.name in values._storage.device.lacks else FLOAT64)
    if (start, step) != (0, 1):
        values = values * step + start
    return values if values.dtype == wanted else values.astype(wanted)


def _like(
    x: Any, dtype: DTypeLike | None, device: str | None
) -> tuple[Shape, DTypeLike, str | None]:
    source = source_of(x) or HostArray(from_python(x, None))
    return source.shape, source.dtype if dtype is None else dtype, _device_of(x, device)


def _device_of(data: object, device: str | None) -> str | None:
    return data.device if device is None and isinstance(data, Tensor) else device


def checked_shape(shape: Any) -> tuple[int, ...]:
    lengths = lengths_of(shape)
    if len(lengths) > _MAX_AXES:
        raise ValueError(f"a tensor has at most {_MAX_AXES} axes, not {len(lengths)}")
    if any(length < 0 for length in lengths):
        raise ValueError(f"a shape cannot be negative: {lengths}")
    return lengths
