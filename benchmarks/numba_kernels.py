"""The kernels in `kernels/`, as a user of Numba would write them.

Sums start as `float32(0)`, since with `0.0` Numba would add in float64, which C++ does not.
Numba's simulator runs them too, and needs `cuda` to be a global of their module.
"""

import math
from typing import Any

from numba import cuda, float32, int32

from benchmarks.workloads import THREADS, TILE


def saxpy(n: int, a: float, x: Any, y: Any) -> None:
    i = cuda.grid(1)
    if i < n:
        y[i] = a * x[i] + y[i]


def naive_matmul(n: int, a: Any, b: Any, c: Any) -> None:
    col, row = cuda.grid(2)
    if row >= n or col >= n:
        return
    total = float32(0)
    for k in range(a.shape[1]):
        total += a[row, k] * b[k, col]
    c[row, col] = total


def swapped_matmul(n: int, a: Any, b: Any, c: Any) -> None:
    row, col = cuda.grid(2)
    total = float32(0)
    for k in range(n):
        total += a[row, k] * b[k, col]
    c[row, col] = total


def tiled_matmul(n: int, a: Any, b: Any, c: Any) -> None:
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    col, row = cuda.grid(2)
    total = float32(0)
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
    part[t] = x[i] if i < n else float32(0)
    cuda.syncthreads()
    reach = cuda.blockDim.x // 2
    while reach > 0:
        if t < reach:
            part[t] += part[t + reach]
        cuda.syncthreads()
        reach //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = part[0]


def row_sums(n: int, x: Any, sums: Any) -> None:
    row = cuda.grid(1)
    total = float32(0)
    for value in x[row]:
        total += value
    sums[row] = total


def tiled_transpose(n: int, x: Any, y: Any) -> None:
    tile = cuda.shared.array((16, 17), float32)
    i, j = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * 16, cuda.blockIdx.y * 16
    tile[j, i] = x[top + j, left + i]
    cuda.syncthreads()
    y[left + j, top + i] = tile[i, j]


def shared_histogram(n: int, x: Any, counts: Any) -> None:
    bins, t = cuda.shared.array(256, int32), cuda.threadIdx.x
    bins[t] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        cuda.atomic.add(bins, x[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, t, bins[t])


def tree_scan(x: Any, y: Any) -> None:
    part = cuda.shared.array(256, float32)
    t, block = cuda.threadIdx.x, cuda.blockIdx.x
    part[t] = x[block, t]
    reach = 1
    while reach < 256:
        cuda.syncthreads()
        at = (t + 1) * 2 * reach - 1
        if at < 256:
            part[at] += part[at - reach]
        reach *= 2
    reach = 64
    while reach > 0:
        cuda.syncthreads()
        at = (t + 1) * 2 * reach - 1
        if at + reach < 256:
            part[at + reach] += part[at]
        reach //= 2
    cuda.syncthreads()
    y[block, t] = part[t]


def float32_math(x: Any, y: Any) -> None:
    i = cuda.grid(1)
    y[i] = math.exp(-x[i]) * math.cos(x[i]) + math.log(float32(2) + x[i])


float64_math = float32_math


def single_threads(a: Any, b: Any, c: Any) -> None:
    i = cuda.blockIdx.x
    c[i] = a[i] + b[i]


def local_array(n: int, digits: Any, counts: Any) -> None:
    i, seen, best = cuda.grid(1), cuda.local.array(10, int32), 0
    for digit in range(10):
        seen[digit] = 0
    for k in range(32):
        seen[digits[k, i]] += 1
    for digit in range(10):
        best = max(best, seen[digit])
    counts[i] = best


def divergent_loop(x: Any, y: Any, divisors: Any) -> None:
    i = cuda.grid(1)
    a, b = x[i], y[i]
    while b != 0:
        a, b = b, a % b
    divisors[i] = a


def divided_index(n: int, x: Any, y: Any) -> None:
    i = cuda.grid(1)
    row, col = i // n, i % n
    y[i] = x[i] + x[row * n + (col + 1) % n] + x[(row + 1) % n * n + col]


def grid_stride(n: int, a: Any, b: Any, c: Any) -> None:
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        c[i] = a[i] * b[i]


def stencil(n: int, x: Any, y: Any) -> None:
    j, i = cuda.grid(2)
    if 0 < i < n - 1 and 0 < j < n - 1:
        y[i, j] = float32(0.25) * (x[i - 1, j] + x[i + 1, j] + x[i, j - 1] + x[i, j + 1])


# The shapes of those whose arrays the workloads have in other shapes.
SHAPES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("float32_math", "float64_math", "divided_index", "grid_stride"), (-1,)),
    "tree_scan": (-1, THREADS),
}
