"""Operations that only move elements. As in NumPy, most give views."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpu_notebook.tensors import autograd, dispatch
from gpu_notebook.tensors.ops import views
from gpu_notebook.tensors.ops.axes import Axes, axes_of, axis_of
from gpu_notebook.tensors.ops.operands import as_tensor, converted, lengths_of, pieces
from gpu_notebook.tensors.ops.primitive import apply
from gpu_notebook.tensors.ops.views import view
from gpu_notebook.tensors.storage import Shape
from gpu_notebook.tensors.tensor import Tensor, operation, over


@operation
def reshape(x: Any, shape: Any) -> Tensor:
    """The same elements in another shape, of which one length may be -1.

    It is a view, unless NumPy would have to copy too, as after some transposes.
    """
    x = as_tensor("reshape", x)
    lengths = lengths_of(shape)
    known = math.prod(length for length in lengths if length != -1)
    if lengths.count(-1) == 1 and known > 0 and x.size % known == 0:
        lengths = tuple(x.size // known if length == -1 else length for length in lengths)
    if min(lengths, default=0) < 0:
        raise ValueError(f"reshape: a tensor of shape {x.shape} does not fit the shape {lengths}")
    return view(x, "reshape", lengths)


def flatten(x: Tensor) -> Tensor:
    x = as_tensor("flatten", x)
    return autograd.track("reshape", apply("reshape", [x], (x.size,)), (x, reshape, x.shape))


def shaped(x: Tensor, shape: Shape) -> Tensor:
    """`reshape`, or `x` itself where nothing changes."""
    return x if x.shape == shape else view(x, "reshape", shape)


def shaped_result(x: Tensor, shape: Shape) -> Tensor:
    """`shaped` for a new result that no gradient needs. Users get a plain tensor, not a view."""
    if x.shape == shape:
        return x
    out = over(dispatch.as_storage(x._storage, shape))
    return autograd.track("reshape", out, (x, shaped, x.shape))


@operation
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


@operation
def swapaxes(x: Any, axis1: int, axis2: int) -> Tensor:
    """Two axes exchanged."""
    x = as_tensor("swapaxes", x)
    a, b = axis_of("swapaxes", axis1, x.shape), axis_of("swapaxes", axis2, x.shape)
    return transpose(x, [{a: b, b: a}.get(axis, axis) for axis in range(x.ndim)])


@operation
def squeeze(x: Any, axis: Axes = None) -> Tensor:
    """Without some axes of length 1, or all of them."""
    x = as_tensor("squeeze", x)
    axes = [a for a in axes_of("squeeze", axis, x.shape) if axis is not None or x.shape[a] == 1]
    if any(x.shape[a] != 1 for a in axes):
        raise ValueError(f"squeeze: axis {axis} of the shape {x.shape} is not of length 1")
    return reshape(x, [length for a, length in enumerate(x.shape) if a not in axes])


@operation
def expand_dims(x: Any, axis: int) -> Tensor:
    """With a new axis of length 1."""
    x = as_tensor("expand_dims", x)
    axis = axis_of("expand_dims", axis, x.shape, more=1)
    return reshape(x, (*x.shape[:axis], 1, *x.shape[axis:]))


@operation
def broadcast_to(x: Any, shape: Any) -> Tensor:
    """Repeated along new axes, and along those of length 1. The view cannot be written to."""
    return view(as_tensor("broadcast_to", x), "broadcast", lengths_of(shape))


@operation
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
        raise ValueError(f"pad: widths are integers that are not negative, not {pad_width}")
    shape = tuple((pairs.sum(1) + x.shape).astype(int).tolist())
    background = converted("pad", constant_values, x.dtype)
    return views.placed(x, shape, tuple(pairs[:, 0].tolist()), (1,) * x.ndim, background)


@operation
def concatenate(tensors: Iterable[Any], axis: int = 0) -> Tensor:
    """Joined along an axis that they have."""
    given = pieces("concatenate", tensors)
    return views.concatenate(given, axis_of("concatenate", axis, given[0].shape))


@operation
def stack(tensors: Iterable[Any], axis: int = 0) -> Tensor:
    """Joined along a new axis."""
    given = pieces("stack", tensors)
    return views.stack(given, axis_of("stack", axis, given[0].shape, more=1))
