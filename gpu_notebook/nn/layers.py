"""Layers, with PyTorch's arguments, parameter names and initial distributions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.nn import activations
from gpu_notebook.nn.module import Module, Parameter
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import autograd, ops
from gpu_notebook.tensors.ops.axes import axis_of
from gpu_notebook.tensors.ops.indexing import checked, take
from gpu_notebook.tensors.ops.linear_algebra import matmul_matrices
from gpu_notebook.tensors.ops.operands import (
    as_float,
    as_tensor,
    gathered,
    integer,
    lengths_of,
    promoted,
)
from gpu_notebook.tensors.ops.shapes import shaped_result
from gpu_notebook.tensors.state import changed
from gpu_notebook.tensors.tensor import Tensor


def parameter(make: Callable[..., Tensor], *arguments: Any) -> Parameter:
    """Made at once, even in a tape."""
    with changed(recording=None):
        return Parameter(make(*arguments))


def uniform_parameter(shape: Any, fan_in: int, dtype: Any, device: str | None) -> Parameter:
    """As PyTorch starts a layer in which each output has `fan_in` inputs."""
    return parameter(ops.uniform, shape, -(fan_in**-0.5), fan_in**-0.5, dtype, device)


def size(layer: str, name: str, value: int) -> int:
    if integer(layer, value, name) < 1:
        raise ValueError(f"{layer}: {name} must be at least 1, not {value}")
    return int(value)


@public
def linear(input: Any, weight: Any, bias: Any = None) -> Tensor:
    """`input @ weight.T + bias`."""
    x, weight = promoted("linear", input, weight, floats=True)
    fits = weight.ndim == 2 and x.shape[-1:] == weight.shape[1:]
    if not (fits and isinstance(x, Tensor) and isinstance(weight, Tensor)):
        raise ValueError(
            f"linear: an input of shape {x.shape} does not match a weight of shape {weight.shape}, "
            "which is (out_features, in_features)"
        )
    out = matmul_matrices(x if x.ndim > 1 else x.reshape(1, x.size), weight, flips_b=True)
    out = shaped_result(out, (*x.shape[:-1], weight.shape[0]))
    return out if bias is None else out + bias


class Linear(Module):
    """`x @ weight.T + bias`, with `weight` of shape (out_features, in_features)."""

    @public
    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.in_features = size("Linear", "in_features", in_features)
        self.out_features = size("Linear", "out_features", out_features)
        self.weight = uniform_parameter((out_features, in_features), in_features, dtype, device)
        self.bias = uniform_parameter(out_features, in_features, dtype, device) if bias else None

    def forward(self, input: Any) -> Tensor:
        return linear(input, self.weight, self.bias)


class Embedding(Module):
    """Rows of a table, by their numbers. The row `padding_idx` starts at 0 and is not trained."""

    @public
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        device: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.num_embeddings = size("Embedding", "num_embeddings", num_embeddings)
        self.embedding_dim = size("Embedding", "embedding_dim", embedding_dim)
        self.weight = parameter(ops.normal, (num_embeddings, embedding_dim), 0, 1, dtype, device)
        self.padding_idx = padding_idx
        if padding_idx is not None:
            with changed(recording=None, tracks_gradients=False):
                self.weight[padding_idx] = 0
            self.padding_idx = padding_idx % num_embeddings

    def forward(self, input: Any) -> Tensor:
        given = np.array(input) if isinstance(input, int | np.generic) else input
        index = gathered("Embedding", self.weight, given)[1]
        index = checked("Embedding", index, self.num_embeddings, wraps=False)
        rows = take(self.weight, index, 0)
        if self.padding_idx is None:
            return rows
        return ops.where(ops.expand_dims(index == self.padding_idx, -1), rows.detach(), rows)


@public
def layer_norm(
    input: Any,
    normalized_shape: int | Sequence[int],
    weight: Any = None,
    bias: Any = None,
    eps: float = 1e-5,
) -> Tensor:
    """Mean 0 and variance 1 over the last axes, then times `weight` plus `bias`."""
    x, shape = as_float("layer_norm", input), lengths_of(normalized_shape)
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(f"layer_norm: an input of shape {x.shape} does not end in {shape}")
    axes = tuple(range(-len(shape), 0))
    centred = x.detach() - x.detach().mean(axes, keepdims=True)
    scale = ((centred * centred).mean(axes, keepdims=True) + eps) ** -0.5
    out = centred * scale
    out = autograd.track("layer_norm", out, (x, _layer_norm_gradient, out, scale, axes))
    out = out if weight is None else out * weight
    return out if bias is None else out + bias


def _layer_norm_gradient(g: Tensor, out: Tensor, scale: Tensor, axes: tuple[int, ...]) -> Tensor:
    return scale * (g - g.mean(axes, keepdims=True) - out * (g * out).mean(axes, keepdims=True))


class LayerNorm(Module):
    """`layer_norm`, with a weight and a bias to learn."""

    @public
    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.normalized_shape, self.eps = lengths_of(normalized_shape), eps
        shape, has_bias = self.normalized_shape, elementwise_affine and bias
        self.weight = parameter(ops.ones, shape, dtype, device) if elementwise_affine else None
        self.bias = parameter(ops.zeros, shape, dtype, device) if has_bias else None

    def forward(self, input: Any) -> Tensor:
        x = input if self.weight is None else gathered("LayerNorm", self.weight, input)[1]
        return layer_norm(x, self.normalized_shape, self.weight, self.bias, self.eps)


@public
def dropout(input: Any, p: float = 0.5, training: bool = True) -> Tensor:
    """Zero each element with probability `p`, and scale the others to keep the mean."""
    x = as_float("dropout", input)
    if probability(p) == 0 or not training:
        return x
    is_kept = ops.uniform(x.shape, device=x.device) >= p
    return x * (is_kept.astype(x.dtype) * (1 / (1 - p) if p < 1 else 0))


def probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"a dropout probability must be between 0 and 1, not {p}")
    return p


class Dropout(Module):
    """`dropout` while training. `inplace` changes nothing, here or in the activations."""

    @public
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        self.p = probability(p)

    def forward(self, input: Any) -> Tensor:
        return dropout(input, self.p, self.training)


class Flatten(Module):
    """Joins a range of axes; by default, all but the batch's."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Any) -> Tensor:
        x = as_tensor("Flatten", input)
        start, last = (axis_of("Flatten", axis, x.shape) for axis in (self.start_dim, self.end_dim))
        if start > last:
            raise ValueError(
                f"Flatten: axis {start} comes after axis {last} in the shape {x.shape}"
            )
        joined = math.prod(x.shape[start : last + 1])
        return x.reshape(*x.shape[:start], joined, *x.shape[last + 1 :])


