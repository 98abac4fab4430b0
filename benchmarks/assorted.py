"""Launches of a dozen ordinary kernels, each of a kind that is hard for a CPU in its own way.

Most have no guard for a ragged end, so their sizes are cut down to whole blocks.
"""

from collections.abc import Callable

import numpy as np

from benchmarks.workloads import (
    THREADS,
    TILE,
    Plan,
    Shape,
    Workload,
    floats,
    integers,
    matmul_for,
)


def kernels(side: int = 2048) -> list[Workload]:
    """Most work on `side` squared elements. It is a multiple of 256."""
    count, line, tile = side * side, (THREADS,), (TILE, TILE)
    table: list[tuple[str, Callable[[Plan], Workload], int, Shape]] = [
        ("row_sums", row_sums, side, line),
        ("swapped_matmul", matmul_for, side // 4, tile),
        ("tiled_transpose", tiled_transpose, side, tile),
        ("shared_histogram", shared_histogram, count, line),
        ("tree_scan", tree_scan, count, line),
        ("float32_math", functions, count, line),
        ("float64_math", functions, count, line),
        ("single_threads", single_threads, count // 8, (1,)),
        ("local_array", local_array, count // 32, line),
        ("divergent_loop", divergent_loop, count // 8, line),
        ("divided_index", divided_index, side, line),
        ("grid_stride", grid_stride, count, line),
    ]
    return [make(Plan(file, "", n, block)) for file, make, n, block in table]


def row_sums(plan: Plan) -> Workload:
    rows = _whole(plan)
    x, sums = floats(rows, plan.n), np.zeros(rows, np.float32)
    return plan.launch(plan.over(rows), [plan.n, x, sums], x.sum(1), implied=(rows,))


def tiled_transpose(plan: Plan) -> Workload:
    n = _whole(plan)
    x = floats(n, n)
    return plan.launch(plan.over(n, n), [n, x, np.zeros_like(x)], x.T)


def shared_histogram(plan: Plan) -> Workload:
    x = integers(0, 256, plan.n)
    arguments = [plan.n, x, np.zeros(256, np.int32)]
    return plan.launch(plan.striding(), arguments, np.bincount(x, minlength=256))


def tree_scan(plan: Plan) -> Workload:
    x = floats(_whole(plan) // THREADS, THREADS)
    return plan.launch((len(x),), [x, np.zeros_like(x)], x.cumsum(1), implied=(x.size,))


def functions(plan: Plan) -> Workload:
    n = _whole(plan)
    x = floats(n).astype(plan.file.removesuffix("_math"))
    expected = np.exp(-x) * np.cos(x) + np.log(2 + x)
    return plan.launch(plan.over(n), [x, np.zeros_like(x)], expected, implied=(n,))


def single_threads(plan: Plan) -> Workload:
    a, b = floats(2, plan.n)
    arguments = [a, b, np.zeros_like(a)]
    return plan.launch((plan.n,), arguments, a + b, loops="vector_add", implied=(plan.n,))


def local_array(plan: Plan) -> Workload:
    n = _whole(plan)
    digits = integers(0, 10, 32, n)
    commonest = np.max([(digits == digit).sum(0) for digit in range(10)], 0)
    return plan.launch(plan.over(n), [n, digits, np.zeros(n, np.int32)], commonest)


def divergent_loop(plan: Plan) -> Workload:
    n = _whole(plan)
    a, b = integers(1, 1 << 30, 2, n)
    return plan.launch(plan.over(n), [a, b, np.zeros_like(a)], np.gcd(a, b), implied=(n,))


def divided_index(plan: Plan) -> Workload:
    n = plan.n
    while n * n % plan.threads:
        n -= 1
    x = floats(n, n)
    expected = x + np.roll(x, -1, 1) + np.roll(x, -1, 0)
    return plan.launch(plan.over(n * n), [n, x, np.zeros_like(x)], expected)


def grid_stride(plan: Plan) -> Workload:
    a, b = floats(2, plan.n)
    return plan.launch(plan.striding(), [plan.n, a, b, np.zeros_like(a)], a * b)


def _whole(plan: Plan) -> int:
    return plan.n - plan.n % plan.block[0]
