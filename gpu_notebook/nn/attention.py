"""Attention and the transformer's encoder layer, as in PyTorch."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.nn import activations, layers
from gpu_notebook.nn.layers import Dropout, LayerNorm, Linear, linear, parameter, probability, size
from gpu_notebook.nn.module import Module
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.ops.linear_algebra import matmul_matrices
from gpu_notebook.tensors.ops.operands import gathered
from gpu_notebook.tensors.tensor import Tensor

_NAME = "MultiheadAttention"
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": activations.relu,
    "gelu": activations.gelu,
}


class MultiheadAttention(Module):
    """Inputs are (sequence, batch, width), (batch, sequence, width) with `batch_first`, or 2D."""

    @public
    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        batch_first: bool = False,
        device: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.embed_dim = size(_NAME, "embed_dim", embed_dim)
        self.num_heads = size(_NAME, "num_heads", num_heads)
        if embed_dim % num_heads:
            raise ValueError(
                f"{_NAME}: a width of {embed_dim} cannot be split among {num_heads} heads"
            )
        self.dropout, self.batch_first = probability(dropout), batch_first
        shape = 3 * embed_dim, embed_dim
        bound = math.sqrt(6 / sum(shape))  # Xavier's uniform distribution.
        self.in_proj_weight = parameter(ops.uniform, shape, -bound, bound, dtype, device)
        self.in_proj_bias = parameter(ops.zeros, 3 * embed_dim, dtype, device) if bias else None
        out_proj = Linear(embed_dim, embed_dim, False, device, dtype)
        out_proj.bias = parameter(ops.zeros, embed_dim, dtype, device) if bias else None
        self.out_proj = out_proj

    def forward(
        self,
        query: Any,
        key: Any,
        value: Any,
        key_padding_mask: Any = None,
        need_weights: bool = True,
        attn_mask: Any = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output and the weights. A mask hides where it is True, or is added if it is floats.

        `is_causal` hides later positions, and needs no mask. A query that may see no key gives
        each the weight 0.
        """
        inputs = [query] if query is key is value else [query, key, value]
        inputs = gathered(_NAME, self.in_proj_weight, *inputs)[1:]
        self._check(inputs)
        q, k, v = self._heads(inputs)
        scores = matmul_matrices(q * q.shape[-1] ** -0.5, k, flips_b=True)
        scores = self._masked(scores, attn_mask, key_padding_mask, is_causal)
        may_hide_all = attn_mask is not None or key_padding_mask is not None
        weights = _softmax_or_zeros(scores) if may_hide_all else activations.softmax(scores)
        weights = layers.dropout(weights, self.dropout, self.training)
        is_batched = inputs[0].ndim == 3
        order = (0, 2, 1, 3) if self.batch_first or not is_batched else (2, 0, 1, 3)
        out = self.out_proj(matmul_matrices(weights, v).transpose(order).reshape(inputs[0].shape))
        if not need_weights:
            return out, None
        weights = weights.mean(1) if average_attn_weights else weights
        return out, weights if is_batched else weights[0]

    def _check(self, inputs: list[Any]) -> None:
        query, key, value = map(np.shape, inputs * 3 if len(inputs) == 1 else inputs)
        batch = slice(0, len(query) - 2) if self.batch_first else slice(1, -1)
        fits = len(query) in (2, 3) and len(query) == len(key) and key == value
        if not (fits and query[batch] == key[batch] and query[-1] == key[-1] == self.embed_dim):
            wanted = "batch, sequence" if self.batch_first else "sequence, batch"
            raise ValueError(
                f"{_NAME}: query {query}, key {key} and value {value} do not match "
                f"({wanted}, {self.embed_dim})"
            )

    def _heads(self, inputs: list[Tensor]) -> list[Tensor]:
        """Queries, keys and values, each as (batch, head, position, feature)."""
        width, bias = self.embed_dim, self.in_proj_bias
        thirds = [slice(start, start + width) for start in range(0, 3 * width, width)]
        if len(inputs) == 1:
            joint = linear(inputs[0], self.in_proj_weight, bias)
            projected = [joint[..., third] for third in thirds]
        else:
            projected = [
                linear(x, self.in_proj_weight[third], None if bias is None else bias[third])
                for x, third in zip(inputs, thirds, strict=True)
            ]
        split = self.num_heads, width // self.num_heads
        order = (0, 2, 1, 3) if self.batch_first or inputs[0].ndim == 2 else (1, 2, 0, 3)
        new_batch = (1,) if inputs[0].ndim == 2 else ()
        return [x.reshape(new_batch + x.shape[:-1] + split).transpose(order) for x in projected]

    def _masked(self, scores: Tensor, mask: Any, padding: Any, is_causal: bool) -> Tensor:
        batch, heads, queries, keys = scores.shape
        if is_causal:
            key, query = (ops.arange(count, device=scores.device) for count in (keys, queries))
            scores = ops.where(key > query[:, None], -math.inf, scores)
        if mask is not None:
            shapes = {
                (queries, keys): (queries, keys),
                (batch * heads, queries, keys): scores.shape,
            }
            scores = _apply_mask(scores, "attn_mask", mask, shapes)
        if padding is not None:
            given = [(batch, keys), (keys,)] if batch == 1 else [(batch, keys)]
            lined_up = dict.fromkeys(given, (batch, 1, 1, keys))
            scores = _apply_mask(scores, "key_padding_mask", padding, lined_up)
        return scores


