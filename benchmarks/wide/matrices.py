"""Square matrices of `n` rows, dense and sparse."""

from dataclasses import replace

import numpy as np

from benchmarks.workloads import Array, Plan, Workload, blocks, floats, integers

_LONGEST_ROW = 32  # Of a sparse matrix. Each length up to it is as likely.


def transpose(plan: Plan, tile: int | None = None) -> Workload:
    n = plan.n
    x, grid = floats(n, n), (blocks(n, tile),) * 2 if tile else plan.over(n, n)
    return plan.launch(grid, [x, np.zeros_like(x), n, n], x.T, loops="transpose")


def matmul(plan: Plan, tile: int | None = None) -> Workload:
    n = plan.n
    (a, b), grid = floats(2, n, n), (blocks(n, tile),) * 2 if tile else plan.over(n, n)
    return plan.launch(grid, [a, b, np.zeros_like(a), n, n, n], a @ b, loops="matmul")


def matmul_1d_registers(plan: Plan) -> Workload:
    return replace(matmul(plan, 64), template={"BM": 64, "BN": 64, "BK": 8, "TM": 8})


def matmul_2d_registers(plan: Plan) -> Workload:
    return matmul(replace(plan, n=plan.n - plan.n % 4), 64)


def spmv_csr(plan: Plan, lanes: int = 1) -> Workload:
    """`lanes` threads share a row."""
    (start, _, column), x = _sparse(plan.n), floats(plan.n)
    value = floats(len(column))
    arguments = [plan.n, start, column, value, x, np.zeros_like(x)]
    expected = np.add.reduceat(value * x[column], start[:-1])
    return plan.launch(plan.over(plan.n * lanes), arguments, expected, loops="spmv_csr")


def spmv_coo(plan: Plan) -> Workload:
    (_, row, column), x = _sparse(plan.n), floats(plan.n)
    value = floats(len(column))
    arguments = [len(row), row, column, value, x, np.zeros_like(x)]
    return plan.launch(plan.over(len(row)), arguments, np.bincount(row, value * x[column]))


def breadth_first(plan: Plan) -> Workload:
    """One step, from a frontier of an eighth of the vertices."""
    start, vertex, neighbour = _sparse(plan.n)
    frontier = np.random.default_rng(0).permutation(plan.n)[: plan.n // 8].astype(np.int32)
    level, expected = np.full((2, plan.n), -1, np.int32)
    level[frontier] = 0
    expected[neighbour[level[vertex] == 0]] = 1
    expected[frontier] = 0
    found, count = np.zeros_like(level), np.zeros(1, np.int32)
    arguments = [start, neighbour, level, frontier, len(frontier), found, count, 1]
    return plan.launch(plan.over(len(frontier)), arguments, expected, result=2, restored=(2, 5))


def _sparse(n: int) -> tuple[Array, Array, Array]:
    """Where each row starts, and each entry's row and column."""
    lengths = integers(1, _LONGEST_ROW + 1, n)
    row = np.arange(n, dtype=np.int32).repeat(lengths)
    return np.pad(lengths.cumsum(dtype=np.int32), (1, 0)), row, integers(0, n, len(row))
