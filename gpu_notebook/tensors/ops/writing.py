"""Operations that overwrite a tensor."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gpu_notebook.backends.structured import is_bfloat16
from gpu_notebook.errors import TapeError
from gpu_notebook.graph.primitives import DTYPES
from gpu_notebook.tensors import dispatch
from gpu_notebook.tensors.arrays import TensorArray, source_of
from gpu_notebook.tensors.conversion import cast, from_python
from gpu_notebook.tensors.ops import creation, elementwise
from gpu_notebook.tensors.ops.elements import keep_old_values
from gpu_notebook.tensors.ops.operands import gathered, has_gradient
from gpu_notebook.tensors.ops.primitive import apply, spread
from gpu_notebook.tensors.ops.views import DETACHED, rewrite
from gpu_notebook.tensors.promotion import computable
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor, operation


def assign(x: Tensor, data: Any) -> None:
    dispatch.check_writable(x._storage)
    misordered, dtype = x._storage.base.misordered, getattr(data, "dtype", None)
    if misordered and isinstance(dtype, np.dtype) and (problem := misordered(dtype)):
        raise TypeError(f"cannot assign this data to {x._storage.base.described()}. {problem}")
    if state.recording is None:
        _assign_now(x, data)
    else:
        dispatch.overwrite(x._storage, _recorded_source(x, data)._storage)
    if x._root()._origin is not None:  # Its history is that of other values.
        rewrite(x, None)


def assign_all(name: str, writes: Mapping[str, tuple[Tensor, Any]]) -> None:
    """Assign each labelled pair, once all are known to fit."""
    staged = []
    for label, (x, data) in writes.items():
        data = data.detach() if hasattr(data, "detach") else data  # PyTorch's, with a history.
        if (shape := tuple(np.shape(data))) != x.shape:
            raise ValueError(f"{name}: `{label}` has the shape {shape}, but {x.shape} is needed")
        staged.append((x, creation.tensor(data, x.dtype, x.device)))
    for x, data in staged:
        assign(x, data)


def _assign_now(x: Tensor, data: Any) -> None:
    target, device = x._storage, x._storage.device
    source = source_of(data)
    is_alike = source is not None and (source.shape, source.dtype) == (x.shape, x.dtype)
    if is_alike and isinstance(data, Tensor) and data._storage.device is device:
        dispatch.overwrite(target, data._storage)
        return
    if not target.layout.is_contiguous:
        staged = creation.empty_like(x)
        _assign_now(staged, data)
        dispatch.overwrite(target, staged._storage)
        return
    buffer = target.span()
    if source is not None and is_alike and not source.overlaps(TensorArray(x)):
        dispatch.note_write(target)
        source.copy_to(device, buffer)
        return
    array = _fitted(x, from_python(data, x.dtype) if source is None else source.to_host().copy())
    dispatch.note_write(target)
    if array.shape or device.uses_numpy or x.dtype not in DTYPES:
        device.upload(buffer, np.broadcast_to(array, x.shape))
    elif any(array.tobytes()):
        device.copy(buffer, spread(array[()], x.shape, x)._storage.span())
    else:
        device.zero(buffer)


def _recorded_source(x: Tensor, data: Any) -> Tensor:
    computable("assign", x.dtype)
    if isinstance(data, Tensor):
        gathered("assign", x, data)
        _check_fit(x, data)
        source = data.detach() if data.dtype == x.dtype else data.detach().astype(x.dtype)
        return source if source.shape == x.shape else apply("broadcast", [source], x.shape)
    if not isinstance(data, int | float | np.generic):
        raise TapeError(
            f"cannot assign host data to {x._storage.described()} while a tape records: the Python "
            "runs only once, so every step would get the same data. Call `assign` between runs."
        )
    return spread(_fitted(x, from_python(data, x.dtype))[()], x.shape, x)


def _fitted(x: Tensor, array: np.ndarray[Any, Any]) -> Any:
    _check_fit(x, array)
    return cast(array, x.dtype)


def _check_fit(x: Tensor, data: Any) -> None:
    source, target = data.dtype, x.dtype
    is_fraction = source.kind == "f" or is_bfloat16(source)
    is_lossy = source.kind != "b" if target.kind == "b" else target.kind in "iu" and is_fraction
    if data.size and is_lossy:
        raise TypeError(
            f"assigning {source} data to a tensor of {target} would lose information; "
            f"convert it first with `.astype(np.{target})`"
        )
    # A struct of one type of number may stand for a last axis.
    if data.shape not in (x.shape, ()) and not (source.names and data.shape == x.shape[:-1]):
        raise ValueError(f"cannot assign data of shape {data.shape} to a tensor of shape {x.shape}")


@operation
def fill(x: Tensor, value: Any) -> Tensor:
    """Set every element of a tensor to one number, in place."""
    if not isinstance(x, Tensor):
        raise TypeError("fill overwrites a tensor; `gn.full(shape, value)` makes a new one")
    if np.ndim(value):
        raise ValueError(f"fill takes one number, not data of shape {np.shape(value)}")
    if state.tracks_gradients and has_gradient(value) and not x._root()._is_variable():
        x[...] = value
        return x
    assign(x, bool(value) if x.dtype.kind == "b" and isinstance(value, int) else value)
    return x


def update(x: Tensor, operation: Callable[[Tensor, Any], Tensor], other: Any) -> Tensor:
    """`x += other` and the like. Gradients flow as if `x` were a new tensor."""
    old, is_tracked = x, _is_tracked(x, other)
    if is_tracked:  # A gradient may need what is overwritten.
        old = elementwise.copy(x)
        if isinstance(other, Tensor) and other._storage.base is x._storage.base:
            other = old if other is x else elementwise.copy(other)
    result = operation(old, other)
    if result.shape != x.shape:
        raise ValueError(
            f"a result of shape {result.shape} cannot be written in place to {x.shape}"
        )
    if not x.shape:
        keep_old_values(x, x)
    _write(x, result, is_tracked)
    return x


def write(x: Tensor, value: Tensor) -> None:
    """`x[...] = value`, of the same shape. Gradients flow to `value`."""
    is_itself = value._root() is x._root() and value._storage.layout == x._storage.layout
    if not is_itself or value._followed is DETACHED:  # `x[i] += 1` ends with `x[i] = x[i]`.
        _write(x, value, _is_tracked(x, value))


def _is_tracked(x: Tensor, other: Any) -> bool:
    """Whether a write to `x` needs a history. Raises where that could not be right."""
    x._tracks()
    root = x._root()
    if not (state.tracks_gradients and (root._requires_grad or has_gradient(other))):
        return False
    if root._is_variable():
        raise TapeError(
            f"cannot change {root._storage.described()} in place, since it is a leaf that requires "
            "a gradient. Do it in `with gn.no_grad():`, or use `assign`."
        )
    if x._followed is DETACHED:
        raise TapeError(
            f"{x._storage.described()} was taken in `gn.no_grad()` from a tensor with a history, "
            "so it cannot be changed outside it. Take the view again."
        )
    return True


def _write(x: Tensor, value: Tensor, is_tracked: bool) -> None:
    _check_fit(x, value)
    if value.dtype != x.dtype:
        value = value.astype(x.dtype)
    dispatch.overwrite(x._storage, value._storage)
    if is_tracked:
        rewrite(x, value)
