"""Users' operands as tensors and numbers of one dtype, on one device."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from gpu_notebook.graph.primitives import FLOAT32, INT64
from gpu_notebook.tensors import autograd
from gpu_notebook.tensors.arrays import source_of, stored
from gpu_notebook.tensors.conversion import from_python
from gpu_notebook.tensors.ops import views
from gpu_notebook.tensors.ops.primitive import Operand, apply
from gpu_notebook.tensors.promotion import COMPUTABLE, FLOATS, NUMBERS, common_dtype, computable
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Elements, Shape
from gpu_notebook.tensors.tensor import Tensor, over


def gathered(name: str, *values: Any) -> list[Any]:
    """Tensors and Python numbers. Arrays and lists are copied to the tensors' device."""
    tensors = [value._storage for value in values if isinstance(value, Tensor)]
    for storage in tensors:
        if storage.dtype not in COMPUTABLE:
            computable(name, storage.dtype)
        if storage.device is not tensors[0].device:
            here, there = tensors[0].device.name, storage.device.name
            raise ValueError(
                f"{name}: one tensor is on {here} and another on {there}. "
                f"Move one with `.to({here!r})`."
            )
    return [
        x if isinstance(x, Tensor) or type(x) in NUMBERS else _imported(name, x, tensors)
        for x in values
    ]


def _imported(name: str, value: Any, beside: list[Elements]) -> Any:
    """On the device of the tensors beside it. Its floats take the widest of their dtypes."""
    if isinstance(value, np.generic) and value.dtype.kind in "biuf":
        return value.item()
    device = beside[0].device.name if beside else None
    floats = max((x.dtype for x in beside if x.dtype.kind == "f"), default=None)
    value = stacked(value)
    if isinstance(value, Tensor):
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
        dtype = floats or (dtype if dtype in COMPUTABLE else FLOAT32)
    elif dtype.kind in "iu" and dtype not in COMPUTABLE:
        dtype = INT64
    return over(stored(value, computable(name, dtype), device))


def stacked(value: Any) -> Any:
    """A list of tensors as one tensor, if a copy through NumPy would lose their gradients."""
    is_tracked = isinstance(value, list | tuple) and state.tracks_gradients and has_gradient(value)
    return views.stack(pieces("stack", value), 0) if is_tracked else value


def pieces(name: str, values: Iterable[Any]) -> list[Tensor]:
    """Tensors of one dtype, to be joined."""
    operands = list(values)
    if not operands:
        raise ValueError(f"{name} needs at least one tensor")
    operands = promoted(name, *operands)
    device = next((x._storage.device for x in operands if isinstance(x, Tensor)), None)
    return [
        x if isinstance(x, Tensor) else apply("broadcast", [x], (), device=device) for x in operands
    ]


def has_gradient(value: Any) -> bool:
    """Whether it is a tensor that requires one, or nested lists that hold such a tensor."""
    if isinstance(value, list | tuple):
        return not set(map(type, value)) <= NUMBERS.keys() and any(map(has_gradient, value))
    return isinstance(value, Tensor) and value._tracks()


def no_gradient_through(what: str) -> str:
    return (
        f"no gradient flows through {what}, which copies only values. Use `x.copy()`, "
        "`x.astype`, `x.to` or `gn.stack` to keep it, or `x.detach()` if you need none."
    )


def as_tensor(name: str, value: Any) -> Tensor:
    if not (isinstance(value, Tensor) and value._storage.dtype in COMPUTABLE):
        (value,) = gathered(name, value)
    if isinstance(value, Tensor):
        return value
    number: Any = from_python(value, None)[()]
    computable(name, number.dtype)
    return apply("broadcast", [number], ())


def as_float(name: str, value: Any) -> Tensor:
    x = as_tensor(name, value)
    return x if x.dtype.kind == "f" else cast(x, FLOAT32)


def promoted(name: str, *values: Any, floats: bool = False) -> list[Operand]:
    if len(values) == 2 and (pair := _alike(name, *values)):
        return pair
    given = gathered(name, *values)
    dtype = common_dtype(given)
    return [converted(name, x, FLOAT32 if floats and dtype.kind != "f" else dtype) for x in given]


def _alike(name: str, a: Any, b: Any) -> list[Operand] | None:
    """A fast path for the usual operands: a float tensor, and a number or another like it."""
    if not isinstance(a, Tensor) or (dtype := a._storage.dtype) not in FLOATS:
        return None
    if type(b) in NUMBERS:
        return [a, converted(name, b, dtype)]
    is_like = isinstance(b, Tensor) and b._storage.dtype == dtype
    return [a, b] if is_like and b._storage.device is a._storage.device else None


def converted(name: str, value: Any, dtype: np.dtype[Any]) -> Operand:
    if isinstance(value, Tensor):
        return value if value._storage.dtype == dtype else cast(value, dtype)
    make: Callable[[Any], np.generic] = dtype.type
    try:
        if math.fabs(value) <= FLOATS.get(dtype, math.inf):
            return make(value)
        with np.errstate(over="ignore"):  # It becomes infinite, with no warning.
            return make(value)
    except (OverflowError, ValueError):
        raise OverflowError(f"{name}: {value} does not fit {dtype}") from None


def cast(x: Tensor, dtype: np.dtype[Any]) -> Tensor:
    """`astype`, which is here because every operation may have to convert its operands."""
    return autograd.track("astype", apply("astype", [x], dtype.name), (x, cast, x.dtype))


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
