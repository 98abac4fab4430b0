"""Giving a forked child tensors of its own.

The heap is shared memory, which a fork would go on sharing. So the parent copies what is in use,
and the child maps the copy at the same addresses: its tensors, views and tapes all follow.
"""

from __future__ import annotations

import gc
import itertools
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np

from gpu_notebook.backends.interface import Buffer
from gpu_notebook.cpu_runtime import free_memory
from gpu_notebook.cpu_runtime.heap import Heap
from gpu_notebook.cpu_runtime.segments import Segment
from gpu_notebook.errors import DeviceError

_SMALL_BYTES = 1024  # Such a buffer is always copied. The random generator's state is one.
_PROGRAM_STARTERS = ("subprocess", "ptyprocess.ptyprocess")  # The second serves IPython's `!`.


class _ParentsBuffer(Buffer):
    """What a buffer becomes in a child that has no copy of it."""

    __slots__ = ()

    def _refuse(self) -> NoReturn:
        raise DeviceError(
            f"this process is a fork, and has no copy of this tensor of {self.nbytes:,} bytes. A "
            "fork leaves out the largest tensors when memory is too short to copy them all. Give "
            "it a NumPy array, such as `x.numpy()`, which needs no copy, or use fewer processes."
        )

    address: Any = property(_refuse)
    owner: Any = property(_refuse)


class Forks:
    def __init__(self, heap: Heap) -> None:
        self.actions: list[Callable[[], object]] = []  # For the child, once it has its copy.
        self._heap = heap
        self._copies: dict[Segment, Segment] = {}
        self._left_out: list[Buffer] = []
        if hasattr(os, "register_at_fork"):
            # The hooks before a fork run last to first. The parent's clean-up is all built in.
            os.register_at_fork(before=self._copy, after_in_child=self._take_copies)
            os.register_at_fork(after_in_parent=self._copies.clear)
            os.register_at_fork(after_in_parent=self._left_out.clear)
            release = heap.lock.release
            os.register_at_fork(
                before=heap.lock.acquire, after_in_parent=release, after_in_child=release
            )

    def _copy(self) -> None:
        if _starts_a_program():
            return
        self._heap.collect()
        wanted = {segment: segment.snapshot() for segment in self._heap.segments}
        nbytes = sum(end - start for gaps in wanted.values() for start, end in gaps.taken())
        free, total = free_memory.memory()
        # The processes need some for their own work: an eighth of all, or nearly all that is left.
        budget = max(free - total // 8, free // 16)
        candidates = _cpu_buffers() if nbytes > budget else []
        for buffer in sorted(candidates, key=lambda buffer: -buffer.nbytes):
            if nbytes > budget and buffer.nbytes > _SMALL_BYTES and _is_only_way_in(buffer):
                segment, start, end = buffer.owner.base.claim
                wanted[segment].give_back(start, end)
                nbytes -= end - start
                self._left_out.append(buffer)
        if nbytes <= max(budget, free // 2):
            with suppress(MemoryError, OSError):  # No hook can stop a fork. The child sees to it.
                used = [segment for segment in wanted if not segment.is_empty]
                self._copies.update({s: s.copy(wanted[s].taken()) for s in used})

    def _take_copies(self) -> None:
        if _starts_a_program():
            return
        refused = list(self._left_out)
        if uncopied := [s for s in self._heap.segments if not (s in self._copies or s.is_empty)]:
            gc.unfreeze()
            refused = _cpu_buffers()
        for segment in uncopied:
            segment.forbid()
        for segment, copy in self._copies.items():
            segment.switch_to(copy)
        for buffer in refused:
            buffer.__class__ = _ParentsBuffer
        self._heap.keep_only(tuple(self._copies))
        for held in self._copies, self._left_out:
            held.clear()
        for action in self.actions:
            action()


def _is_only_way_in(buffer: Buffer) -> bool:
    """Whether its memory has no NumPy view, DLPack export or tape, which could not be refused."""
    is_allocation = hasattr(buffer.owner.base, "claim")
    return is_allocation and sys.getrefcount(buffer.owner) == 2  # With this call's own.


def _cpu_buffers() -> list[Buffer]:
    """Searching is slow, but rare, and keeping a list would slow every allocation."""
    buffers = (value for value in gc.get_objects() if type(value) is Buffer)
    return [buffer for buffer in buffers if isinstance(getattr(buffer, "owner", None), np.ndarray)]


def _starts_a_program() -> bool:
    """Whether the fork is only to run another program, and so needs no tensors."""
    callers = itertools.islice(traceback.walk_stack(sys._getframe(1)), 3)  # The hook, and two more.
    return any(frame.f_globals.get("__name__") in _PROGRAM_STARTERS for frame, _ in callers)
