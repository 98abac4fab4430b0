"""The arguments that place a window on an image, for convolution and pooling alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_notebook.codegen.windows import Geometry
from gpu_notebook.graph.composites import windows
from gpu_notebook.tensors.ops.operands import integer
from gpu_notebook.tensors.storage import Shape

Pair = int | Sequence[int]
Padding = int | Sequence[int] | str


def pair(name: str, value: Any, what: str) -> tuple[int, int]:
    values = _integers(name, value, what)
    if len(values) not in (1, 2):
        raise ValueError(f"{name}: {what} is an int or (h, w), not {value!r}")
    return values[0], values[-1]


def sides(name: str, padding: Any) -> Shape:
    """Top, left, bottom and right."""
    values = () if isinstance(padding, str) else _integers(name, padding, "padding")
    if len(values) not in (1, 2, 4):
        words = ', "same" or "valid"' if "conv" in name.lower() else ""
        raise ValueError(
            f"{name}: padding is an int, (h, w), (top, left, bottom, right){words}, not {padding!r}"
        )
    return values * (4 // len(values))


def padding_of(
    name: str, padding: Padding, lengths: Shape, taps: Shape, stride: Shape, dilation: Shape
) -> Shape:
    """With "same", the output is the signal's size over the stride, rounded up."""
    word = padding.lower() if isinstance(padding, str) else None
    if word != "same":
        return sides(name, 0 if word == "valid" else padding)
    totals = [
        max((k - 1) * d - (n - 1) % max(s, 1), 0)
        for n, k, s, d in zip(lengths, taps, stride, dilation, strict=True)
    ]
    return (*(total // 2 for total in totals), *(total - total // 2 for total in totals))


def layout_of(name: str, layout: Any, shape: Shape | None = None) -> str:
    """The letters of a signal's axes."""
    letters = layout.upper() if isinstance(layout, str) else ""
    if letters not in ("NCHW", "NHWC"):
        raise ValueError(f'{name}: layout is "NCHW" or "NHWC", not {layout!r}')
    if shape is None:
        return letters
    if not 2 <= len(shape) <= 4:
        raise ValueError(
            f"{name}: a signal has the axes {letters}, {letters[1:]} or HW, not the shape {shape}"
        )
    return letters[-len(shape) :] if len(shape) > 2 else "HW"


def plane_of(shape: Shape, letters: str) -> tuple[int, int]:
    return shape[letters.index("H")], shape[letters.index("W")]


def checked(name: str, attributes: windows.Attributes) -> Geometry:
    try:
        return windows.geometry(attributes)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _integers(name: str, value: Any, what: str) -> Shape:
    if type(value) is int:
        return (value,)
    is_many = isinstance(value, tuple | list) or np.ndim(value) > 0
    return tuple(integer(name, n, what) for n in (value if is_many else [value]))
