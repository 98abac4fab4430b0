"""Layers of neural networks. Most work on the rows of a square matrix of `n`."""

import numpy as np

from benchmarks.workloads import Array, Plan, Shape, Workload, blocks, floats

_EPSILON = 1e-5
_MAPS = 16
_HEADS, _HEAD_WIDTH, _KEYS_IN_A_TILE = 4, 32, 32


def softmax_block(plan: Plan) -> Workload:
    return _softmax_launch(plan, (plan.n,), 4 * plan.threads)


def softmax_online(plan: Plan) -> Workload:
    return _softmax_launch(plan, plan.over(32 * plan.n), 0)


def layer_norm(plan: Plan) -> Workload:
    n = plan.n
    x, (gain, shift) = floats(n, n), floats(2, n)
    normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + _EPSILON)
    arguments = [np.zeros_like(x), x, gain, shift, n, _EPSILON]
    return plan.launch((n,), arguments, normal * gain + shift, result=0, implied=(n,))


def rms_norm(plan: Plan) -> Workload:
    n = plan.n
    x, weight = floats(n, n).astype(np.float16), floats(n).astype(np.float16)
    expected = x / np.sqrt(np.square(x, dtype=float).mean(1, keepdims=True) + _EPSILON) * weight
    arguments = [np.zeros_like(x), x, weight, n, _EPSILON]
    return plan.launch((n,), arguments, expected, result=0, tolerance=1e-3, implied=(n,))


def argmax(plan: Plan) -> Workload:
    n = plan.n
    x, where = floats(n, n), np.zeros(n, np.int64)
    return plan.launch((blocks(n, plan.block[1]),), [x, where, n, n], x.argmax(1))


def max_pool(plan: Plan) -> Workload:
    n = plan.n
    x = floats(_MAPS, n, n)
    even = np.pad(x, ((0, 0), (0, n % 2), (0, n % 2)))
    expected = np.max([even[:, dy::2, dx::2] for dy in (0, 1) for dx in (0, 1)], 0)
    arguments = [x, np.zeros_like(expected), expected.size, n, n, 2]
    return plan.launch(plan.over(expected.size), arguments, expected)


def attention(plan: Plan) -> Workload:
    """Causal, over a sequence of `n`."""
    n = plan.n
    q, k, v = 2 * floats(3, _HEADS, n, _HEAD_WIDTH) - 1
    scores = np.where(np.tri(n, dtype=bool), q @ k.mT / np.sqrt(_HEAD_WIDTH), -np.inf)
    return plan.launch(
        (*plan.over(n), _HEADS),
        [q, k, v, np.zeros_like(q), n],
        _softmax(scores) @ v,
        shared_bytes=2 * 4 * _KEYS_IN_A_TILE * _HEAD_WIDTH,
        template={"D": _HEAD_WIDTH, "TILE": _KEYS_IN_A_TILE, "CAUSAL": "true"},
        implied=(_HEADS, _HEAD_WIDTH),
    )


def _softmax_launch(plan: Plan, grid: Shape, shared_bytes: int) -> Workload:
    x = 8 * floats(plan.n, plan.n)
    arguments = [x, np.zeros_like(x), plan.n, plan.n]
    return plan.launch(grid, arguments, _softmax(x), shared_bytes=shared_bytes, loops="softmax")


def _softmax(x: Array) -> Array:
    weights = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))