def _softmax_or_zeros(scores: Tensor) -> Tensor:
    sees_none = (scores == -math.inf).all(-1, keepdims=True)
    return ops.where(sees_none, 0, activations.softmax(ops.where(sees_none, 0, scores)))


def _apply_mask(scores: Tensor, name: str, mask: Any, shapes: dict[Any, Any]) -> Tensor:
    """`shapes` maps each shape that the mask may have to how it lines up with the scores."""
    mask = gathered(_NAME, scores, mask)[1]
    if np.shape(mask) not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise ValueError(f"{_NAME}: {name} has the shape {np.shape(mask)}, not {wanted}")
    if mask.dtype.kind not in "bf":
        raise TypeError(f"{_NAME}: {name} holds bools or floats, not {mask.dtype}")
    mask = mask.reshape(shapes[mask.shape])
    return ops.where(mask, -math.inf, scores) if mask.dtype.kind == "b" else scores + mask


class TransformerEncoderLayer(Module):
    """Self-attention and a feed-forward network, each with a residual and a layer norm."""

    @public
    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[[Tensor], Tensor] = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        if not (callable(activation) or activation in _ACTIVATIONS):
            raise ValueError(f"the activation is 'relu', 'gelu' or a function, not {activation!r}")
        self.self_attn = MultiheadAttention(
            d_model, nhead, dropout, bias, batch_first=batch_first, device=device, dtype=dtype
        )
        self.linear1 = Linear(d_model, dim_feedforward, bias, device, dtype)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias, device, dtype)
        self.norm1 = LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype)
        self.norm2 = LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype)
        self.dropout1, self.dropout2 = Dropout(dropout), Dropout(dropout)
        self.activation = activation if callable(activation) else _ACTIVATIONS[activation]
        self.norm_first = norm_first

    def forward(
        self,
        src: Any,
        src_mask: Any = None,
        src_key_padding_mask: Any = None,
        is_causal: bool = False,
    ) -> Tensor:
        def attend(x: Tensor) -> Any:
            out, _ = self.self_attn(
                x, x, x, src_key_padding_mask, False, src_mask, is_causal=is_causal
            )
            return self.dropout1(out)

        def feed_forward(x: Tensor) -> Any:
            return self.dropout2(self.linear2(self.dropout(self.activation(self.linear1(x)))))

        x: Tensor = gathered("TransformerEncoderLayer", self.linear1.weight, src)[1]
        for block, norm in (attend, self.norm1), (feed_forward, self.norm2):
            x = x + block(norm(x)) if self.norm_first else norm(x + block(x))
        return x
