"""Giving results their histories, which `backward.py` follows.

It knows no particular operation: each brings its own rules.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gpu_notebook.tensors.origins import Edge, Origin, Saved, Trace, save
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.tensor import Tensor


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
            needs = [save(n._storage) if isinstance(n, Tensor) else n for n in needs]
            edges.append(Edge(x._origin or x, x.shape, rule, needs))
            kept += [need for need in needs if type(need) is Saved]
            if x._origin and x._origin.recording and x._origin.recording is not recording:
                # The history of a tape's result is that of its latest step.
                kept.append(save(x._origin.recording.results()))
    if edges:
        operands = [x._trace() if isinstance(x, Tensor) else str(x) for x, *_ in rules]
        origin = Origin(edges, Trace(name, out._storage, operands), recording, kept)
        out._origin, out._requires_grad, out._base = origin, True, None
    return out


def track_view(name: str, out: Tensor, x: Tensor, rule: Callable[..., Tensor], *needs: Any) -> None:
    """It needs no values, and belongs to whichever tape computes `x`."""
    edge = Edge(x._origin or x, x.shape, rule, needs)
    trace = Trace(name, out._storage, [x._trace()])
    origin = Origin([edge], trace, x._origin.recording if x._origin else None, is_view=True)
    out._origin, out._requires_grad = origin, True


def block(name: str, out: Tensor, refusal: str, operands: Sequence[Any] = ()) -> None:
    """For a result of tracked tensors that has no gradient: a backward pass through it raises."""
    traces = [x._trace() if isinstance(x, Tensor) else str(x) for x in operands]
    origin = Origin([], Trace(name, out._storage, traces), refusal=refusal)
    out._origin, out._requires_grad, out._base = origin, True, None
