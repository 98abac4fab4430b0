"""The kernels in Numba's dialect. The simulator needs `cuda` to be a global of their module."""

from typing import Any

from numba import cuda, float32

from benchmarks.workloads import THREADS, TILE


def saxpy(n: int, a: float, x: Any, y: Any) -> None:
    i = cuda.grid(1)
    if i < n:
        y[i] = a * x[i] + y[i]


def naive_matmul(n: int, a: Any, b: Any, c: Any) -> None:
    col, row = cuda.grid(2)
    if row >= n or col >= n:
        return
    total = 0.0
    for k in range(n):
        total += a[row, k] * b[k, col]
    c[row, col] = total


def tiled_matmul(n: int, a: Any, b: Any, c: Any) -> None:
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    col, row = cuda.grid(2)
    total = 0.0
    for tile in range(n // TILE):
        a_tile[y, x] = a[row, tile * TILE + x]
        b_tile[y, x] = b[tile * TILE + y, col]
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()
    c[row, col] = total


def tree_sum(n: int, x: Any, sums: Any) -> None:
    part = cuda.shared.array(THREADS, float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    part[t] = x[i] if i < n else 0
    cuda.syncthreads()
    reach = cuda.blockDim.x // 2
    while reach > 0:
        if t < reach:
            part[t] += part[t + reach]
        cuda.syncthreads()
        reach //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = part[0]
