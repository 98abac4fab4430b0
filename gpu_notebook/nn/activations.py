"""Activation functions. Their own gradients are cheaper and safer than the chain rule's."""

from __future__ import annotations

import math
from typing import Any

from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import autograd, ops
from gpu_notebook.tensors.ops.axes import axis_of
from gpu_notebook.tensors.ops.operands import as_float, as_tensor
from gpu_notebook.tensors.tensor import Tensor

# The tanh approximation in Hendrycks and Gimpel's paper on GELU, which PyTorch uses too.
_GELU_SLOPE, _GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715


@public
def relu(x: Any) -> Tensor:
    """`max(x, 0)`."""
    x = as_tensor("relu", x)
    out = ops.maximum(x.detach(), 0)
    return autograd.track("relu", out, (x, lambda g, out: ops.where(out <= 0, 0, g), out))


@public
def leaky_relu(x: Any, negative_slope: float = 0.01) -> Tensor:
    """`x`, times `negative_slope` where it is not positive."""
    x = as_float("leaky_relu", x)
    return ops.where(x > 0, x, x * negative_slope)


@public
def sigmoid(x: Any) -> Tensor:
    """`1 / (1 + exp(-x))`."""
    x = as_float("sigmoid", x)
    out = 1 / (1 + ops.exp(-x.detach()))
    return autograd.track("sigmoid", out, (x, lambda g, out: g * (1 - out) * out, out))


@public
def gelu(x: Any, approximate: str = "none") -> Tensor:
    """`x` times the normal distribution function; with `approximate="tanh"`, its usual estimate."""
    check_approximation(approximate)
    x, is_exact = as_float("gelu", x), approximate == "none"
    out = x.detach() * _gate(x.detach(), is_exact)
    return autograd.track("gelu", out, (x, _gelu_gradient, x, is_exact))


def check_approximation(approximate: str) -> None:
    if approximate not in ("none", "tanh"):
        raise ValueError(f"gelu: approximate is 'none' or 'tanh', not {approximate!r}")


def _gate(x: Tensor, is_exact: bool) -> Tensor:
    if is_exact:
        return 0.5 + 0.5 * ops.erf(x * math.sqrt(0.5))
    return 0.5 + 0.5 * ops.tanh(x * (_GELU_SLOPE + _GELU_SLOPE * _GELU_CUBIC * (x * x)))


def _gelu_gradient(g: Tensor, x: Tensor, is_exact: bool) -> Tensor:
    gate, square = _gate(x, is_exact), x * x
    if is_exact:
        density = ops.exp(-0.5 * square) * (1 / math.sqrt(2 * math.pi))
    else:
        density = gate * (1 - gate) * (2 * _GELU_SLOPE + 6 * _GELU_SLOPE * _GELU_CUBIC * square)
    return g * (gate + x * density)


@public
def softmax(x: Any, dim: int = -1, *, axis: int | None = None) -> Tensor:
    """Exponentials that sum to 1 along an axis, which may be given by either name."""
    x, shifted, along = _shifted("softmax", x, dim if axis is None else axis)
    powers = ops.exp(shifted)
    out = powers * (1 / powers.sum(along, keepdims=True))
    return autograd.track("softmax", out, (x, _softmax_gradient, out, along))


def _softmax_gradient(g: Tensor, out: Tensor, axis: int) -> Tensor:
    return out * (g - (g * out).sum(axis, keepdims=True))


@public
def log_softmax(x: Any, dim: int = -1, *, axis: int | None = None) -> Tensor:
    """The logarithm of `softmax`, with no overflow or underflow."""
    x, shifted, along = _shifted("log_softmax", x, dim if axis is None else axis)
    out = shifted - ops.log(ops.exp(shifted).sum(along, keepdims=True))
    return autograd.track("log_softmax", out, (x, _log_softmax_gradient, out, along))


def _log_softmax_gradient(g: Tensor, out: Tensor, axis: int) -> Tensor:
    return g - ops.exp(out) * g.sum(axis, keepdims=True)


def _shifted(name: str, x: Any, axis: int) -> tuple[Tensor, Tensor, int]:
    x = as_float(name, x)
    plain, axis = x.detach(), axis_of(name, axis, x.shape)
    return x, plain - plain.max(axis, keepdims=True) if x.size else plain, axis
