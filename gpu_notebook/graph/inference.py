"""The shape and dtype of each primitive's result.

Recording and loading a file both go through `infer`, so a graph that passes it is safe to compile.
Each rule takes a primitive's operands and then its attributes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpu_notebook.codegen.windows import Axis
from gpu_notebook.graph import composites, elementwise, primitives
from gpu_notebook.graph.layout import Layout, Shape
from gpu_notebook.graph.primitives import BOOL, DTYPES, INT64, MAX_ELEMENTS, Result, Typed

_MAX_AXES = 32


def infer(op: str, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> Result:
    """The result's shape and dtype. Raises ValueError."""
    if row := elementwise.TABLE.get(op):
        dtype = operands[0].dtype
        _need([x.dtype for x in operands] == [dtype] * row.operands and dtype.kind in row.kinds, op)
        return primitives.broadcast(op, *operands), dtype if row.result is None else row.result
    if composite := composites.TABLE.get(op):
        shape, dtype = composite.infer(operands, attributes)
    else:
        shape, dtype = _RULES[op](*operands, *attributes)
    if len(shape) > _MAX_AXES or math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise ValueError(f"{op}: the shape {shape} is past {_MAX_AXES} axes or 2**48 elements")
    return shape, dtype


def infer_step(op: str, operands: Sequence[Typed], attributes: tuple[Any, ...]) -> Result:
    """For a step of an expansion, which may also be `windows`. Tapes and files never hold that."""
    return _windows(operands[0], attributes) if op == "windows" else infer(op, operands, attributes)


def _need(condition: bool, op: str) -> None:
    if not condition:
        raise ValueError(f"{op} cannot take these operands")


def _are_counts(*numbers: object) -> bool:
    return all(type(n) is int and n >= 0 for n in numbers)


def _shape(shape: Shape) -> Shape:
    _need(type(shape) is tuple and _are_counts(*shape), "a shape")
    return shape


def _dtype(name: str) -> np.dtype[Any]:
    _need(name in [dtype.name for dtype in DTYPES], "astype")
    return np.dtype(name)


def _where(condition: Typed, a: Typed, b: Typed) -> Result:
    _need(condition.dtype == BOOL and a.dtype == b.dtype, "where")
    return primitives.broadcast("where", condition, a, b), a.dtype


def _astype(x: Typed, dtype: str) -> Result:
    return x.shape, _dtype(dtype)


def _random(key: Typed, index: Typed, dtype: str) -> Result:
    """Uniform in [0, 1): a hash of its operands."""
    _need(key.dtype == index.dtype == INT64 and _dtype(dtype).kind == "f", "random")
    return primitives.broadcast("random", key, index), np.dtype(dtype)


def _arange(length: int) -> Result:
    return _shape((length,)), INT64


def _index(x: Typed, length: int, wraps: bool, name: str) -> Result:
    """Checked indices. With `wraps`, negative ones count from the end."""
    _need(x.dtype == INT64 and _are_counts(length) and length <= MAX_ELEMENTS, "index")
    _need(type(name) is str and type(wraps) is bool, "index")
    return x.shape, INT64


def _require(x: Typed, message: str) -> Result:
    """Stops with the message unless `x` is 0."""
    _need((x.shape, x.dtype) == ((), INT64) and type(message) is str, "require")
    return (), INT64


def _reshape(x: Typed, shape: Shape) -> Result:
    if math.prod(_shape(shape)) != math.prod(x.shape):
        raise ValueError(f"reshape: a tensor of shape {x.shape} does not fit the shape {shape}")
    return shape, x.dtype


def _transpose(x: Typed, axes: Shape) -> Result:
    if sorted(_shape(axes)) != list(range(len(x.shape))):
        raise ValueError(f"transpose: {axes} is not an order of the axes of shape {x.shape}")
    return tuple(x.shape[axis] for axis in axes), x.dtype


def _broadcast(x: Typed, shape: Shape) -> Result:
    pairs = zip(reversed(x.shape), reversed(_shape(shape)), strict=False)
    if len(x.shape) > len(shape) or any(old not in (1, new) for old, new in pairs):
        raise ValueError(f"the shape {x.shape} does not broadcast to {shape}")
    return shape, x.dtype


def _check_slice(outer: Shape, starts: Shape, steps: Shape, shape: Shape) -> None:
    for length, start, step, count in zip(outer, _shape(starts), steps, shape, strict=True):
        _need(type(step) is int and 0 < abs(step) <= MAX_ELEMENTS, "a slice")
        last = start + step * (count - 1)
        _need(count == 0 or (start < length and 0 <= last < length), "a slice")


