"""The backward pass of reverse-mode differentiation."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from gpu_notebook.errors import TapeError
from gpu_notebook.tensors import gradients, ops
from gpu_notebook.tensors.ops.operands import gathered
from gpu_notebook.tensors.ops.primitive import spread
from gpu_notebook.tensors.ops.views import unbroadcast
from gpu_notebook.tensors.origins import Origin, Saved
from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.state import changed, state
from gpu_notebook.tensors.tensor import Tensor, over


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
        recording.needs += [functools.partial(need.check, origin.trace.op) for need in elsewhere]
        for edge in origin.edges or ():
            if isinstance(edge.target, Tensor):
                recording.note_leaf(edge.target)
    recording.note_backward(origin.recording for origin in history if origin.recording)
