"""Reverse-mode differentiation. It knows no particular operation: each brings its own rules."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gpu_notebook.errors import TapeError
from gpu_notebook.tensors import gradients, ops, saved
from gpu_notebook.tensors.ops.operands import gathered, spread
from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.saved import Saved
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.storage import Shape, tick
from gpu_notebook.tensors.tensor import Tensor, over


class _Edge(NamedTuple):
    target: Origin | Tensor  # A tensor is a leaf.
    shape: Shape
    rule: Callable[..., Tensor | None]
    needs: Sequence[Any]


class Trace:
    """What `graph()` shows of an operation. It keeps no memory alive, so `backward` leaves it."""

    __slots__ = ("dtype", "op", "operands", "scope", "shape", "storage", "time")
    phase = "forward"

    def __init__(self, op: str, out: Tensor, operands: Sequence[Trace | str] = ()) -> None:
        self.op, self.operands, self.scope, self.time = op, operands, state.scope, tick()
        self.shape, self.dtype, self.storage = out.shape, out.dtype, weakref.ref(out._storage)


def trace_of(x: Tensor) -> Trace:
    x._tracks()
    return Trace("input", x) if x._origin is None else x._origin.trace


class Origin:
    """How a tensor was computed. It holds storages but never tensors' histories, so no cycles."""

    __slots__ = ("edges", "is_view", "recording", "refusal", "saved", "trace")

    def __init__(self, edges: list[_Edge], trace: Trace, recording: Recording | None) -> None:
        self.trace, self.recording = trace, recording
        self.edges: list[_Edge] | None = edges  # None once a backward pass has freed them.
        self.saved: Sequence[Saved] = ()
        self.is_view = False  # Then it is never freed, since a view outlives a backward pass.
        self.refusal: str | None = None  # Why no backward pass can go through it.


def track(name: str, out: Tensor, *rules: tuple[Any, ...]) -> Tensor:
    """Give a result its history. Each rule is `(operand, function, *needs)`.

    `function(gradient, *needs)` gives that operand's gradient, before any broadcasting is undone.
    """
    if not state.tracks_gradients or out._storage.dtype.kind != "f":
        return out
    recording, edges, kept = state.recording, [], []
    for x, rule, *needs in rules:
        if not isinstance(x, Tensor):
            continue
        if recording is not None and x._root()._origin is None:
            recording.note_leaf(x._root())
        if x._tracks():
            needs = [saved.save(n._storage) if isinstance(n, Tensor) else n for n in needs]
            edges.append(_Edge(x._origin or x, x.shape, rule, needs))
            kept += [need for need in needs if type(need) is Saved]
            if x._origin and x._origin.recording and x._origin.recording is not recording:
                kept.append(saved.last_run(x._origin.recording))
    if edges:
        operands = [trace_of(x) if isinstance(x, Tensor) else str(x) for x, *_ in rules]
        origin = Origin(edges, Trace(name, out, operands), recording)
        out._origin, out._requires_grad, out._base, origin.saved = origin, True, None, kept
    return out


def track_view(name: str, out: Tensor, x: Tensor, rule: Callable[..., Tensor], *needs: Any) -> None:
    """It needs no values, and belongs to whichever tape computes `x`."""
    edge, trace = _Edge(x._origin or x, x.shape, rule, needs), Trace(name, out, [trace_of(x)])
    origin = Origin([edge], trace, x._origin.recording if x._origin else None)
    out._origin, out._requires_grad, origin.is_view = origin, True, True


def block(name: str, out: Tensor, refusal: str, operands: Sequence[Any] = ()) -> None:
    """For a result of tracked tensors that has no gradient: a backward pass through it raises."""
    traces = [trace_of(x) if isinstance(x, Tensor) else str(x) for x in operands]
    origin = Origin([], Trace(name, out, traces), None)
    out._origin, out._requires_grad, out._base, origin.refusal = origin, True, None, refusal


