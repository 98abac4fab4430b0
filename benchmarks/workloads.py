"""The kernels' launches, with their inputs and the right answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

KERNELS = Path(__file__).parent / "kernels"
THREADS = 256
TILE = 16


@dataclass(frozen=True)
class Workload:
    """The last argument is the result. Runs after the first need not leave `expected` in it."""

    kernel: str
    size: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    scalars: tuple[np.generic, ...]
    arrays: tuple[NDArray[Any], ...]
    expected: NDArray[Any]
    shared_bytes: int = 0

    @property
    def name(self) -> str:
        return f"{self.kernel.replace('_', ' ')} {self.size}".strip()

    @property
    def source(self) -> str:
        return (KERNELS / f"{self.kernel}.cu").read_text(encoding="utf-8")

    def check(self, result: NDArray[Any], who: str) -> None:
        message = f"{who} got {self.name} wrong"
        np.testing.assert_allclose(result, self.expected, rtol=1e-4, err_msg=message)


def nothing() -> Workload:
    unused = _random(1)
    return Workload("nothing", "", (1,), (1,), (), (unused,), unused)


def saxpy(power: int) -> Workload:
    n = 1 << power
    x, y = _random(2, n)
    scalars = np.int32(n), np.float32(2)
    return Workload("saxpy", f"2^{power}", (n // THREADS,), (THREADS,), scalars, (x, y), 2 * x + y)


def matmul(kind: str, n: int) -> Workload:
    a, b = _random(2, n, n)
    grid, arrays = (n // TILE, n // TILE), (a, b, np.zeros_like(a))
    return Workload(f"{kind}_matmul", str(n), grid, (TILE, TILE), (np.int32(n),), arrays, a @ b)


def tree_sum(power: int) -> Workload:
    x = _random(1 << power)
    sums = x.reshape(-1, THREADS).sum(1)
    scalars, arrays = (np.int32(len(x)),), (x, np.zeros_like(sums))
    return Workload(
        "tree_sum", f"2^{power}", sums.shape, (THREADS,), scalars, arrays, sums, 4 * THREADS
    )


def full_size() -> list[Workload]:
    return [saxpy(24), matmul("naive", 512), matmul("tiled", 512), tree_sum(22)]


def simulator_size() -> list[Workload]:
    return [saxpy(14), matmul("naive", 64), matmul("tiled", 48), tree_sum(11)]


def _random(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).random(shape, np.float32)
