"""The records that a tensor's history is made of.

They hold the values that a backward pass needs, and tell whether those have been overwritten since.
"""

from __future__ import annotations

import copy
import weakref
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.errors import TapeError
from gpu_notebook.graph.primitives import DTYPES
from gpu_notebook.tensors import dispatch
from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Elements, Shape, Storage, TensorBase, tick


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


@dataclass(slots=True, eq=False, repr=False)
class Origin:
    """How a tensor was computed. It holds storages but never tensors' histories, so no cycles."""

    edges: list[Edge] | None  # None once a backward pass has freed them.
    trace: Trace
    recording: Recording | None = None
    saved: Sequence[Saved] = ()
    is_view: bool = False  # Then it is never freed, since a view outlives a backward pass.
    refusal: str | None = None  # Why no backward pass can go through it.


class Saved(NamedTuple):
    elements: Elements
    recording: Recording | None
    time: int

    def is_stale(self) -> bool:
        """For a backward pass that runs now, or that is being recorded."""
        then, now = self.recording, state.recording
        if then is not None and then.overwrites(self.elements, after=self.time):
            return True
        if now is None:
            return self.has_changed()
        if now is then:
            return False
        return now.overwrites(self.elements) or (then is None and self.has_changed())

    def has_changed(self) -> bool:
        """Since its forward pass last ran."""
        base = self.elements.base
        time = self.time if self.recording is None else self.recording.clock.time
        if time and max(base.last_write(), base.last(self.elements.layout)) > time:
            return True
        return base.checksum is not None and base.checksum != _checksum(base)

    def check(self, op: str, backward: Recording, steps: int) -> None:
        """Before some steps of a tape that holds the backward pass, but not the forward pass."""
        if self.has_changed() or (steps > 1 and backward.overwrites(self.elements)):
            raise self.error(op)

    def error(self, op: str) -> TapeError:
        cure = "Call backward first, or write to a copy"
        if self.elements.base.checksum is not None and self.recording is not None:
            cure = "It has been shared through DLPack, so record the forward pass again"
        elif self.recording is not None and self.recording is not state.recording:
            cure = "Run the tape of the forward pass again first, or write to a copy"
        return TapeError(
            f"the gradient of {op} needs {self.elements.described()} as it was, but that has been "
            f"overwritten since. {cure}. (A kernel writes to every pointer that is not `const`.)"
        )


def save(elements: Elements) -> Saved:
    if elements.base.is_exposed and elements.dtype in DTYPES:
        elements = dispatch.copy(elements)
    elements.base.is_saved = True
    return Saved(elements, state.recording, tick())


def expose(storage: Storage) -> None:
    """From now on it may change unseen. So what was saved is compared, and the rest is copied."""
    if not storage.is_exposed:
        if storage.is_saved:
            storage.checksum = _checksum(storage)
        storage.is_exposed = True


def _checksum(storage: Storage) -> int:
    data = np.empty(storage.memory().nbytes, np.uint8)
    storage.device.download(storage.memory(), data)
    return zlib.crc32(data.data)


def stand_in(storage: Storage) -> Storage:
    """A copy, in which what was saved is as stale or as good as it is in the original."""
    made = dispatch.copy(storage)
    made.written, made.is_saved = storage.last_write(), storage.is_saved
    made.written_each, made.checksum = copy.copy(storage.written_each), storage.checksum
    if state.recording is not None and storage in state.recording.writes:
        state.recording.writes[made] = copy.deepcopy(state.recording.writes[storage])
    return made
