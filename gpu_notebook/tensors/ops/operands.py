"""Users' operands as tensors and numbers of one dtype, on one device."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.backends.interface import Device
from gpu_notebook.backends.selection import resolve
from gpu_notebook.graph.primitives import BOOL, DTYPES, FLOAT32, FLOAT64, INT8, INT32, INT64, UINT8
from gpu_notebook.tensors import dispatch, ops
from gpu_notebook.tensors.arrays import source_of
from gpu_notebook.tensors.conversion import from_python
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Elements, Shape
from gpu_notebook.tensors.tensor import Tensor, over

Operand = Tensor | np.generic

_RANKS = {dtype: rank for rank, dtype in enumerate(DTYPES)}
_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2}
_NUMBERS = {bool: BOOL, int: INT64, float: FLOAT32}
_FLOATS = {FLOAT32, FLOAT64}
_LISTED = ", ".join(dtype.name for dtype in DTYPES)


def apply(
    op: str, operands: Sequence[Operand], *attributes: Any, device: Device | None = None
) -> Tensor:
    """A primitive, with no history."""
    storages = [x._storage if isinstance(x, Tensor) else x for x in operands]
    for x in storages if device is None else ():
        if isinstance(x, Elements):
            device = x.device
            break
    return over(dispatch.apply(op, storages, attributes, device or resolve()))


def spread(number: Operand, shape: Shape, beside: Tensor) -> Tensor:
    """A number at every position of a shape, on another tensor's device. A tape stores nothing."""
    return apply("broadcast", [number], shape, device=beside._storage.device)


def computable(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    try:
        found = np.dtype(dtype)
    except (TypeError, ValueError):
        raise TypeError(f"{name}: {dtype!r} is not a NumPy dtype") from None
    if found not in _RANKS:
        raise TypeError(
            f"{name}: operations take {_LISTED}, not {found}. Convert with `gn.tensor(x, dtype)`."
        )
    return found


def gathered(name: str, *values: Any) -> list[Any]:
    """Tensors and Python numbers. Arrays and lists are copied to the tensors' device."""
    tensors = [value._storage for value in values if isinstance(value, Tensor)]
    for storage in tensors:
        if storage.dtype not in _RANKS:
            computable(name, storage.dtype)
        if storage.device is not tensors[0].device:
            here, there = tensors[0].device.name, storage.device.name
            raise ValueError(
                f"{name}: one tensor is on {here} and another on {there}. "
                f"Move one with `.to({here!r})`."
            )
    floats = [storage.dtype for storage in tensors if storage.dtype.kind == "f"]
    return [
        value
        if isinstance(value, Tensor) or type(value) in _NUMBERS
        else _imported(
            name, value, tensors[0].device.name if tensors else None, max(floats, default=None)
        )
        for value in values
    ]


def _imported(name: str, value: Any, device: str | None, floats: np.dtype[Any] | None) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return value.item()
    if isinstance(value := stacked(value), Tensor):
        if device not in (None, value.device):
            raise ValueError(f"{name}: one tensor is on {device} and another on {value.device}")
        return value if floats is None else converted(name, value, floats)
    try:
        source = source_of(value)
    except TypeError as error:  # It says what to do, such as to detach a tensor of PyTorch's.
        raise TypeError(f"{name}: {error}") from None
    if state.recording is not None:
        state.recording.assumptions.note_operand(name, value)
    if source is None:
        try:
            value = from_python(value, floats)
        except TypeError:
            raise TypeError(
                f"{name} takes tensors, arrays and numbers, not {type(value).__name__}"
            ) from None
    dtype = (source or value).dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = floats or (dtype if dtype in _RANKS else FLOAT32)
    elif dtype.kind in "iu" and dtype not in _RANKS:
        dtype = INT64
    return ops.tensor(value, computable(name, dtype), device)


def stacked(value: Any) -> Any:
    """A list of tensors as one tensor, if a copy through NumPy would lose their gradients."""
    is_tracked = isinstance(value, list | tuple) and state.tracks_gradients and has_gradient(value)
    return ops.stack(value) if is_tracked else value


def has_gradient(value: Any) -> bool:
    """Whether it is a tensor that requires one, or nested lists that hold such a tensor."""
    if isinstance(value, list | tuple):
        return not set(map(type, value)) <= _NUMBERS.keys() and any(map(has_gradient, value))
    return isinstance(value, Tensor) and value._tracks()


def no_gradient_through(what: str) -> str:
    return (
        f"no gradient flows through {what}, which copies only values. Use `x.copy()`, "
        "`x.astype`, `x.to` or `gn.stack` to keep it, or `x.detach()` if you need none."
    )


def as_tensor(name: str, value: Any) -> Tensor:
    if not (isinstance(value, Tensor) and value._storage.dtype in _RANKS):
        (value,) = gathered(name, value)
    return value if isinstance(value, Tensor) else ops.full((), value)


def as_float(name: str, value: Any) -> Tensor:
    x = as_tensor(name, value)
    return x if x.dtype.kind == "f" else ops.astype(x, FLOAT32)


def common_dtype(values: Sequence[Any]) -> np.dtype[Any]:
    """As in PyTorch: a number, or a tensor with no axes, counts only if it is of a higher kind."""
    tiers: list[np.dtype[Any] | None] = [None, None, None]
    for value in values:
        tier, dtype = (
            (int(not value.shape), value.dtype)
            if isinstance(value, Tensor)
            else (2, _NUMBERS[type(value)])
        )
        found = tiers[tier]
        if found is None or found == dtype:
            tiers[tier] = dtype
        else:  # PyTorch's answer for uint8 with int8 is int16, which is not among ours.
            tiers[tier] = (
                INT32
                if {found, dtype} == {UINT8, INT8}
                else max(found, dtype, key=_RANKS.__getitem__)
            )
    return max((dtype for dtype in tiers if dtype is not None), key=lambda d: _CATEGORIES[d.kind])


def promoted(name: str, *values: Any, floats: bool = False) -> list[Operand]:
    if len(values) == 2 and (pair := _alike(name, *values)):
        return pair
    given = gathered(name, *values)
    dtype = common_dtype(given)
    return [converted(name, x, FLOAT32 if floats and dtype.kind != "f" else dtype) for x in given]


def _alike(name: str, a: Any, b: Any) -> list[Operand] | None:
    """A short cut for the usual operands: a float tensor, and a number or another like it."""
    if not isinstance(a, Tensor) or (dtype := a._storage.dtype) not in _FLOATS:
        return None
    if type(b) in _NUMBERS:
        return [a, converted(name, b, dtype)]
    is_like = isinstance(b, Tensor) and b._storage.dtype == dtype
    return [a, b] if is_like and b._storage.device is a._storage.device else None


def converted(name: str, value: Any, dtype: np.dtype[Any]) -> Operand:
    if isinstance(value, Tensor):
        return value if value._storage.dtype == dtype else ops.astype(value, dtype)
    try:
        if dtype == FLOAT32 and abs(value) > 3e38:
            with np.errstate(over="ignore"):
                return np.float32(value)
        number: np.generic = dtype.type(value)
    except (OverflowError, ValueError):
        raise OverflowError(f"{name}: {value} does not fit {dtype}") from None
    return number


def integer(name: str, value: Any, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name}: {what} must be an integer, not {value!r}") from None


def lengths_of(shape: Any) -> Shape:
    try:
        return tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    except TypeError:
        raise TypeError(f"a shape is an int or a tuple of ints, not {shape!r}") from None
