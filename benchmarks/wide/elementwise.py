"""A thread for each of `n` elements."""

import math

import numpy as np

from benchmarks.workloads import Array, Plan, Workload, blocks, floats, integers

_DARTS = 100


def vector_add(plan: Plan) -> Workload:
    a, b = floats(2, plan.n)
    return plan.launch(plan.over(plan.n), [a, b, np.zeros_like(a), plan.n], a + b)


def daxpy(plan: Plan) -> Workload:
    x, y = floats(2, plan.n).astype(float)
    arguments = [np.uint64(plan.n), np.float64(0.3), x, y]
    return plan.launch(plan.striding(), arguments, y + 0.3 * x)


def relu(plan: Plan) -> Workload:
    x = floats(plan.n) - 0.5
    return plan.launch(plan.over(plan.n // 4), [x, np.zeros_like(x), plan.n], np.maximum(x, 0))


def gelu(plan: Plan) -> Workload:
    x = 6 * floats(plan.n) - 3
    expected = 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return plan.launch(plan.over(blocks(plan.n, 3)), [x, plan.n], expected, restored=(0,))


def reverse(plan: Plan) -> Workload:
    x = integers(0, 1 << 30, plan.n)
    return plan.launch(plan.over(plan.n // 2), [x, plan.n], x[::-1], template={"T": "int"})


def black_scholes(plan: Plan) -> Workload:
    rate, vol = 0.02, 0.3
    spot, strike, years = 0.5 + 2.5 * floats(3, plan.n)
    erfc = np.vectorize(math.erfc)
    spread, discounted = vol * np.sqrt(years), strike * np.exp(-rate * years)
    d1 = (np.log(spot / discounted) / spread + spread / 2).astype(float)
    call = (spot * erfc(-d1 / math.sqrt(2)) - discounted * erfc((spread - d1) / math.sqrt(2))) / 2
    arguments = [*np.zeros((2, plan.n), np.float32), spot, strike, years, rate, vol, plan.n]
    return plan.launch(plan.over(plan.n), arguments, call, result=0)


def monte_carlo(plan: Plan) -> Workload:
    grid = plan.over(plan.n)
    state = np.arange(grid[0] * plan.threads, dtype=np.uint32) * np.uint32(2654435761) | 1

    def squared_draw() -> Array:
        state[:] ^= state << 13
        state[:] ^= state >> 17
        state[:] ^= state << 5
        return (state >> 16).astype(np.int64) ** 2

    hits = sum(np.sum(squared_draw() + squared_draw() < 2**32) for _ in range(_DARTS))
    arguments = [np.zeros(1, np.uint64), _DARTS]
    return plan.launch(grid, arguments, np.array([hits]), implied=(len(state),))


def n_body(plan: Plan) -> Workload:
    bodies = floats(plan.n, 4)
    r = bodies.T[:3, None] - bodies.T[:3, :, None]
    squares = np.square(r).sum(0) + 0.01
    expected = (r * (bodies[:, 3] / (squares * np.sqrt(squares)))).sum(2).T
    arguments = [bodies, np.zeros((plan.n, 3), np.float32), plan.n]
    return plan.launch(plan.over(plan.n), arguments, expected, shared_bytes=16 * plan.threads)
