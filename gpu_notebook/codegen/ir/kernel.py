"""A kernel of a tape: what it does at each position of an iteration space.

It says nothing of threads. `passes` make a Routine of it, and `host.py` prints it as it is.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gpu_notebook.codegen.ir.values import Access, Compute, Load, Operand, Store
from gpu_notebook.codegen.tuning import CompositeCall


@dataclass(frozen=True, slots=True)
class Position:
    """The number of the element that an access would touch."""

    name: int
    dtype: str
    access: Access


@dataclass(frozen=True, slots=True)
class Check:
    """An index in [0, length), from one in [lowest, length) that counts from the end if negative.

    Any other gives 0, and leaves `site` and the index in the two int64 of `buffer`.
    """

    name: int
    dtype: str
    value: Operand
    lowest: int
    length: int
    buffer: int
    site: int


@dataclass(frozen=True, slots=True)
class Reduce:
    """Inside a Loop: combines a value over the loop. The result is defined after it."""

    name: int
    dtype: str
    op: str  # add, maximum or minimum
    value: Operand


@dataclass(frozen=True, slots=True)
class Keep:
    """Inside a Loop: saves a value for the same position of later loops."""

    name: int
    dtype: str


@dataclass(frozen=True, slots=True)
class Recall:
    name: int
    dtype: str


@dataclass(frozen=True, slots=True)
class Loop:
    """A pass over the kernel's reduced axes."""

    body: tuple[Statement, ...]


Statement = Load | Position | Compute | Check | Store | Reduce | Keep | Recall | Loop


Runs = tuple[tuple[int, int], ...]  # One axis as lengths and strides, outermost first.


@dataclass(frozen=True, slots=True)
class Matrices:
    """Where the elements of a matmul's operand lie. They may overlap, as windows do."""

    batch: Runs
    rows: Runs
    columns: Runs
    offset: int = 0

    @property
    def strides(self) -> tuple[int, int, int]:
        """For batch, row and column, if none has several runs."""
        return self.batch[0][1] if self.batch else 0, self.rows[0][1], self.columns[0][1]


@dataclass(frozen=True, slots=True)
class Matmul:
    """Matrices in buffer 0 times those in buffer 1.

    Unless it `is_tiled`, both are floats with contiguous rows or columns, as BLAS takes them. A
    tiled one may have `parts`: complete results in a row, each of a share of the depth.
    """

    dtype: str
    batch: int
    rows: int
    columns: int
    depth: int
    left: Matrices
    right: Matrices
    is_tiled: bool = False
    parts: int = 1


@dataclass(frozen=True, slots=True)
class Kernel:
    """`body` runs at every position of the axes that are not reduced, in any order.

    With `parts` over 1, the axis before the reduced ones has that length, and each of its positions
    loops over a share of the reduced axes. With a matmul, the last axis is its columns; an empty
    body then means that it is stored as it is in buffer 2.
    """

    buffers: tuple[str, ...]
    shape: tuple[int, ...]
    body: tuple[Statement, ...]
    reduced: range = range(0)
    parts: int = 1
    matmul: Matmul | None = None
    guard: int | None = None  # The buffer of Checks: once one has failed, do nothing.
    is_aligned: bool = True  # Whether four elements of each buffer can be loaded at once.
    composite: CompositeCall | None = None  # In place of a body.

    @property
    def free(self) -> list[int]:
        """The axes that are not reduced."""
        return [axis for axis in range(len(self.shape)) if axis not in self.reduced]

    @property
    def reduces_rows(self) -> bool:
        """Whether the last axis is reduced."""
        return len(self.shape) - 1 in self.reduced

    def count(self, axes: Iterable[int]) -> int:
        return math.prod(self.shape[axis] for axis in axes)

    def statements(self) -> Iterator[Statement]:
        """All of them, with the bodies of loops in their place."""
        for statement in self.body:
            yield from statement.body if isinstance(statement, Loop) else (statement,)
