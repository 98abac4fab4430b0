"""Where the elements of a tensor's view lie in its storage, by a stride for each axis."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

Shape = tuple[int, ...]


class Layout(NamedTuple):
    """Element `[i, j]` is number `offset + i * strides[0] + j * strides[1]` of the storage."""

    shape: Shape
    strides: Shape
    offset: int

    @property
    def is_contiguous(self) -> bool:
        """Whether its elements are in C order, with no gaps."""
        return self.strides == contiguous(self.shape).strides

    @property
    def repeats_elements(self) -> bool:
        """As a broadcast does."""
        return 0 not in self.shape and any(
            length > 1 and stride == 0
            for length, stride in zip(self.shape, self.strides, strict=True)
        )

    def span(self) -> tuple[int, int]:
        """The first element of the storage that it touches, and the one after the last."""
        if 0 in self.shape:
            return 0, 0
        return span(self.offset, zip(self.shape, self.strides, strict=True))

    def sliced(self, starts: Shape, steps: Shape, shape: Shape) -> Layout:
        skipped = sum(start * stride for start, stride in zip(starts, self.strides, strict=True))
        strides = [step * stride for step, stride in zip(steps, self.strides, strict=True)]
        return _layout(shape, strides, self.offset + skipped)


def span(offset: int, axes: Iterable[tuple[int, int]]) -> tuple[int, int]:
    """The first element that some lengths and strides reach, and the one after the last."""
    reaches = [(length - 1) * stride for length, stride in axes]
    first = offset + sum(reach for reach in reaches if reach < 0)
    return first, first + sum(map(abs, reaches)) + 1


def _layout(shape: Shape, strides: Any, offset: int) -> Layout:
    """Strides that cannot matter are 0, so that equal layouts compare equal."""
    if 0 in shape:
        return Layout(shape, (0,) * len(shape), 0)
    kept = (stride if length > 1 else 0 for length, stride in zip(shape, strides, strict=True))
    return Layout(shape, tuple(kept), offset)


@functools.lru_cache(maxsize=4096)
def contiguous(shape: Shape) -> Layout:
    return _layout(shape, [math.prod(shape[axis + 1 :]) for axis in range(len(shape))], 0)


@functools.lru_cache(maxsize=4096)
def after(old: Layout, op: str, attributes: tuple[Any, ...]) -> Layout | None:
    """The layout that a primitive gives. None for a reshape that has to copy."""
    if op == "transpose":
        (order,) = attributes
        shape = tuple(old.shape[axis] for axis in order)
        return Layout(shape, tuple(old.strides[axis] for axis in order), old.offset)
    if op == "slice":
        return old.sliced(*attributes)
    (shape,) = attributes
    if op == "broadcast":
        return _layout(shape, (0,) * (len(shape) - len(old.shape)) + old.strides, old.offset)
    unread = as_strided(np.empty(1, np.uint8), old.shape, old.strides)
    try:  # NumPy decides.
        return _layout(shape, unread.reshape(shape, copy=False).strides, old.offset)
    except ValueError:
        return None


def in_numpy(memory: Any, layout: Layout, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    """The view of an array that holds a storage."""
    size = dtype.itemsize
    strides = [stride * size for stride in layout.strides]
    return np.ndarray(layout.shape, dtype, memory, layout.offset * size, strides)


def _slice(x: Any, starts: Shape, steps: Shape, shape: Shape) -> Any:
    slices = []
    for start, step, count in zip(starts, steps, shape, strict=True):
        end = start + step * count
        slices.append(slice(start, None if end < 0 else end, step))
    return x[(*slices, ...)]


# The primitives that give a tensor's views, on arrays of NumPy or CuPy.
VIEWS: dict[str, Callable[..., Any]] = {
    "reshape": lambda x, shape: x.reshape(shape),
    "transpose": lambda x, axes: x.transpose(axes),
    "slice": _slice,
    "broadcast": np.broadcast_to,
}
