"""Which element of a flat array each position of a statement touches.

Positions are numbered in C order. Unlike a tensor's `Layout`, an index map has no shape of its own,
so any reshape is free. It is made of *runs*, each a length and a stride: the transpose of a 3 x 4
array is `[4:1, 3:4]`, and a row of 4 that is broadcast over 3 rows is `[3:0, 4:1]`.

The *splits* of a map are the numbers of positions at which its stride changes, which are 1, 3 and
12 for that transpose. Maps can share one loop nest if each of their splits divides the next.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gpu_notebook.graph.layout import Layout, span

Run = tuple[int, int]  # A length and a stride.


class IndexMap(NamedTuple):
    offset: int
    runs: tuple[Run, ...]  # Outermost first. None has length 1, and no two could be one.

    @property
    def size_without_broadcasts(self) -> int:
        return math.prod(length for length, stride in self.runs if stride)

    def splits(self) -> set[int]:
        return _splits([length for length, _ in self.runs])

    def stride_at(self, split: int) -> int:
        """How far apart the elements are of positions that are `split` apart."""
        for length, stride in reversed(self.runs):
            if split < length:
                return stride * split
            split //= length
        return 0

    def by_axis(self, shape: Sequence[int]) -> list[list[Run]] | None:
        """The runs of each axis of a shape, unless its axes and the runs do not nest."""
        splits = self.splits() | _splits(shape)
        if not are_nested(splits):
            return None
        pieces, axes, end = loops(splits), [], math.prod(shape)
        for length in shape:
            start = end // length
            axes.append([(n, self.stride_at(step)) for n, step in pieces if start <= step < end])
            end = start
        return axes

    def span(self) -> tuple[int, int]:
        return span(self.offset, self.runs)

    def __str__(self) -> str:
        runs = ", ".join(f"{length}:{stride}" for length, stride in self.runs)
        return f"[{runs}]+{self.offset}" if self.offset else f"[{runs}]"


def index_map(offset: int, runs: Iterable[Run]) -> IndexMap:
    """In the one form that equal maps have."""
    merged: list[Run] = []
    for length, stride in runs:
        if length == 1:
            continue
        if merged and merged[-1][1] == length * stride:
            length *= merged.pop()[0]
        merged.append((length, stride))
    return IndexMap(offset, tuple(merged))


def from_layout(layout: Layout) -> IndexMap:
    return index_map(layout.offset, zip(layout.shape, layout.strides, strict=True))


def dense(size: int) -> IndexMap:
    return IndexMap(0, ((size, 1),) if size != 1 else ())


def size_of(runs: Iterable[Run]) -> int:
    return math.prod(length for length, _ in runs)


def are_nested(splits: Iterable[int]) -> bool:
    return all(larger % smaller == 0 for smaller, larger in itertools.pairwise(sorted(splits)))


def loops(splits: Iterable[int]) -> list[Run]:
    """The nest for some splits, outermost first: each loop's length, and its step in positions."""
    pairs = itertools.pairwise(sorted(splits, reverse=True))
    return [(around // inside, inside) for around, inside in pairs]


def _splits(lengths: Sequence[int]) -> set[int]:
    return set(itertools.accumulate(reversed(lengths), operator.mul, initial=1))
