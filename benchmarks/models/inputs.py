"""Seeded float32 arrays. A layer is a weight of shape (inputs, outputs), and a bias."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Layer = tuple[Array, Array]
Step = Callable[[], Any]

HEADS = 8
XOR_RATE, MLP_RATE = 0.05, 1e-3

_rng = np.random.default_rng(0)


def signed(*shape: int, size: float = 1.0) -> Array:
    return (_rng.random(shape, np.float32) * 2 - 1) * np.float32(size)


def layers(*widths: int) -> list[Layer]:
    pairs = itertools.pairwise(widths)
    return [(signed(a, b, size=a**-0.5), signed(b, size=a**-0.5)) for a, b in pairs]


def xor() -> tuple[Array, Array, list[Layer]]:
    x = np.array(list(itertools.product((0, 1), repeat=2)), np.float32)
    return x, x.sum(1, keepdims=True) % 2, layers(2, 16, 1)


def mlp() -> tuple[Array, Array, list[Layer]]:
    return abs(signed(1024, 4096)), abs(signed(1024, 16)), layers(4096, 128, 64, 16)


def encoder(sequence: int, width: int) -> tuple[Array, list[Layer]]:
    """The layers are: queries, keys and values; output; two feed-forward; two norms."""
    dense = [*layers(width, 3 * width), *layers(width, width, 4 * width, width)]
    norms = [(1 + signed(width, size=0.1), signed(width, size=0.1)) for _ in range(2)]
    return signed(sequence, width), dense + norms


def chain_of(xp: Any, a: Any, b: Any) -> Any:
    """Eight elementwise operations and a sum."""
    grown = xp.exp(a * xp.tanh(0.5 + a * b))
    return xp.sqrt(xp.abs(b + grown)).sum()


def encoder_of(xp: Any, x: Any, weights: list[Any]) -> Any:
    """A post-norm encoder layer with ReLU, for NumPy or JAX."""
    joint, output, up, down, *norms = weights

    def dense(h: Any, layer: Any) -> Any:
        return h @ layer[0] + layer[1]

    def normalised(h: Any, layer: Any) -> Any:
        h = h - h.mean(1, keepdims=True)
        return h * ((h * h).mean(1, keepdims=True) + 1e-5) ** -0.5 * layer[0] + layer[1]

    q, k, v = dense(x, joint).reshape(len(x), 3, HEADS, -1).transpose(1, 2, 0, 3)
    scores = q * q.shape[2] ** -0.5 @ k.mT
    scores -= scores.max(2, keepdims=True)
    scores = xp.exp(scores)
    attended = (scores @ v / scores.sum(2, keepdims=True)).swapaxes(0, 1).reshape(x.shape)
    h = normalised(x + dense(attended, output), norms[0])
    return normalised(h + dense(xp.maximum(dense(h, up), 0), down), norms[1])
