"""Operations that only move elements. As in NumPy, most give views."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import autograd, dispatch
from gpu_notebook.tensors.ops.axes import (
    Axes,
    axes_of,
    axis_of,
    numpy_keywords,
)
from gpu_notebook.tensors.ops.operands import apply, as_tensor, lengths_of, promoted
from gpu_notebook.tensors.ops.views import placed, view
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor, over


@public
def reshape(x: Any, shape: Any) -> Tensor:
    """The same elements in another shape, of which one length may be -1.

    It is a view, unless NumPy would have to copy too, as after some transposes.
    """
    x = as_tensor("reshape", x)
    return view(x, "reshape", _lengths(x, shape))


def reshaped_copy(x: Any, shape: Any) -> Tensor:
    x = as_tensor("flatten", x)
    return autograd.track(
        "reshape", apply("reshape", [x], _lengths(x, shape)), (x, reshape, x.shape)
    )


def _lengths(x: Tensor, shape: Any) -> Shape:
    lengths = lengths_of(shape)
    known = math.prod(length for length in lengths if length != -1)
    if lengths.count(-1) == 1 and known > 0 and x.size % known == 0:
        lengths = tuple(x.size // known if length == -1 else length for length in lengths)
    if min(lengths, default=0) < 0:
        raise ValueError(f"reshape: a tensor of shape {x.shape} does not fit the shape {lengths}")
    return lengths


def shaped(x: Tensor, shape: Shape) -> Tensor:
    """`reshape`, or `x` itself where nothing changes."""
    return x if x.shape == shape else view(x, "reshape", shape)


def shaped_result(x: Tensor, shape: Shape) -> Tensor:
    """`shaped` for a new result that no gradient needs. Users get a plain tensor, not a view."""
    if x.shape == shape:
        return x
    out = over(dispatch.as_storage(x._storage, shape))
    return autograd.track("reshape", out, (x, shaped, x.shape))


@public
def transpose(x: Any, axes: Axes = None) -> Tensor:
    """The axes in another order, as in NumPy: reversed, unless the whole order is given."""
    x = as_tensor("transpose", x)
    order = tuple(reversed(range(x.ndim))) if axes is None else axes_of("transpose", axes, x.shape)
    if len(order) != x.ndim:
        raise ValueError(
            f"transpose: {axes} is not an order of all axes of the shape {x.shape}. "
            "`swapaxes` exchanges two."
        )
    return view(x, "transpose", order)


@public
def swapaxes(x: Any, axis1: int, axis2: int) -> Tensor:
    """Two axes exchanged."""
    x = as_tensor("swapaxes", x)
    a, b = axis_of("swapaxes", axis1, x.shape), axis_of("swapaxes", axis2, x.shape)
    return transpose(x, [{a: b, b: a}.get(axis, axis) for axis in range(x.ndim)])


@public
@numpy_keywords
def squeeze(x: Any, axis: Axes = None) -> Tensor:
    """Without some axes of length 1, or all of them."""
    x = as_tensor("squeeze", x)
    axes = [a for a in axes_of("squeeze", axis, x.shape) if axis is not None or x.shape[a] == 1]
    if any(x.shape[a] != 1 for a in axes):
        raise ValueError(f"squeeze: axis {axis} of the shape {x.shape} is not of length 1")
    return reshape(x, [length for a, length in enumerate(x.shape) if a not in axes])


@public
@numpy_keywords
def expand_dims(x: Any, axis: int) -> Tensor:
    """With a new axis of length 1."""
    x = as_tensor("expand_dims", x)
    axis = axis_of("expand_dims", axis, x.shape, more=1)
    return reshape(x, (*x.shape[:axis], 1, *x.shape[axis:]))


@public
def broadcast_to(x: Any, shape: Any) -> Tensor:
    """Repeated along new axes, and along those of length 1. The view cannot be written to."""
    return view(as_tensor("broadcast_to", x), "broadcast", lengths_of(shape))


def window(x: Tensor, starts: Shape, steps: Shape, shape: Shape) -> Tensor:
    """A slice along every axis."""
    return view(x, "slice", starts, steps, shape)


@public
def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: float = 0) -> Tensor:
    """With a border. `pad_width` is a number, `(before, after)`, or such a pair for each axis."""
    x = as_tensor("pad", x)
    if mode != "constant":
        raise ValueError(
            f"pad: the only mode is 'constant', not {mode!r}; its value is `constant_values`"
        )
    if not isinstance(constant_values, int | float | np.generic):
        raise TypeError(f"pad: constant_values must be one number, not {constant_values!r}")
    try:
        pairs = np.broadcast_to(np.asarray(pad_width), (x.ndim, 2))
    except ValueError:
        raise ValueError(f"pad: the widths {pad_width} do not suit the shape {x.shape}") from None
    if pairs.dtype.kind not in "iu" or (pairs < 0).any():
        raise ValueError(f"pad: widths are whole numbers that are not negative, not {pad_width}")
    shape = tuple((pairs.sum(1) + x.shape).astype(int).tolist())
    return placed(x, shape, tuple(pairs[:, 0].tolist()), (1,) * x.ndim, constant_values)


@public
@numpy_keywords
def concatenate(tensors: Iterable[Any], axis: int = 0) -> Tensor:
    """Joined along an axis that they have."""
    pieces = _pieces("concatenate", tensors)
    first = pieces[0].shape
    axis = axis_of("concatenate", axis, first)
    steps, windows, end = (1,) * len(first), [], 0
    for piece in pieces:
        if piece.ndim != len(first) or _with(piece.shape, axis, 0) != _with(first, axis, 0):
            raise ValueError(
                f"concatenate: the shapes {first} and {piece.shape} differ in more than axis {axis}"
            )
        windows.append((_with((0,) * len(first), axis, end), steps))
        end += piece.shape[axis]
    background = pieces[0].dtype.type(0)
    out = apply("place", [background, *pieces], _with(first, axis, end), tuple(windows))
    rules = [(x, window, *place, x.shape) for x, place in zip(pieces, windows, strict=True)]
    return autograd.track("concatenate", out, *rules)


@public
@numpy_keywords
def stack(tensors: Iterable[Any], axis: int = 0) -> Tensor:
    """Joined along a new axis."""
    pieces = _pieces("stack", tensors)
    for piece in pieces:
        if piece.shape != pieces[0].shape:
            raise ValueError(f"stack: the shapes {pieces[0].shape} and {piece.shape} differ")
    axis = axis_of("stack", axis, pieces[0].shape, more=1)
    return concatenate([expand_dims(piece, axis) for piece in pieces], axis)


def _pieces(name: str, tensors: Iterable[Any]) -> list[Tensor]:
    given = list(tensors)
    if not given:
        raise ValueError(f"{name} needs at least one tensor")
    operands = promoted(name, *given)
    device = next((x._storage.device for x in operands if isinstance(x, Tensor)), None)
    return [
        x if isinstance(x, Tensor) else apply("broadcast", [x], (), device=device) for x in operands
    ]


def _with(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])
