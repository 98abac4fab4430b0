"""Memory that the notebook and its worker both map. `cpu` tensors live here.

An interrupt may come at any line, so each change to its state is a single assignment. Freeing an
array runs no Python code: it only joins a queue, which the next allocation works off.
"""

from __future__ import annotations

import _thread
import functools
import time
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.cpu_runtime.segments import FIRST_PLACE, HUGE_PAGE, Segment
from gpu_notebook.support.integers import ceil_divide, round_up
from gpu_notebook.support.interrupts import Finalizer
from gpu_notebook.support.locks import new_lock

ALIGNMENT = 256  # As cudaMalloc gives.
_MIN_SEGMENT = 16 << 20  # Each segment costs a descriptor, and a message to the worker.
_MAX_IDLE_BYTES = 512 << 20  # Empty segments are kept, as fresh pages are slow to touch.
_TRIM_SECONDS = 0.05
_MIN_FOR_HUGE_PAGES = 4 << 20  # As in NumPy.


def padded(nbytes: int) -> int:
    """The gap after each array keeps a near miss out of the next one."""
    return (ceil_divide(nbytes, ALIGNMENT) + 1) * ALIGNMENT


def check_free_memory(size: int) -> None:
    """The system may promise more than it has, and then kill the notebook for using it."""
    import psutil  # JupyterLite imports this module, and has no psutil.

    available = psutil.virtual_memory().available
    if size > available:
        raise MemoryError(
            f"cannot allocate {size / 2**30:,.1f} GiB on cpu: "
            f"{available / 2**30:,.1f} GiB of memory is free"
        )


class _Allocation(Finalizer):
    """The base of an array. Its claim joins `freed` when the last view of it goes."""

    __array_interface__: dict[str, Any]

    def __init__(self, freed: deque[list[Any]]) -> None:
        self.claim: list[Any] = []  # A segment, a start and an end, once it has them.
        self._action = functools.partial(freed.append, self.claim)


def address(array: Any) -> int:
    """Of an array that `Heap.allocate` gave. NumPy would build a dict to answer."""
    return int(array.base.__array_interface__["data"][0])


def use_huge_pages(array: Any) -> None:
    """For an array of `Heap.allocate` that is about to be overwritten, if it is large."""
    if array.nbytes >= _MIN_FOR_HUGE_PAGES and isinstance(array.base, _Allocation):
        segment, start, end = array.base.claim
        segment.use_huge_pages(start, end)


class Heap:
    def __init__(self) -> None:
        self.segments: tuple[Segment, ...] = ()  # Replaced, never changed.
        self.lock = new_lock()
        self._freed: deque[list[Any]] = deque()
        self._is_busy = self._is_trimmed = self._is_large = False

    def allocate(self, nbytes: int) -> NDArray[np.uint8]:
        size, allocation = padded(nbytes), _Allocation(self._freed)
        with self.lock:
            if self._is_busy:
                raise RuntimeError(
                    "a signal handler or a finaliser made a tensor while another was being made"
                )
            try:
                self._is_busy = True
                if has_freed := bool(self._freed):
                    self._take_back()
                for segment in self.segments:
                    if (start := segment.take(size)) is not None:
                        break
                else:
                    self._drop_idle()
                    segment = self._grow(size)
                    start = segment.take(size) or 0
                allocation.claim += segment, start, start + size
                if has_freed and self._is_large:  # Only now, as an idle one may have served.
                    self._drop_idle()
            finally:
                self._is_busy = False
        allocation.__array_interface__ = {
            "version": 3,
            "shape": (nbytes,),
            "typestr": "|u1",
            "data": (segment.address + start, False),
        }
        return np.asarray(allocation)

    def collect(self) -> None:
        """Take back the memory of the arrays that have gone. The caller holds the lock."""
        self._take_back()
        self._drop_idle()

    def _take_back(self) -> None:
        freed = self._freed
        while freed:
            if claim := freed[0]:
                segment, start, end = claim
                segment.give_back(start, end)
            del freed[0]  # Last, since all of the above can be done again after an interrupt.

    def _drop_idle(self) -> None:
        for segment in reversed(self.segments):
            if segment.is_empty and self._idle_bytes() > _MAX_IDLE_BYTES:
                self._drop(segment)

    def keep_only(self, segments: tuple[Segment, ...]) -> None:
        """In a forked child, which has no thread that trims."""
        self.segments, self._is_trimmed = segments, False

    def _idle_bytes(self) -> int:
        return sum(segment.size for segment in self.segments if segment.is_empty)

    def _total_bytes(self) -> int:
        return sum(segment.size for segment in self.segments)

    def _drop(self, segment: Segment) -> None:
        segment.discard()
        self.segments = tuple(other for other in self.segments if other is not segment)

    def _grow(self, size: int) -> Segment:
        check_free_memory(size)
        # Growing in proportion keeps the number of open files small.
        wanted = max(size, _MIN_SEGMENT, self._total_bytes() // 8)
        wanted = round_up(wanted, HUGE_PAGE)  # So that workers can map the next one by such pages.
        try:
            segment = Segment(wanted, self._free_place(wanted))
        except OSError as error:
            raise MemoryError(f"cannot allocate {size:,} bytes on cpu: {error}") from None
        self._is_large = self._total_bytes() + wanted > _MAX_IDLE_BYTES
        if self._is_large and not self._is_trimmed:
            _thread.start_new_thread(self._trim, ())
            self._is_trimmed = True
        # Smallest first, so that small arrays do not pin a large segment.
        self.segments = tuple(sorted((*self.segments, segment), key=lambda other: other.size))
        return segment

    def _free_place(self, size: int) -> int:
        """Every worker maps a segment at the same address, so kernels can store pointers."""
        place = FIRST_PLACE
        for segment in sorted(self.segments, key=lambda other: other.place):
            if place + size > segment.place:
                place = segment.place + segment.size
        return place

    def _trim(self) -> None:
        """A thread, while the heap is large: memory goes back though nothing more is allocated."""
        while True:
            time.sleep(_TRIM_SECONDS)
            with self.lock:
                self.collect()
                if self._total_bytes() <= _MAX_IDLE_BYTES:
                    self._is_trimmed = False
                    return