class Identity(Module):
    """Gives its input back."""

    def forward(self, input: Any) -> Any:
        return input


class ReLU(Module):
    """`relu` as a layer."""

    def __init__(self, inplace: bool = False) -> None:
        pass

    def forward(self, input: Any) -> Tensor:
        return activations.relu(input)


class LeakyReLU(Module):
    """`leaky_relu` as a layer."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self.negative_slope = negative_slope

    def forward(self, input: Any) -> Tensor:
        return activations.leaky_relu(input, self.negative_slope)


class Sigmoid(Module):
    """`sigmoid` as a layer."""

    def forward(self, input: Any) -> Tensor:
        return activations.sigmoid(input)


class Tanh(Module):
    """`tanh` as a layer."""

    def forward(self, input: Any) -> Tensor:
        return ops.tanh(input)


class GELU(Module):
    """`gelu` as a layer."""

    @public
    def __init__(self, approximate: str = "none") -> None:
        activations.check_approximation(approximate)
        self.approximate = approximate

    def forward(self, input: Any) -> Tensor:
        return activations.gelu(input, self.approximate)


class Softmax(Module):
    """`softmax` as a layer."""

    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, input: Any) -> Tensor:
        return activations.softmax(input, self.dim)


class LogSoftmax(Module):
    """`log_softmax` as a layer."""

    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, input: Any) -> Tensor:
        return activations.log_softmax(input, self.dim)
