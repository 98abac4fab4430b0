"""The points of one line of a loss curve."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.support.integers import ceil_divide

MAX_POINTS = 50_000_000
MAX_MESSAGE_BYTES = 4 * 2**20  # A message of 11 MiB is lost on its way.
_MAX_PER_CHUNK = MAX_MESSAGE_BYTES // 16  # A step and a value, in float64.
_MIN_PER_CHUNK = 64

Points = tuple[NDArray[Any], NDArray[Any]]  # Steps and values.


class Chunk(NamedTuple):
    start: int  # The number of its first point.
    steps: int | NDArray[np.float64]  # An int is the first of consecutive steps.
    values: NDArray[Any]

    def steps_at(self, indices: Any) -> Any:
        return self.steps + indices if isinstance(self.steps, int) else self.steps[indices]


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
        self.flush()
        self._store(first, values if values.dtype == np.float32 else values.astype(float))
        self.last_step = first + len(values) - 1

    def flush(self) -> None:
        """Move the points that came one by one into a chunk."""
        if self._steps:
            steps, values = np.array(self._steps), np.array(self._values)
            self._steps, self._values = array("d"), array("d")
            is_run = steps[0].is_integer() and bool((np.diff(steps) == 1).all())
            self._store(int(steps[0]) if is_run else steps, values)

    def points(self) -> Points:
        self.flush()
        return self._gather(lambda chunk: np.arange(len(chunk.values)))

    def downsampled(self, buckets: int) -> Points:
        """Few points, among which are both ends, every spike and the first that is not finite."""
        self.flush()
        size = ceil_divide(self.count, buckets)
        steps, values = self._gather(lambda chunk: _extremes(chunk.values, size))
        chosen = _extremes(values, ceil_divide(len(values), buckets)) if len(values) else slice(0)
        return steps[chosen], values[chosen]

    def _gather(self, choose: Callable[[Chunk], NDArray[np.intp]]) -> Points:
        """The points at the indices that `choose` gives for each chunk."""
        steps, values = [np.empty(0)], [np.empty(0)]
        for chunk in self.chunks:
            indices = choose(chunk)
            steps.append(chunk.steps_at(indices))
            values.append(chunk.values[indices])
        return np.concatenate(steps), np.concatenate(values)

    def _store(self, steps: Any, values: NDArray[Any]) -> None:
        for at in range(0, len(values), _MAX_PER_CHUNK):
            part = slice(at, at + _MAX_PER_CHUNK)
            these = steps + at if isinstance(steps, int) else steps[part]
            self.chunks.append(Chunk(self.count + at, these, values[part]))
        self.count += len(values)


def _extremes(values: NDArray[Any], size: int) -> NDArray[np.intp]:
    """The indices of the ends, and of each bucket's min, max and first value that is not finite."""
    indices = [np.array([0, len(values) - 1]), *_picks(values, size, np.argmin, np.argmax)]
    if not np.isfinite(values[np.concatenate(indices)]).all():  # Any bad value is an extreme.
        is_finite = np.isfinite(values)
        indices[1:] = _picks(is_finite, size, np.argmin)
        indices += _picks(np.where(is_finite, values, np.inf), size, np.argmin)
        indices += _picks(np.where(is_finite, values, -np.inf), size, np.argmax)
    return np.unique(np.concatenate(indices))


def _picks(values: NDArray[Any], size: int, *choosers: Any) -> list[NDArray[Any]]:
    """The indices that each chooser, such as `argmin`, picks in buckets of `size` values."""
    end = len(values) // size * size  # Of the full buckets.
    buckets, rest = values[:end].reshape(-1, size), values[end:]
    picks = [choose(buckets, axis=1) + np.arange(0, end, size) for choose in choosers]
    return picks + [np.array([end + choose(rest)]) for choose in choosers if len(rest)]
