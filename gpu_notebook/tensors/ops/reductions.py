"""Operations over axes. `axis` is one, several or None for all; `keepdims` leaves them as 1."""

from __future__ import annotations

import builtins
import math
from typing import Any

from gpu_notebook.graph.primitives import BOOL, INT64, UINT8
from gpu_notebook.tensors import autograd
from gpu_notebook.tensors.ops.axes import Axes, kept_shape, sorted_axes
from gpu_notebook.tensors.ops.creation import arange
from gpu_notebook.tensors.ops.elementwise import equal, sqrt, where
from gpu_notebook.tensors.ops.operands import as_float, as_tensor, converted
from gpu_notebook.tensors.ops.primitive import apply
from gpu_notebook.tensors.ops.shapes import broadcast_to, shaped
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor, operation


def _count(x: Tensor, axes: Shape) -> int:
    return math.prod(x.shape[axis] for axis in axes)


@operation
def sum(x: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The sum. Integers and bools give int64."""
    x = as_tensor("sum", x)
    axes = sorted_axes("sum", axis, x)
    out = apply(
        "sum", [x if x.dtype.kind == "f" else converted("sum", x, INT64)], axes, bool(keepdims)
    )
    return autograd.track("sum", out, (x, _spread, x.shape, axes))


def _spread(g: Tensor, shape: Shape, axes: Shape) -> Tensor:
    return broadcast_to(shaped(g, kept_shape(shape, axes)), shape)


@operation
def mean(x: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The mean. Integers and bools give float32."""
    x = as_tensor("mean", x)
    if x.dtype.itemsize == INT64.itemsize:  # A sum of such integers could overflow.
        x = as_float("mean", x)
    axes = sorted_axes("mean", axis, x)
    return sum(x, axes, keepdims) / _count(x, axes)


@operation
def var(x: Any, axis: Axes = None, keepdims: bool = False, *, ddof: float = 0) -> Tensor:
    """The variance. As in NumPy, it divides by the count minus `ddof`."""
    x = as_float("var", x)
    axes = sorted_axes("var", axis, x)
    squares = (x - mean(x, axes, keepdims=True)) ** 2
    return sum(squares, axes, keepdims) / builtins.max(_count(x, axes) - ddof, 0)


@operation
def std(x: Any, axis: Axes = None, keepdims: bool = False, *, ddof: float = 0) -> Tensor:
    """The square root of `var`. Where that is 0, so is the gradient."""
    variance = var(x, axis, keepdims, ddof=ddof)
    out = sqrt(variance.detach())
    return autograd.track(
        "std", out, (variance, lambda g, out: where(out == 0, 0, g / (2 * out)), out)
    )


@operation
def max(x: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The largest element, or NaN if there is one. Ties share the gradient."""
    return _extreme("max", "max", x, axis, keepdims)


@operation
def min(x: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The smallest element, or NaN if there is one. Ties share the gradient."""
    return _extreme("min", "min", x, axis, keepdims)


def _extreme(name: str, op: str, x: Any, axis: Axes, keepdims: bool) -> Tensor:
    x = as_tensor(name, x)
    axes = sorted_axes(name, axis, x)
    if _count(x, axes) == 0:
        raise ValueError(f"{name}: the shape {x.shape} has no elements along the axes {axes}")
    if x.dtype == BOOL:
        return apply(op, [x.astype(UINT8)], axes, bool(keepdims)).astype(BOOL)
    out = apply(op, [x], axes, bool(keepdims))
    return autograd.track(name, out, (x, _share_among_ties, x, out, axes))


def _share_among_ties(g: Tensor, x: Tensor, out: Tensor, axes: Shape) -> Tensor:
    kept = kept_shape(x.shape, axes)
    is_tied = equal(x, shaped(out, kept)).astype(x.dtype)
    return is_tied * (shaped(g, kept) / sum(is_tied, axes, keepdims=True))


@operation
def argmax(x: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The index of the first largest element, or NaN. Over several axes it counts in C order."""
    return _first_extreme("argmax", "max", x, axis, keepdims)


@operation
def argmin(x: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The index of the first smallest element, or NaN. Over several axes it counts in C order."""
    return _first_extreme("argmin", "min", x, axis, keepdims)


def _first_extreme(name: str, op: str, x: Any, axis: Axes, keepdims: bool) -> Tensor:
    x = as_tensor(name, x).detach()
    axes = sorted_axes(name, axis, x)
    is_extreme = (x == _extreme(name, op, x, axes, keepdims=True)) | (x != x)
    count = _count(x, axes)
    along = tuple(length if axis in axes else 1 for axis, length in enumerate(x.shape))
    positions = shaped(arange(count, device=x.device), along)
    return min(where(is_extreme, positions, count), axes, keepdims)


@operation
def any(x: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Whether any element is not zero."""
    return sum(as_tensor("any", x) != 0, axis, keepdims) > 0


@operation
def all(x: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Whether no element is zero."""
    return equal(sum(as_tensor("all", x) == 0, axis, keepdims), 0)
