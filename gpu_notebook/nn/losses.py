"""Losses, as in PyTorch. `reduction` is "mean", "sum" or "none"."""

from __future__ import annotations

from typing import Any

from gpu_notebook.nn.activations import log_softmax, sigmoid
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import autograd, ops
from gpu_notebook.tensors.ops.indexing import checked
from gpu_notebook.tensors.ops.operands import as_float, as_tensor, gathered, promoted
from gpu_notebook.tensors.tensor import Tensor

_MIN_LOG, _MIN_VARIANCE = -100, 1e-12  # PyTorch's limits, which keep probabilities 0 and 1 finite.


@public
def mse_loss(input: Any, target: Any, *, reduction: str = "mean") -> Tensor:
    """The squared error."""
    input, target = _pair("mse_loss", input, target)
    return _reduced((input - target) ** 2, reduction)


@public
def l1_loss(input: Any, target: Any, *, reduction: str = "mean") -> Tensor:
    """The absolute error."""
    input, target = _pair("l1_loss", input, target)
    return _reduced(ops.abs(input - target), reduction)


@public
def binary_cross_entropy(input: Any, target: Any, *, reduction: str = "mean") -> Tensor:
    """Of probabilities. Logarithms stop at -100, and an input outside [0, 1] gives NaN."""
    input, target = _pair("binary_cross_entropy", input, target)
    p, y = input.detach(), target.detach()
    out = (y - 1) * ops.maximum(ops.log1p(-p), _MIN_LOG) - y * ops.maximum(ops.log(p), _MIN_LOG)
    out = autograd.track(
        "binary_cross_entropy",
        out,
        (input, lambda g, p, y: g * (p - y) / ops.maximum((1 - p) * p, _MIN_VARIANCE), p, y),
        (target, lambda g, p: g * (ops.log1p(-p) - ops.log(p)), p),
    )
    return _reduced(out, reduction)


@public
def binary_cross_entropy_with_logits(input: Any, target: Any, *, reduction: str = "mean") -> Tensor:
    """`binary_cross_entropy(sigmoid(input), target)`, and accurate for large inputs too."""
    input, target = _pair("binary_cross_entropy_with_logits", input, target)
    z, y = input.detach(), target.detach()
    out = ops.maximum(z, 0) - z * y + ops.log1p(ops.exp(-ops.abs(z)))
    out = autograd.track(
        "binary_cross_entropy_with_logits",
        out,
        (input, lambda g, z, y: g * (sigmoid(z) - y), z, y),
        (target, lambda g, z: -g * z, z),
    )
    return _reduced(out, reduction)


@public
def cross_entropy(
    input: Any,
    target: Any,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Of logits whose classes are on axis 1, or on the only axis.

    `target` holds the numbers of classes, or probabilities in the shape of `input`.
    """
    name = "cross_entropy"
    input, target = gathered(name, as_float(name, input), target)
    if not isinstance(target, Tensor):
        target = ops.full((), target, device=input.device)
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"{name}: label_smoothing must be between 0 and 1, not {label_smoothing}")
    axis = 1 if input.ndim > 1 else 0
    logs = log_softmax(input, axis)
    if target.dtype.kind == "f" and target.shape == input.shape:
        losses = -(target * logs).sum(axis)
        return _reduced(_smoothed(losses, logs, axis, label_smoothing), reduction)
    wanted = (*input.shape[:axis], *input.shape[axis + 1 :])
    if target.shape != wanted or target.dtype.kind not in "iu":
        raise (ValueError if target.shape != wanted else TypeError)(
            f"{name}: logits of shape {input.shape} need integer classes of shape {wanted}, or "
            f"probabilities of their own shape, not {target.dtype} of shape {target.shape}"
        )
    counts, classes = ops.not_equal(target, ignore_index), input.shape[axis]
    labels = checked(name, ops.where(counts, target, 0), classes, wraps=False)
    later_axes = (1,) * (input.ndim - axis - 1)
    numbers = ops.arange(classes, device=input.device).reshape(classes, *later_axes)
    losses = -ops.where(ops.expand_dims(labels, axis) == numbers, logs, 0).sum(axis)
    losses = ops.where(counts, _smoothed(losses, logs, axis, label_smoothing), 0)
    if reduction == "mean":
        return losses.sum() / counts.astype(losses.dtype).sum()
    return _reduced(losses, reduction)


def _smoothed(losses: Tensor, logs: Tensor, axis: int, smoothing: float) -> Tensor:
    return (1 - smoothing) * losses - smoothing * logs.mean(axis) if smoothing else losses


def _pair(name: str, input: Any, target: Any) -> tuple[Tensor, Tensor]:
    """PyTorch would broadcast (n, 1) against (n,), and train on the wrong n x n errors."""
    input, target = promoted(name, input, target, floats=True)
    input = as_tensor(name, input)
    if not isinstance(target, Tensor):
        target = ops.full((), target, device=input.device)
    if target.shape not in (input.shape, ()):
        raise ValueError(
            f"{name}: the input has the shape {input.shape} and the target {target.shape}. "
            "They must be the same; reshape one of them."
        )
    return input, target


def _reduced(losses: Tensor, reduction: str) -> Tensor:
    if reduction == "none":
        return losses
    if reduction not in ("mean", "sum"):
        raise ValueError(f"reduction is 'mean', 'sum' or 'none', not {reduction!r}")
    return losses.mean() if reduction == "mean" else losses.sum()
