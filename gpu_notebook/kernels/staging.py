"""The fast path's copies of small NumPy arrays, for a device whose memory NumPy can reach.

Allocating would take longer than such a copy, so each goes to a *slot* that an earlier launch has
left. A launch takes its slots out of the pool, so no other thread has them meanwhile. One that
fails or is interrupted just drops them, and copies nothing back.
"""

from __future__ import annotations

import collections
import functools
import itertools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import transfers
from gpu_notebook.backends.arrays import MAX_OVERLAP_WORK, repeats
from gpu_notebook.backends.interface import Buffer, Device, Launcher
from gpu_notebook.kernels.visits import Visit
from gpu_notebook.support import emulated

_MAX_ARRAY_BYTES = 1 << 20  # Beside a larger copy, the long way adds little.
_MAX_POOL_BYTES = 8 << 20
_SLOT_BYTES = 4096  # Each counts for so many more, which limits their number.
# NumPy's flags. The last marks a result of `broadcast_arrays`, which counts as read-only.
_CONTIGUOUS, _OWNS_DATA, _WRITEABLE, _WARNS_ON_WRITE = 0x3, 0x4, 0x400, 1 << 31


class Pointer(NamedTuple):
    position: int
    is_const: bool
    is_written: bool  # A kernel may only read through a pointer that lacks `const`.


_Kind = tuple[tuple[int, ...], np.dtype[Any]]  # A shape and a dtype.


class _Slot(NamedTuple):
    buffer: Buffer
    view: NDArray[Any]
    kind: _Kind


class Staging:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._free: dict[_Kind, list[_Slot]] = collections.defaultdict(list)
        self._nbytes = 0
        if hasattr(os, "register_at_fork"):  # A child that is short of memory gets no copies.
            os.register_at_fork(after_in_child=self._free.clear)

    def launch(self, launcher: Launcher, values: Sequence[Any], pointers: list[Pointer]) -> bool:
        """`values` are a launch's arguments, but for the arrays. False if it needs the long way."""
        if Visit.current is not None or not _suits(values, pointers):
            return False
        arguments = list(values)
        taken: dict[int, _Slot] = {}  # By the array's id: one that is passed twice has one slot.
        written: dict[int, NDArray[Any]] = {}
        for position, _, is_written in pointers:
            if type(array := values[position]) is np.ndarray:
                if (slot := taken.get(key := id(array))) is None:
                    try:
                        slot = taken[key] = self._free[array.shape, array.dtype].pop()
                    except IndexError:
                        slot = taken[key] = self._new_slot(array)
                    slot.view[...] = array
                arguments[position] = slot.buffer
                if is_written:
                    written[key] = array
        launcher(arguments)
        for key, array in written.items():
            array[...] = taken[key].view
        if emulated.replaces_libraries():
            for key, slot in taken.items():
                transfers.note("to_device", slot.buffer.nbytes)
                transfers.note("to_host", slot.buffer.nbytes if key in written else 0)
        for slot in taken.values():
            self._free[slot.kind].append(slot)
        return True

    def _new_slot(self, array: NDArray[Any]) -> _Slot:
        if self._nbytes > _MAX_POOL_BYTES:
            self._free.clear()
            self._nbytes = 0
        self._nbytes += array.nbytes + _SLOT_BYTES
        buffer = self._device.allocate(array.nbytes)
        view = self._device.view(buffer, array.shape, array.dtype)
        return _Slot(buffer, view, (array.shape, array.dtype))


@functools.cache
def staging_of(device: Device) -> Staging:
    return Staging(device)


def _suits(values: Sequence[Any], pointers: list[Pointer]) -> bool:
    """Whether the arrays are small, may be written where they must be, and do not overlap."""
    may_overlap = False  # Arrays that own their memory cannot.
    for position, is_const, _ in pointers:
        if type(array := values[position]) is not np.ndarray:
            may_overlap = True
            continue
        flags = array.flags.num
        if array.nbytes > _MAX_ARRAY_BYTES:
            return False
        if not is_const and (
            flags & (_WRITEABLE | _WARNS_ON_WRITE) != _WRITEABLE
            or (not flags & _CONTIGUOUS and repeats(array.shape, array.strides, array.itemsize))
        ):
            return False
        if not flags & _OWNS_DATA:
            may_overlap = True
    return not (may_overlap and _any_overlap(values, pointers))


def _any_overlap(values: Sequence[Any], pointers: list[Pointer]) -> bool:
    """Two that are only read may overlap, unless they start alike and so may be one buffer."""
    arrays = [
        (value.owner if type(value) is Buffer else value, is_const)
        for position, is_const, _ in pointers
        if (value := values[position]) is not None
    ]
    for (first, is_const), (second, is_const_too) in itertools.combinations(arrays, 2):
        if first is second or not np.may_share_memory(first, second, MAX_OVERLAP_WORK):
            continue
        if not (is_const and is_const_too) or first.ctypes.data == second.ctypes.data:
            return True
    return False
