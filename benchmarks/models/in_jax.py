"""The workloads under `jax.jit` on the CPU, with donated buffers."""

import functools
from typing import Any

import jax
from jax import numpy as jnp

from benchmarks.models import inputs
from benchmarks.models.inputs import Array, Layer, Step

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_cpu_enable_async_dispatch", False)  # A hand-over would slow small steps.


def fill() -> Step:
    return _jitted(jnp.ones_like, jnp.zeros(1))


def xor(x: Array, y: Array, layers: list[Layer]) -> Step:
    def entropy(z: Any, y: Any) -> Any:
        return jnp.mean(jax.nn.softplus(z) - z * y)

    return _training(x, y, layers, jax.nn.sigmoid, entropy, inputs.XOR_RATE)


def mlp(x: Array, y: Array, layers: list[Layer]) -> Step:
    return _training(
        x, y, layers, jax.nn.gelu, lambda z, y: jnp.mean((z - y) ** 2), inputs.MLP_RATE
    )


def encoder(x: Array, layers: list[Layer]) -> Step:
    return _jitted(functools.partial(inputs.encoder_of, jnp), x, layers)


def matmul(a: Array, b: Array) -> Step:
    return _jitted(jnp.matmul, a, b)


def chain(a: Array, b: Array) -> Step:
    return _jitted(functools.partial(inputs.chain_of, jnp), a, b)


def _jitted(function: Any, *arrays: Any) -> Step:
    compiled, resident = jax.jit(function), jax.device_put(arrays)
    return lambda: compiled(*resident).block_until_ready()


def _training(
    x: Array, y: Array, layers: list[Layer], activation: Any, measure: Any, rate: float
) -> Step:
    def loss_of(weights: Any, h: Any, y: Any) -> Any:
        for weight, bias in weights[:-1]:
            h = activation(h @ weight + bias)
        return measure(h @ weights[-1][0] + weights[-1][1], y)

    def update(weights: Any, means: Any, squares: Any, count: Any, x: Any, y: Any) -> Any:
        loss, gradients = jax.value_and_grad(loss_of)(weights, x, y)
        means = jax.tree.map(lambda m, g: m + 0.1 * (g - m), means, gradients)
        squares = jax.tree.map(lambda v, g: v + 0.001 * (g * g - v), squares, gradients)
        pace, scale = rate / (1 - 0.9**count), (1 - 0.999**count) ** -0.5
        weights = jax.tree.map(
            lambda w, m, v: w - pace * m / (jnp.sqrt(v) * scale + 1e-8), weights, means, squares
        )
        return loss, weights, means, squares, count + 1

    compiled, data = jax.jit(update, donate_argnums=range(4)), jax.device_put((x, y))
    state = [jax.tree.map(make, layers) for make in (jnp.array, jnp.zeros_like, jnp.zeros_like)]
    state.append(jnp.float32(1))

    def step() -> Any:
        loss, *state[:] = compiled(*state, *data)
        return loss.block_until_ready()

    return step
