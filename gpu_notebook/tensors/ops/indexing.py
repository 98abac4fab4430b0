"""`x[...]`, by NumPy's rules."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpu_notebook.errors import TapeError
from gpu_notebook.graph.primitives import INT64, broadcast, index_error
from gpu_notebook.tensors import autograd
from gpu_notebook.tensors.ops import creation, elementwise
from gpu_notebook.tensors.ops.elements import keep_old_values, note_taken
from gpu_notebook.tensors.ops.operands import as_tensor, converted, gathered, promoted
from gpu_notebook.tensors.ops.primitive import apply, spread
from gpu_notebook.tensors.ops.shapes import broadcast_to, reshape, shaped, transpose
from gpu_notebook.tensors.ops.views import view
from gpu_notebook.tensors.ops.writing import update, write
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor


def getitem(x: Tensor, key: Any) -> Tensor:
    """Integers, slices, None and `...` give a view. Arrays and masks give a copy."""
    x = as_tensor("indexing", x)
    parts = _parts(x, key)
    picked = _sliced(x, parts)
    if _is_element(parts):
        note_taken(picked)
    return _gather(picked, parts) if any(isinstance(part, Tensor) for part in parts) else picked


def setitem(x: Tensor, key: Any, value: Any) -> None:
    x = as_tensor("assignment", x)
    if state.recording is not None and not isinstance(value, Tensor) and np.ndim(value):
        raise TapeError("cannot assign host data while a tape records; assign it between runs")
    if getattr(key, "dtype", None) == np.bool_ and np.shape(key) == x.shape and not np.ndim(value):
        update(x, lambda old, value: elementwise.where(key, value, old), value)
        return
    parts = _parts(x, key)
    if any(isinstance(part, Tensor) for part in parts):
        raise IndexError("assignment takes integers and slices, or a whole mask with one number")
    target = _sliced(x, parts)
    value = promoted("assignment", x, value)[1]
    if not isinstance(value, Tensor):
        value = spread(value, (), x)
    if _is_element(parts):
        keep_old_values(target, value)
    write(target, value if value.shape == target.shape else broadcast_to(value, target.shape))


def _is_element(parts: list[Any]) -> bool:
    """Whether NumPy would give a number."""
    return set(map(type, parts)) == {int}


def _sliced(x: Tensor, parts: list[Any]) -> Tensor:
    starts, steps, counts, shape = _window(x.shape, parts)
    if (counts, steps) == (x.shape, (1,) * x.ndim):
        return reshape(x, shape)
    return shaped(view(x, "slice", starts, steps, counts), shape)


def checked(name: str, index: Tensor, length: int, wraps: bool) -> Tensor:
    """Indices in [0, length). Any other is an IndexError, in a tape when it runs."""
    if index.dtype.kind not in "iu":
        raise TypeError(f"{name} takes integers, not {index.dtype}")
    return apply("index", [converted(name, index, INT64)], length, wraps, name)


def take(x: Tensor, index: Tensor, axis: int) -> Tensor:
    out = apply("take", [x, index], axis)
    return autograd.track("indexing", out, (x, _scatter, index, axis, x.shape[axis]))


def _scatter(g: Tensor, index: Tensor, axis: int, length: int) -> Tensor:
    return apply("scatter", [g, index], axis, length)


def _parts(x: Tensor, key: Any) -> list[Any]:
    """None, `...`, or for each axis an int, a slice or a tensor of integers."""
    parts: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        parts += _read(part)
    missing = x.ndim - sum(
        part is not None and part is not ... and not _is_mask(part) for part in parts
    )
    ellipses = [number for number, part in enumerate(parts) if part is ...]
    if missing < 0 or len(ellipses) > 1:
        raise IndexError(f"too many indices for a tensor of shape {x.shape}")
    after = ellipses[0] + 1 if ellipses else len(parts)
    parts[after:after] = [slice(None)] * missing
    resolved, axis = [], 0
    for part in parts:
        if _is_mask(part):
            if part != x.shape[axis : axis + len(part)]:
                raise IndexError(f"a mask of shape {part} does not match the shape {x.shape}")
            continue
        if part is not None and part is not ...:
            part = _in_range(x, part, x.shape[axis])
            axis += 1
        resolved.append(part)
    return resolved


def _is_mask(part: Any) -> bool:
    return isinstance(part, tuple)


def _read(part: Any) -> list[Any]:
    """A mask becomes its shape, followed by the indices along each of its axes."""
    if part is None or part is ... or isinstance(part, slice):
        return [part]
    if isinstance(part, int | np.integer) and not isinstance(part, bool):
        return [int(part)]
    if isinstance(part, Tensor) and part.dtype.kind in "iu":
        return [part]
    if isinstance(part, Tensor) and part.dtype.kind == "b" and state.recording is not None:
        raise TapeError(
            "a tape cannot index with a tensor of bools, since the result's shape would change "
            "from step to step. Use `gn.where(mask, x, 0)`."
        )
    if state.recording is not None:
        state.recording.assumptions.note_operand("indexing", part)
    array = np.zeros(0, int) if isinstance(part, list) and not part else part
    array = array if isinstance(part, Tensor) and part.dtype.kind == "f" else np.asarray(array)
    if array.dtype.kind == "b" and array.ndim:
        return [array.shape, *np.nonzero(array)]
    if array.dtype.kind not in "iu":
        given = f"{array.dtype} data" if array.ndim else type(part).__name__
        raise IndexError(f"an index is made of integers, slices, masks, None and ..., not {given}")
    return [array]


def _in_range(x: Tensor, part: Any, length: int) -> Any:
    """What is known while recording is checked now."""
    if isinstance(part, slice):
        return part
    if isinstance(part, Tensor):
        return checked("indexing", gathered("indexing", x, part)[1], length, wraps=True)
    if isinstance(part, int) or part.size:
        for end in [part] if isinstance(part, int) else [int(part.min()), int(part.max())]:
            if not -length <= end < length:
                raise index_error("indexing", end, length)
    if isinstance(part, int):
        return part % length
    return creation.tensor(part.astype(INT64) % max(length, 1), device=x.device)


def _window(lengths: Shape, parts: list[Any]) -> tuple[Shape, Shape, Shape, Shape]:
    """Starts, steps and counts for each axis, and the new shape. A tensor takes a whole axis."""
    spans, shape, axes = [], [], map(range, lengths)
    for part in parts:
        if part is None:
            shape.append(1)
        elif isinstance(part, int):
            spans.append(next(axes)[part : part + 1])
        elif part is not ...:
            spans.append(next(axes)[part if isinstance(part, slice) else slice(None)])
            shape.append(len(spans[-1]))
    starts = tuple(span.start if span else 0 for span in spans)
    steps = tuple(span.step if len(span) > 1 else 1 for span in spans)
    return starts, steps, tuple(map(len, spans)), tuple(shape)


def _gather(x: Tensor, parts: list[Any]) -> Tensor:
    """The indexed axes become one, and their indices one number."""
    kept = [part for part in parts if part is not ... and not isinstance(part, int)]
    indices = {axis: part for axis, part in enumerate(kept) if isinstance(part, Tensor)}
    broadcast("indexing", *indices.values())
    places = [number for number, part in enumerate(parts) if isinstance(part, Tensor | int)]
    first = min(indices)
    if places[-1] - places[0] >= len(places):  # They are apart, so NumPy puts their result first.
        x = transpose(x, [*indices, *(axis for axis in range(x.ndim) if axis not in indices)])
        first = 0
    end = first + len(indices)
    flat, *others = indices.values()
    for length, index in zip(x.shape[first + 1 : end], others, strict=True):
        flat = flat * length + index
    return take(
        shaped(x, (*x.shape[:first], math.prod(x.shape[first:end]), *x.shape[end:])), flat, first
    )
