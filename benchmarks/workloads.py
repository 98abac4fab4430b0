"""The kernels' launches, with their inputs and the right answers."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

KERNELS = Path(__file__).parent / "kernels"
COURSE = Path(__file__).parents[1] / "tests" / "course" / "kernels"
THREADS = 256
TILE = 16
_STRIDING_BLOCKS = 64
# The head of a kernel, with its name and its parameters.
SIGNATURE = re.compile(r"__global__\s+void\s+(?:__launch_bounds__\(\w+\)\s+)?(\w+)\(([^)]*)\)")

Shape = tuple[int, ...]
Array = NDArray[Any]


@dataclass(frozen=True)
class Workload:
    """A launch of the first kernel in a file. Only its first run need give `expected`."""

    file: str
    size: str
    grid: Shape
    block: Shape
    arguments: tuple[np.generic | Array, ...]
    expected: Array
    shared_bytes: int = 0
    result: int = -1  # Which of the arrays it is.
    tolerance: float = 1e-4  # For floats.
    is_ordered: bool = True  # Whether the order of the result's elements counts.
    restored: tuple[int, ...] = ()  # Arrays that each run must find as the first did.
    template: Mapping[str, int | str] = field(default_factory=dict)
    constants: Mapping[str, Array] = field(default_factory=dict)
    loops: str = ""  # The C function that does the same job, if it is not named as the file is.
    implied: tuple[int, ...] = ()  # What that must be told, and the kernel takes from its grid.

    @property
    def name(self) -> str:
        return f"{self.file.replace('_', ' ')} {self.size}".strip()

    @property
    def source(self) -> str:
        own, lesson = (folder / f"{self.file}.cu" for folder in (KERNELS, COURSE))
        return (own if own.exists() else lesson).read_text(encoding="utf-8")

    @property
    def kernel(self) -> str:
        return next(SIGNATURE.finditer(self.source))[1]

    @property
    def scalars(self) -> list[np.generic]:
        return [x for x in self.arguments if isinstance(x, np.generic)]

    @property
    def arrays(self) -> list[Array]:
        return [x for x in self.arguments if isinstance(x, np.ndarray)]

    def bound_to(self, arrays: list[Any]) -> list[Any]:
        """The arguments, with a contender's own copies in place of the arrays."""
        copies = iter(arrays)
        return [next(copies) if isinstance(x, np.ndarray) else x for x in self.arguments]

    def check(self, result: Array, who: str) -> None:
        message, expected = f"{who} got {self.name} wrong", self.expected
        if not self.is_ordered:
            result, expected = np.sort(result), np.sort(expected)
        if np.array_equal(result, expected):
            return
        relative = self.tolerance if result.dtype.kind == "f" else 0
        absolute = relative * np.abs(expected).mean(dtype=float)
        np.testing.assert_allclose(result, expected, relative, absolute, False, message)


@dataclass(frozen=True)
class Plan:
    """A workload before its inputs are made. What `n` counts is up to the function that does so."""

    file: str
    size: str
    n: int
    block: Shape

    @property
    def threads(self) -> int:
        return math.prod(self.block)

    def over(self, *extent: int) -> Shape:
        """The grid with a thread for each element, with x first."""
        return tuple(map(blocks, extent, self.block))

    def striding(self) -> Shape:
        """The grid of a loop that strides over `n` elements."""
        return min(self.over(self.n), (_STRIDING_BLOCKS,))

    def launch(
        self, grid: Shape, arguments: list[Any], expected: Array, **options: Any
    ) -> Workload:
        """Python's numbers are taken as `int` and `float`."""
        types = {int: np.int32, float: np.float32}
        typed = tuple(types[type(x)](x) if type(x) in types else x for x in arguments)
        return Workload(self.file, self.size, grid, self.block, typed, expected, **options)


def blocks(count: int, each: int) -> int:
    return math.ceil(count / each)


def floats(*shape: int) -> NDArray[np.float32]:
    """From 0 to 1."""
    return np.random.default_rng(shape).random(shape, np.float32)


def integers(low: int, high: int, *shape: int, dtype: Any = np.int32) -> Array:
    return np.random.default_rng(shape).integers(low, high, shape, dtype)


def nothing() -> Workload:
    unused = floats(1)
    return Workload("nothing", "", (1,), (1,), (unused,), unused)


def saxpy(power: int) -> Workload:
    return saxpy_for(Plan("saxpy", f"2^{power}", 1 << power, (THREADS,)))


def matmul(kind: str, n: int) -> Workload:
    return matmul_for(Plan(f"{kind}_matmul", str(n), n, (TILE, TILE)))


def tree_sum(power: int) -> Workload:
    return tree_sum_for(Plan("tree_sum", f"2^{power}", 1 << power, (THREADS,)))


def saxpy_for(plan: Plan) -> Workload:
    x, y = floats(2, plan.n)
    return plan.launch(plan.over(plan.n), [plan.n, 2.0, x, y], 2 * x + y)


def matmul_for(plan: Plan) -> Workload:
    """Of whole blocks."""
    n = plan.n - plan.n % math.lcm(*plan.block)
    a, b = floats(2, n, n)
    return plan.launch(plan.over(n, n), [n, a, b, np.zeros_like(a)], a @ b, loops="square_matmul")


def tree_sum_for(plan: Plan) -> Workload:
    x, each = floats(plan.n), plan.threads
    sums = np.add.reduceat(x, np.arange(0, plan.n, each))
    arguments = [plan.n, x, np.zeros_like(sums)]
    return plan.launch(sums.shape, arguments, sums, shared_bytes=4 * each, implied=(each,))


def full_size() -> list[Workload]:
    return [saxpy(24), matmul("naive", 512), matmul("tiled", 512), tree_sum(22)]


def simulator_size() -> list[Workload]:
    return [saxpy(14), matmul("naive", 64), matmul("tiled", 48), tree_sum(11)]
