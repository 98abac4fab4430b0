"""The points of one line of a loss curve."""

from __future__ import annotations

import math
from array import array
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.support.integers import ceil_divide

MAX_POINTS = 50_000_000
_MAX_PER_CHUNK = 1 << 18  # With their steps, 4 MiB: a message of 11 MiB is lost on its way.
_MIN_PER_CHUNK = 64


class Chunk(NamedTuple):
    start: int  # The number of its first point.
    steps: int | NDArray[np.float64]  # An int is the first of consecutive steps.
    values: NDArray[Any]

    def steps_at(self, places: Any) -> Any:
        return self.steps + places if isinstance(self.steps, int) else self.steps[places]


class Series:
    def __init__(self) -> None:
        self.chunks: list[Chunk] = []
        self.count = 0  # Of the points in chunks.
        self.last_step = -math.inf
        self._steps, self._values = array("d"), array("d")

    def add(self, step: float, value: float) -> None:
        self._steps.append(step)
        self._values.append(value)
        self.last_step = step

    def extend(self, first: int, values: NDArray[Any]) -> None:
        """Values at consecutive steps."""
        if len(values) < _MIN_PER_CHUNK:
            for step, value in enumerate(values.tolist(), first):
                self.add(step, value)
            return
        self.settle()
        self._store(first, values if values.dtype == np.float32 else values.astype(float))
        self.last_step = first + len(values) - 1

    def settle(self) -> None:
        """Move the points that came one by one into a chunk."""
        if self._steps:
            steps, values = np.array(self._steps), np.array(self._values)
            self._steps, self._values = array("d"), array("d")
            is_run = steps[0].is_integer() and bool((np.diff(steps) == 1).all())
            self._store(int(steps[0]) if is_run else steps, values)

    def points(self) -> tuple[NDArray[Any], NDArray[Any]]:
        self.settle()
        steps = [chunk.steps_at(np.arange(len(chunk.values))) for chunk in self.chunks]
        values = [chunk.values for chunk in self.chunks]
        return np.concatenate([[], *steps]), np.concatenate([[], *values])

    def outline(self, buckets: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Few points, among which are both ends, every spike and the first that is not finite."""
        self.settle()
        size = ceil_divide(self.count, buckets)
        kept = [
            (c.steps_at(places := _extremes(c.values, size)), c.values[places]) for c in self.chunks
        ]
        steps, values = (np.concatenate([[], *(pair[side] for pair in kept)]) for side in (0, 1))
        chosen = _extremes(values, ceil_divide(len(values), buckets)) if len(values) else slice(0)
        return steps[chosen], values[chosen]

    def _store(self, steps: Any, values: NDArray[Any]) -> None:
        for at in range(0, len(values), _MAX_PER_CHUNK):
            part = slice(at, at + _MAX_PER_CHUNK)
            these = steps + at if isinstance(steps, int) else steps[part]
            self.chunks.append(Chunk(self.count + at, these, values[part]))
        self.count += len(values)


def _extremes(values: NDArray[Any], size: int) -> NDArray[np.intp]:
    """The places of the ends, and of each bucket's least, greatest and first bad value."""
    places = [np.array([0, len(values) - 1]), *_picks(values, size, np.argmin, np.argmax)]
    if not np.isfinite(values[np.concatenate(places)]).all():  # Any bad value is an extreme.
        is_fine = np.isfinite(values)
        places[1:] = _picks(is_fine, size, np.argmin)
        places += _picks(np.where(is_fine, values, np.inf), size, np.argmin)
        places += _picks(np.where(is_fine, values, -np.inf), size, np.argmax)
    return np.unique(np.concatenate(places))


def _picks(values: NDArray[Any], size: int, *choosers: Any) -> list[NDArray[Any]]:
    whole = len(values) // size * size
    buckets, rest, starts = (
        values[:whole].reshape(-1, size),
        values[whole:],
        np.arange(0, whole, size),
    )
    picks = [choose(buckets, axis=1) + starts for choose in choosers]
    return picks + [np.array([whole + choose(rest)]) for choose in choosers if len(rest)]
