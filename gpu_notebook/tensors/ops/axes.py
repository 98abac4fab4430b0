"""The arguments that name axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_notebook.tensors.ops.operands import integer
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor

Axes = int | Sequence[int] | None


def axis_of(name: str, axis: Any, shape: Shape, more: int = 0) -> int:
    found, count = integer(name, axis, "an axis"), len(shape) + more
    if not -count <= found < count:
        raise np.exceptions.AxisError(f"{name}: there is no axis {found} in the shape {shape}")
    return found % count


def axes_of(name: str, axes: Axes, shape: Shape) -> Shape:
    """In the order given. None means all."""
    if axes is None:
        return tuple(range(len(shape)))
    if type(axes) is int:
        return (axis_of(name, axes, shape),)
    found = tuple(axis_of(name, a, shape) for a in (axes if isinstance(axes, Sequence) else [axes]))
    if len(set(found)) < len(found):
        raise ValueError(f"{name}: an axis is repeated in {axes}")
    return found


def sorted_axes(name: str, axis: Axes, x: Tensor) -> Shape:
    return tuple(sorted(axes_of(name, axis, x.shape)))


def kept_shape(shape: Shape, axes: Shape) -> Shape:
    return tuple(1 if axis in axes else length for axis, length in enumerate(shape))
