"""The records that a tensor's history is made of."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.saved import Saved
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Elements, Shape, TensorBase, tick


class Edge(NamedTuple):
    """To an operand, whose gradient is `rule(gradient, *needs)`, or None if it gets none."""

    target: Origin | TensorBase  # A tensor is a leaf.
    shape: Shape
    rule: Callable[..., Any]
    needs: Sequence[Any]


class Trace:
    """What `graph()` shows of an operation. It keeps no memory alive, so `backward` leaves it."""

    __slots__ = ("dtype", "op", "operands", "scope", "shape", "storage", "time")
    phase = "forward"

    def __init__(self, op: str, out: Elements, operands: Sequence[Trace | str] = ()) -> None:
        self.op, self.operands, self.scope, self.time = op, operands, state.scope, tick()
        self.shape, self.dtype, self.storage = out.shape, out.dtype, weakref.ref(out)


class Origin:
    """How a tensor was computed. It holds storages but never tensors' histories, so no cycles."""

    __slots__ = ("edges", "is_view", "recording", "refusal", "saved", "trace")

    def __init__(self, edges: list[Edge], trace: Trace, recording: Recording | None) -> None:
        self.trace, self.recording = trace, recording
        self.edges: list[Edge] | None = edges  # None once a backward pass has freed them.
        self.saved: Sequence[Saved] = ()
        self.is_view = False  # Then it is never freed, since a view outlives a backward pass.
        self.refusal: str | None = None  # Why no backward pass can go through it.
