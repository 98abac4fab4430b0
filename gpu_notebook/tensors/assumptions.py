"""What a tape took to be fixed when it was recorded, and how it learns of a change.

Looking at all of it before each run would take longer than a small step does. So whatever changes
any of it calls `note_change`, and a run compares one number.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.backends.arrays import Array, HostArray, outline
from gpu_notebook.backends.interop import as_array
from gpu_notebook.errors import TapeError
from gpu_notebook.tensors.storage import TensorBase, tick

latest = 0  # When anything changed that a tape must look at before it runs.
_latest_setting = 0  # The same, leaving out what may change at every step, as gradients do.


def note_change() -> None:
    global latest, _latest_setting
    latest = _latest_setting = tick()


def note_passing_change() -> None:
    global latest
    latest = tick()


class Setting(NamedTuple):
    """`read()` is compared with what it gave when the recording ended."""

    read: Callable[[], Any]
    explain: Callable[[Any, Any], str | None]  # From the old and the new. None if it is harmless.


class _Operand:
    """An array of another library, which the tape has copied."""

    def __init__(self, op: str, value: Any, array: Array) -> None:
        self.op, self._array = op, array
        self._values = array.to_host().tobytes()
        self.what = f"an array of shape {array.shape}"
        # Most are temporaries. One that owns its memory is held weakly, and goes as usual.
        owner = value
        while isinstance(owner, np.ndarray) and owner.base is not None:
            owner = owner.base
        self.owner: Callable[[], Any] = lambda: value
        if isinstance(owner, np.ndarray):
            self.owner = weakref.ref(owner)
            size = array.dtype.itemsize
            self._array = HostArray(outline(array.address, array.shape, array.strides, size))

    def find_name(self, variables: Mapping[str, Any]) -> None:
        owner = self.owner()
        for name, value in variables.items():
            is_view = isinstance(value, np.ndarray) and value.base is owner
            if (value is owner or is_view) and name[0] != "_":
                self.what = f"the array `{name}`"

    def has_changed(self) -> bool:
        owner = self.owner()  # It keeps the memory alive meanwhile.
        if owner is None:
            return False
        array = self._array.to_host()
        is_raw = array.flags.c_contiguous and array.dtype.kind == "V"
        # Unlike `==`, `startswith` compares with an array's own memory.
        return not self._values.startswith(array.data if is_raw else array.tobytes())


class Assumptions:
    def __init__(self) -> None:
        self.settings: dict[Hashable, Setting] = {}
        self.operands: list[_Operand] = []  # Nothing tells of their changes.
        self._recorded: list[tuple[Setting, Any]] = []
        self._checked = 0

    def note_operand(self, op: str, value: Any) -> None:
        """A value that the tape copies now. Its lists and numbers are part of the Python."""
        if isinstance(value, list | tuple):
            for item in value:
                self.note_operand(op, item)
        elif not isinstance(value, int | float | TensorBase) and (array := as_array(value)):
            self.operands.append(_Operand(op, value, array))

    def finish(self, variables: Mapping[str, Any]) -> None:
        """What the recorded Python itself changed, as by filling one array anew, is its own."""
        self._recorded = [(setting, setting.read()) for setting in self.settings.values()]
        self.operands = [x for x in self.operands if x.owner() is not None and not x.has_changed()]
        for operand in self.operands:
            operand.find_name(variables)
        self._checked = _latest_setting

    def change(self) -> str | None:
        """One that the tape cannot follow, with its cure."""
        now = _latest_setting
        if self._checked != now:
            for (read, explain), old in self._recorded:
                if (new := read()) != old and (change := explain(old, new)):
                    return f"{change}. Record it again"
            self._checked = now
        for x in self.operands:
            if x.has_changed():
                return (
                    f"{x.what} has changed, and the tape has a copy of it for {x.op}. To feed a "
                    "tape, give it a `gn.tensor` and `assign` to that between runs"
                )
        return None

    def check(self) -> None:
        if change := self.change():
            raise TapeError(f"this tape is out of date: {change}.")
