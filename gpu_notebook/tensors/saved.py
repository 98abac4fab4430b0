"""The values that a backward pass needs, and whether they have been overwritten since."""

from __future__ import annotations

import copy
import zlib
from typing import NamedTuple

import numpy as np

from gpu_notebook.errors import TapeError
from gpu_notebook.graph.primitives import DTYPES
from gpu_notebook.tensors import dispatch
from gpu_notebook.tensors.recording import Recording
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Elements, Storage, tick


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
        if time and base.is_written_since(time, self.elements.layout):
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
