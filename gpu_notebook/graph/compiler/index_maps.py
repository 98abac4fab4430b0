"""Where the elements of a view lie, as a function of their number in C order.

A layout has no shape of its own, so reshaping is free. Its *cuts* are the sizes at which its
strides change. Layouts can share one loop nest if each of their cuts divides the next.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Run = tuple[int, int]  # A length and a stride.


class Layout(NamedTuple):
    offset: int
    runs: tuple[Run, ...]  # Outermost first. None has length 1, and no two could be one.

    def cuts(self) -> set[int]:
        return _cuts([length for length, _ in self.runs])

    def stride_at(self, cut: int) -> int:
        """How far apart elements are whose numbers are `cut` apart."""
        for length, stride in reversed(self.runs):
            if cut < length:
                return stride * cut
            cut //= length
        return 0

    def split(self, shape: Sequence[int]) -> list[list[Run]] | None:
        """The runs of each axis of a shape, unless the axes cut across them."""
        if not nest(cuts := self.cuts() | _cuts(shape)):
            return None
        pieces = list(itertools.pairwise(sorted(cuts)))[::-1]
        axes, end = [], math.prod(shape)
        for length in shape:
            inside = [(b // a, self.stride_at(a)) for a, b in pieces if end // length <= a < end]
            axes.append(inside)
            end //= length
        return axes

    def span(self) -> tuple[int, int]:
        """The first element that it touches, and the one after the last."""
        reaches = [(length - 1) * stride for length, stride in self.runs]
        low = self.offset + sum(reach for reach in reaches if reach < 0)
        return low, low + sum(map(abs, reaches)) + 1


def layout(offset: int, runs: Iterable[Run]) -> Layout:
    merged: list[Run] = []
    for length, stride in runs:
        if length == 1:
            continue
        if merged and merged[-1][1] == length * stride:
            length *= merged.pop()[0]
        merged.append((length, stride))
    return Layout(offset, tuple(merged))


def joined(offset: int, axes: Iterable[Iterable[Run]]) -> Layout:
    return layout(offset, itertools.chain.from_iterable(axes))


def dense(size: int) -> Layout:
    return Layout(0, ((size, 1),) if size != 1 else ())


def window(
    shape: Sequence[int], starts: Sequence[int], steps: Sequence[int], part: Sequence[int]
) -> Layout:
    """A slice of a dense array."""
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    runs = [(n, step * stride) for n, step, stride in zip(part, steps, strides, strict=True)]
    return layout(sum(a * b for a, b in zip(starts, strides, strict=True)), runs)


def nest(cuts: Iterable[int]) -> bool:
    return all(larger % smaller == 0 for smaller, larger in itertools.pairwise(sorted(cuts)))


def _cuts(lengths: Sequence[int]) -> set[int]:
    cuts, size = {1}, 1
    for length in reversed(lengths):
        cuts.add(size := size * length)
    return cuts
