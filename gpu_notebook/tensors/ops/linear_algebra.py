"""Matrix multiplication, norms and distances."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpu_notebook.graph.primitives import BOOL, FLOAT32, FLOAT64, broadcast
from gpu_notebook.tensors import autograd
from gpu_notebook.tensors.ops import elementwise, reductions
from gpu_notebook.tensors.ops.axes import Axes, kept_shape, sorted_axes
from gpu_notebook.tensors.ops.operands import as_float, promoted
from gpu_notebook.tensors.ops.primitive import apply
from gpu_notebook.tensors.ops.shapes import broadcast_to, shaped, shaped_result
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor, operation


@operation
def matmul(a: Any, b: Any) -> Tensor:
    """`a @ b`, as in NumPy: either may be a vector, and axes before the last two broadcast."""
    a, b = promoted("matmul", a, b)
    _check_shapes("matmul", a, b)
    left = a if a.ndim > 1 else shaped(a, (1, *a.shape))
    out = matmul_matrices(left, b if b.ndim > 1 else shaped(b, (*b.shape, 1)))
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.ndim > 1 else ()  # A vector has none.
    return shaped_result(out, out.shape[:-2] + rows + columns)


def _check_shapes(name: str, a: Any, b: Any) -> None:
    if a.dtype == BOOL:
        raise TypeError(f"{name} does not take bools; convert with `astype`")
    if problem := _mismatch(a.shape, b.shape):
        raise ValueError(f"{name}: the shapes {a.shape} and {b.shape} do not match: {problem}")


def _mismatch(a: Shape, b: Shape) -> str | None:
    if not (a and b):
        return "both need an axis. Use `*` for a number."
    rows = b[-2] if len(b) > 1 else b[0]
    if a[-1] != rows:
        return f"{a[-1]} columns against {rows} rows"
    for m, n in zip(reversed(a[:-2]), reversed(b[:-2]), strict=False):
        if m != n and 1 not in (m, n):
            return "their batch axes do not broadcast"
    return None


def matmul_matrices(a: Tensor, b: Tensor, flips_b: bool = False) -> Tensor:
    """Neither is a vector. With `flips_b` it is `a @ b.T`, with no copy of `b`."""
    return autograd.track(
        "matmul",
        apply("matmul", [a, b], False, flips_b),
        (a, lambda g, b: apply("matmul", [g, b], False, not flips_b), b),
        (b, _right_gradient, a, b.ndim, flips_b),
    )


def _right_gradient(g: Tensor, a: Tensor, rank: int, is_flipped: bool) -> Tensor:
    if rank == 2:  # One matmul also sums over the batch.
        rows = math.prod(a.shape[:-1])
        a, g = shaped(a, (rows, a.shape[-1])), shaped(g, (rows, g.shape[-1]))
    return apply("matmul", [g, a] if is_flipped else [a, g], True, False)


@operation
def dot(a: Any, b: Any) -> Tensor:
    """As in NumPy: the sum over the last axis of `a`, and the only or second last of `b`."""
    a, b = promoted("dot", a, b)
    if not (a.shape and b.shape):
        return elementwise.multiply(a, b)
    if b.ndim <= 2:
        _check_shapes("dot", a, b)
        return matmul(a, b)
    rest = (*b.shape[:-2], b.shape[-1])
    columns = b.transpose(-2, *range(b.ndim - 2), -1).reshape(b.shape[-2], math.prod(rest))
    return dot(a, columns).reshape(*a.shape[:-1], *rest)


@operation
def norm(x: Any, ord: float | None = None, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The length of the elements along some axes, as one vector: Euclidean, or of order `ord`."""
    x = as_float("norm", x)
    axes = sorted_axes("norm", axis, x)
    if ord is not None and (not isinstance(ord, int | float) or not ord > 0):
        raise ValueError(f"norm: ord must be a positive number or infinity, not {ord!r}")
    if ord is not None and len(axes) > 1:  # NumPy would give a matrix norm.
        raise ValueError(f"norm: with `ord`, give one `axis` of the shape {x.shape}, or flatten it")
    if ord == math.inf:
        return reductions.max(abs(x), axes, keepdims)
    if ord == 1:
        return reductions.sum(abs(x), axes, keepdims)
    order = ord or 2
    out = _scaled_norm(x.detach(), axes, order)
    lengths = (n for axis, n in enumerate(out.shape) if keepdims or axis not in axes)
    out = shaped_result(out, tuple(lengths))
    return autograd.track("norm", out, (x, _norm_gradient, x, out, axes, order))


def _scaled_norm(x: Tensor, axes: Shape, order: float) -> Tensor:
    """The powers may overflow or underflow where the norm does not. The cheapest cure is taken."""

    def plain(x: Tensor) -> Tensor:
        return reductions.sum((x if order == 2 else abs(x)) ** order, axes, True) ** (1 / order)

    device = x._storage.device
    bound = float(np.finfo(x.dtype).max) ** (0.5 / max(order, 1))  # It leaves room for the sum.
    if not x.size or (device.uses_numpy and state.recording is None):
        out = plain(x)
        found = out._storage
        if not x.size or (1 / bound < found.view().min() and found.view().max() < math.inf):
            return out
    if order == 2 and x.dtype == FLOAT32 and FLOAT64.name not in device.lacks:
        return plain(x.astype(FLOAT64)).astype(FLOAT32)
    largest = reductions.max(abs(x), axes, keepdims=True)
    is_extreme = ((largest > bound) | (largest < 1 / bound)) & (largest > 0) & (largest < math.inf)
    scale = elementwise.where(is_extreme, largest, 1)  # Dividing by 1 rounds nothing.
    return plain(x / scale) * scale


def _norm_gradient(g: Tensor, x: Tensor, out: Tensor, axes: Shape, order: float) -> Tensor:
    kept = kept_shape(x.shape, axes)
    ratio = x / shaped(out, kept)
    slope = ratio if order == 2 else ratio * abs(ratio) ** (order - 2)
    return elementwise.where(x == 0, 0, shaped(g, kept) * slope)


@operation
def distance(a: Any, b: Any, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The Euclidean distance, `norm(a - b)`."""
    a, b = promoted("distance", a, b, floats=True)
    broadcast("distance", a, b)
    return norm(elementwise.subtract(a, b), axis=axis, keepdims=keepdims)


@operation
def cosine_similarity(a: Any, b: Any, axis: Axes = -1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors. A length under `eps` counts as `eps`."""
    a, b = promoted("cosine_similarity", a, b, floats=True)
    shape = broadcast("cosine_similarity", a, b)
    a, b = (broadcast_to(x, shape) for x in (a, b))
    a, b = (x / elementwise.clip(norm(x, axis=axis, keepdims=True), eps) for x in (a, b))
    return reductions.sum(a * b, axis)
