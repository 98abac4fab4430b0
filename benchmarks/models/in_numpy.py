"""The workloads in NumPy, with gradients worked out by hand."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.models import inputs
from benchmarks.models.inputs import Array, Layer, Step

WithSlope = tuple[Any, Any]


def fill() -> Step:
    x = np.zeros(1, np.float32)
    return lambda: x.fill(1)


def xor(x: Array, y: Array, layers: list[Layer]) -> Step:
    def sigmoid(z: Array) -> WithSlope:
        s = 1 / (np.exp(-z) + 1)
        return s, s - s * s

    def entropy(z: Array) -> WithSlope:
        return np.mean(np.logaddexp(z, 0) - z * y), (1 / (np.exp(-z) + 1) - y) / z.size

    return _training(x, layers, sigmoid, entropy, inputs.XOR_RATE)


def mlp(x: Array, y: Array, layers: list[Layer]) -> Step:
    linear, cubic = math.sqrt(2 / math.pi), math.sqrt(2 / math.pi) * 0.044715

    def gelu(z: Array) -> WithSlope:
        bent = cubic * z * z
        gate = np.tanh(z * (linear + bent)) * 0.5 + 0.5
        out = z * gate
        return out, gate + out * (1 - gate) * (2 * linear + 6 * bent)

    def squared(z: Array) -> WithSlope:
        error = z - y
        return np.mean(error * error), error * (2 / z.size)

    return _training(x, layers, gelu, squared, inputs.MLP_RATE)


def encoder(x: Array, layers: list[Layer]) -> Step:
    return lambda: inputs.encoder_of(np, x, layers)


def matmul(a: Array, b: Array) -> Step:
    out = np.empty_like(a)
    return lambda: np.matmul(a, b, out=out)


def chain(a: Array, b: Array) -> Step:
    return lambda: inputs.chain_of(np, a, b)


def _training(
    x: Array,
    layers: list[Layer],
    activation: Callable[[Array], WithSlope],
    measure: Callable[[Array], WithSlope],
    rate: float,
) -> Step:
    states = [[(a.copy(), np.zeros_like(a), np.zeros_like(a)) for a in layer] for layer in layers]
    counts = itertools.count(1)

    def step() -> Any:
        h, trail, count = x, list[WithSlope](), next(counts)
        for (weight, _, _), (bias, _, _) in states:
            out, slope = (activation if len(trail) < len(states) - 1 else measure)(
                h @ weight + bias
            )
            trail.append((h, slope))
            h = out
        pace, scale, above = rate / (1 - 0.9**count), (1 - 0.999**count) ** -0.5, None
        for layer, (given, slope) in zip(states[::-1], trail[::-1], strict=True):
            delta = slope if above is None else above * slope
            above = None if given is x else delta @ layer[0][0].T
            for (value, mean, square), g in zip(
                layer, (given.T @ delta, delta.sum(0)), strict=True
            ):
                mean += 0.1 * (g - mean)
                square += 0.001 * (g * g - square)
                value -= pace * mean / (np.sqrt(square) * scale + 1e-8)
        return h

    return step