def backward(root: Tensor, weights: Any, keeps_history: bool) -> None:
    with changed(phase="backward"):
        seed = _seed(root, weights)
    parts = leaf_gradients(root, seed, keeps_history)
    with changed(tracks_gradients=False, phase="backward", scope=("accumulate",)):
        for leaf, part in parts.items():
            if leaf._requires_grad:  # It may have been frozen since.
                gradients.accumulate(leaf, part)


def _seed(root: Tensor, gradient: Any) -> Tensor:
    """Where a backward pass starts."""
    if not root.requires_grad:
        raise TapeError(
            f"{root._storage.described()} has no gradient: it was not computed from a tensor with "
            "`requires_grad=True`, or that was inside `gn.no_grad()`"
        )
    if gradient is None:
        if root.size != 1:
            raise ValueError(
                f"backward needs one number, but this tensor has the shape {root.shape}. Take its "
                "`.sum()` or `.mean()`, or pass a `gradient` of that shape."
            )
        gradient = 1
    if state.recording is None:
        root._storage.base.memory()
    gradient = gathered("backward", root, gradient)[1]
    if not isinstance(gradient, Tensor):
        return spread(root.dtype.type(gradient), root.shape, root)
    if gradient.shape != root.shape:
        raise ValueError(
            f"backward: a gradient of shape {gradient.shape} for the shape {root.shape}"
        )
    return gradient.detach().astype(root.dtype)


def leaf_gradients(root: Tensor, seed: Tensor, keeps_history: bool) -> dict[Tensor, Tensor]:
    pending: dict[Any, Tensor] = {root._origin or root: seed}
    history = _history(root)
    if state.recording is not None:
        _note_in(state.recording, history)
    with changed(tracks_gradients=False, phase="backward", scope=state.scope):
        for origin in history:
            gradient, edges = pending.pop(origin, None), origin.edges or []
            state.scope = origin.trace.scope
            for target, shape, rule, needs in edges if gradient is not None else ():
                part = rule(gradient, *(over(n.elements) if type(n) is Saved else n for n in needs))
                if part is not None:
                    part = unbroadcast(part, shape)
                    pending[target] = ops.add(pending[target], part) if target in pending else part
            if not (keeps_history or origin.is_view):
                origin.edges, origin.saved, origin.recording = None, (), None
    return pending


def _history(root: Tensor) -> list[Origin]:
    """All that led to a tensor, latest first. Raises before anything has been changed."""
    found = [root._origin] if root._origin else []
    seen = set(found)
    for origin in found:
        name = origin.trace.op
        if origin.refusal is not None:
            raise TapeError(origin.refusal)
        if origin.edges is None:
            raise TapeError(
                f"backward has already passed through this {name}, and freed what it needs. "
                "Compute it again, or call the first `backward(retain_graph=True)`."
            )
        for need in origin.saved:
            if need.is_stale():
                raise need.error(name)
        for edge in origin.edges:
            if isinstance(edge.target, Origin) and edge.target not in seen:
                seen.add(edge.target)
                found.append(edge.target)
    return sorted(found, key=lambda origin: -origin.trace.time)


def _note_in(recording: Recording, history: Sequence[Origin]) -> None:
    """What a recorded backward pass depends on, which its tape checks before it runs."""
    for origin in history:
        elsewhere = (need for need in origin.saved if need.recording is not recording)
        recording.needs += [(need, origin.trace.op) for need in elsewhere]
        for edge in origin.edges or ():
            if isinstance(edge.target, Tensor):
                recording.note_leaf(edge.target)
    recording.note_backward(origin.recording for origin in history if origin.recording)


def unbroadcast(gradient: Tensor, shape: Shape) -> Tensor:
    if gradient.shape == shape:
        return gradient
    extra = gradient.ndim - len(shape)
    axes = [a for a, n in enumerate(gradient.shape) if a < extra or n != shape[a - extra]]
    total = ops.sum(gradient, tuple(axes))
    return total if total.shape == shape else ops.reshape(total, shape)