def _slice(x: Typed, starts: Shape, steps: Shape, shape: Shape) -> Result:
    _check_slice(x.shape, starts, steps, _shape(shape))
    return shape, x.dtype


def _windows(x: Typed, attributes: tuple[Any, ...]) -> Result:
    """One axis as two, which overlap: the windows along it, and the taps of each."""
    axis, taps, stride, dilation = attributes
    _need(_are_counts(axis, taps, stride, dilation) and axis < len(x.shape), "windows")
    along = Axis(x.shape[axis], taps, stride, dilation, 0, 0)
    _need(min(taps, stride, dilation) > 0 and along.extent <= along.length, "windows")
    return (*x.shape[:axis], along.outputs, taps, *x.shape[axis + 1 :]), x.dtype


def _place(*arguments: Any) -> Result:
    """The reverse of slices: pieces, each with its starts and steps, on a background."""
    background, *pieces, shape, places = arguments
    _need(background.shape == (), "place")
    for piece, (starts, steps) in zip(pieces, places, strict=True):
        _need(piece.dtype == background.dtype, "place")
        _check_slice(_shape(shape), starts, steps, piece.shape)
    return _shape(shape), background.dtype


def _insert(x: Typed, piece: Typed, strides: Shape, offset: int) -> Result:
    """`x` with a piece in the place of some elements. The strides and offset count in C order."""
    _need(all(type(n) is int and abs(n) <= MAX_ELEMENTS for n in (*strides, offset)), "insert")
    start, end = Layout(piece.shape, strides, offset).span()
    _need(piece.dtype == x.dtype and start >= 0 and end <= math.prod(x.shape), "insert")
    _need(math.prod(piece.shape) <= end - start, "insert")
    return x.shape, x.dtype


def _reduce(x: Typed, axes: Shape, keepdims: bool) -> Result:
    _need(list(_shape(axes)) == sorted(set(axes) & set(range(len(x.shape)))), "a reduction")
    _need(x.dtype != BOOL, "a reduction")
    if keepdims:
        return tuple(1 if axis in axes else n for axis, n in enumerate(x.shape)), x.dtype
    return tuple(n for axis, n in enumerate(x.shape) if axis not in axes), x.dtype


def _take(x: Typed, index: Typed, axis: int) -> Result:
    _need(index.dtype == INT64 and _are_counts(axis) and axis < len(x.shape), "take")
    if x.shape[axis] == 0 and 0 not in index.shape:
        raise IndexError(f"cannot index axis {axis} of a tensor of shape {x.shape}, which is empty")
    return (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :]), x.dtype


def _scatter(x: Typed, index: Typed, axis: int, length: int) -> Result:
    """The reverse of take: zeros, to which slices of `x` are added."""
    _need(x.dtype.kind == "f" and index.dtype == INT64 and _are_counts(axis, length), "scatter")
    end = axis + len(index.shape)
    _need(x.shape[axis:end] == index.shape and end <= len(x.shape), "scatter")
    _need(length > 0 or 0 in index.shape, "scatter")
    return (*x.shape[:axis], length, *x.shape[end:]), x.dtype


def _matmul(a: Typed, b: Typed, flips_a: bool, flips_b: bool) -> Result:
    """An operand that is flipped has its last two axes swapped first."""
    _need(a.dtype == b.dtype != BOOL and min(len(a.shape), len(b.shape)) >= 2, "matmul")
    rows, depth = reversed(a.shape[-2:]) if flips_a else a.shape[-2:]
    other_depth, columns = reversed(b.shape[-2:]) if flips_b else b.shape[-2:]
    _need(depth == other_depth, "matmul")
    batch = a.shape[:-2]
    if b.shape[:-2] not in (batch, ()):
        batch = np.broadcast_shapes(batch, b.shape[:-2])
    return (*batch, rows, columns), a.dtype


_RULES: dict[str, Callable[..., Result]] = {
    "where": _where,
    "astype": _astype,
    "random": _random,
    "arange": _arange,
    "index": _index,
    "require": _require,
    "reshape": _reshape,
    "transpose": _transpose,
    "broadcast": _broadcast,
    "slice": _slice,
    "place": _place,
    "insert": _insert,
    "take": _take,
    "scatter": _scatter,
    "matmul": _matmul,
    **dict.fromkeys(primitives.REDUCTIONS, _reduce),
}
