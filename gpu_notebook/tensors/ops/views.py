"""Making views, joining pieces, and keeping views' histories in step with writes.

Slicing and joining are together because each is the gradient of the other.

A view's `_base` is the tensor that it was taken from, however many steps ago. A write through any
view changes the base's history, and each view derives its own from that when it is next used.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gpu_notebook.tensors import autograd, dispatch
from gpu_notebook.tensors.ops.primitive import Operand, apply, spread
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Shape, Step
from gpu_notebook.tensors.tensor import Tensor, over

DETACHED = object()  # The `_followed` of a view that `no_grad` took of a base with a gradient.

_LEFT_BEHIND = "this view was taken before its model was moved by `to`; take it again"
_NAMES = {"slice": "slicing", "broadcast": "broadcast_to"}


def view(x: Tensor, op: str, *attributes: Any) -> Tensor:
    """A reshape, transpose, slice or broadcast. Only a reshape may have to copy."""
    elements = x._storage
    dispatch.inferred(op, attributes, (elements.shape, elements.dtype))
    if (viewed := elements.viewed(op, attributes)) is None:
        out = apply(op, [x], *attributes)
        return autograd.track(op, out, (x, view, "reshape", x.shape))
    if state.recording is not None:
        state.recording.note_views(elements, viewed)
    out, is_tracked = over(viewed), x._tracks()
    out._is_recorded = x._is_recorded
    base = out._base = x if x._base is None else x._base
    if x._followed is DETACHED or (base._requires_grad and not state.tracks_gradients):
        out._followed = DETACHED
    elif is_tracked:
        out._followed = base._origin or base
        autograd.track_view(_NAMES.get(op, op), out, x, _gradient, viewed.last_step)
    return out


def _gradient(g: Tensor, step: Step) -> Tensor:
    if step.op == "slice":
        starts, steps, _ = step.attributes
        return placed(g, step.operand_shape, starts, steps, g.dtype.type(0))
    if step.op == "transpose":
        (order,) = step.attributes
        return view(g, "transpose", tuple(map(order.index, range(g.ndim))))
    if step.op == "reshape":
        return view(g, "reshape", step.operand_shape)
    return unbroadcast(g, step.operand_shape)


def unbroadcast(gradient: Tensor, shape: Shape) -> Tensor:
    """The gradient of an operand of some shape, from that of its broadcast."""
    if gradient.shape == shape:
        return gradient
    extra = gradient.ndim - len(shape)
    axes = [a for a, n in enumerate(gradient.shape) if a < extra or n != shape[a - extra]]
    total = apply("sum", [gradient], tuple(axes), False)
    return total if total.shape == shape else view(total, "reshape", shape)


def placed(x: Tensor, shape: Shape, starts: Shape, steps: Shape, background: Operand) -> Tensor:
    """`x` as a slice of a larger tensor."""
    out = apply("place", [background, x], shape, ((starts, steps),))
    return autograd.track("pad", out, (x, view, "slice", starts, steps, x.shape))


def concatenate(pieces: Sequence[Tensor], axis: int) -> Tensor:
    """They have one dtype and device, and the first has that axis."""
    first = pieces[0].shape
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
    rules = [(x, view, "slice", *place, x.shape) for x, place in zip(pieces, windows, strict=True)]
    return autograd.track("concatenate", out, *rules)


def stack(pieces: Sequence[Tensor], axis: int) -> Tensor:
    first = pieces[0].shape
    for piece in pieces:
        if piece.shape != first:
            raise ValueError(f"stack: the shapes {first} and {piece.shape} differ")
    shape = (*first[:axis], 1, *first[axis:])
    return concatenate([view(piece, "reshape", shape) for piece in pieces], axis)


def _with(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def follow(x: Tensor, base: Tensor) -> None:
    """Bring a view's history up to date with its base's."""
    current = (base._origin or base) if base._requires_grad else None
    if x._storage.base is not base._storage.base:
        x._base = None
        if x._requires_grad:
            autograd.block("view", x, _LEFT_BEHIND)
    elif x._followed is not current and x._followed is not DETACHED:
        with changed(tracks_gradients=True):
            again = through(base, steps_from_base(x))
        x._origin, x._requires_grad, x._followed = again._origin, again._requires_grad, current


def take_again(x: Tensor) -> None:
    """After its base has been given another storage. Its steps start at the old one."""
    with changed(tracks_gradients=x._followed is not DETACHED):
        again = through(x._root(), x._storage.steps())
    again._storage.name = x.name
    x._storage, x._origin, x._followed = again._storage, again._origin, again._followed


def rewrite(x: Tensor, new: Tensor | None) -> None:
    """Give the base of `x` the history of a write to `x`: of `new`, or of plain numbers."""
    base = x._root()
    steps = steps_from_base(x)
    rules: list[tuple[Any, ...]] = [(new, through, steps)]
    if x is not base:
        rules.append((base, _outside, steps, x.shape))
    with changed(tracks_gradients=True):
        written = autograd.track("assignment", over(base._storage), *rules)
    base._origin, base._requires_grad = written._origin, written._requires_grad


def steps_from_base(x: Tensor) -> list[Step]:
    return x._storage.steps(after=x._root()._storage.last_step)


def through(x: Tensor, steps: Sequence[Step]) -> Tensor:
    for step in steps:
        x = view(x, step.op, *step.attributes)
    return x


def _outside(g: Tensor, steps: Sequence[Step], shape: Shape) -> Tensor:
    """The gradient of a base's old elements, of which those in the view have none."""
    inside = spread(g.dtype.type(1), shape, g)
    for step in reversed(steps):
        inside = _gradient(inside, step)
    return apply("where", [inside == 0, g, g.dtype.type(0)])
