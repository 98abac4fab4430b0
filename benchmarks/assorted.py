"""Ordinary kernels of kinds that the emulator has not been tuned for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.workloads import THREADS, TILE, Workload, matmul

_STRIDING_BLOCKS = 64


def kernels(side: int = 2048) -> list[Workload]:
    """Most work on `side` squared elements. It is a multiple of 256."""
    rng, count = np.random.default_rng(0), side * side
    x, y = rng.random((2, side, side), np.float32)
    wide, few = x.astype(np.float64), count // 8
    values = rng.integers(0, 256, count, np.int32)
    digits = rng.integers(0, 10, (32, few // 4), np.int32)
    commonest = np.max([(digits == digit).sum(0) for digit in range(10)], 0).astype(np.int32)
    a, b = rng.integers(1, 1 << 30, (2, few), np.int32)
    short_x, short_y = x.ravel()[:few], y.ravel()[:few]
    tiles = (side // TILE, side // TILE), (TILE, TILE)
    striding = (_STRIDING_BLOCKS,), (THREADS,)
    return [
        _work("row_sums", [x], x.sum(1), n=side),
        matmul("swapped", side // 4),
        _work("tiled_transpose", [x], x.T, n=side, shape=tiles),
        _work("shared_histogram", [values], np.bincount(values).astype(np.int32), count, striding),
        _work("tree_scan", [x], x.reshape(-1, THREADS).cumsum(1)),
        _work("float32_math", [x], np.exp(-x) * np.cos(x) + np.log(2 + x)),
        _work("float64_math", [wide], np.exp(-wide) * np.cos(wide) + np.log(2 + wide)),
        _work("single_threads", [short_x, short_y], short_x + short_y, shape=((few,), (1,))),
        _work("local_array", [digits], commonest, n=len(commonest)),
        _work("divergent_loop", [a, b], np.gcd(a, b)),
        _work("divided_index", [x], x + np.roll(x, -1, 1) + np.roll(x, -1, 0), n=side),
        _work("grid_stride", [x, y], x * y, n=count, shape=striding),
    ]


def _work(
    kernel: str,
    given: list[NDArray[Any]],
    expected: NDArray[Any],
    n: int | None = None,
    shape: tuple[tuple[int, ...], tuple[int, ...]] | None = None,
) -> Workload:
    """By default it has a thread for each element of the result."""
    grid, block = shape or ((expected.size // THREADS,), (THREADS,))
    scalars = () if n is None else (np.int32(n),)
    arrays = (*given, np.zeros(expected.shape, expected.dtype))
    return Workload(kernel, "", grid, block, scalars, arrays, expected)
