"""Mappings of memory that other processes can map too."""

from __future__ import annotations

import ctypes
import functools
import mmap
import os
import secrets
import sys
from collections.abc import Iterable

from gpu_notebook.cpu_runtime.worker_main import address_of, map_at
from gpu_notebook.support.free_list import FreeList
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.support.interrupts import Finalizer

# Where no system puts anything unasked. Some Linux kernels for arm64 have only 39 bits.
FIRST_PLACE = 1 << (37 if sys.platform == "linux" else 45)
_MFD_CLOEXEC, _MADV_COLLAPSE = 1, 25
HUGE_PAGE = 2 << 20


class Segment(FreeList):
    """One mapping, which another process can open by `descriptor` or, on Windows, by `name`."""

    def __init__(self, size: int, place: int = 0) -> None:
        super().__init__(size)
        self.place = place  # The address at which a worker must map it, unless any will do.
        self.name = f"gpu_notebook-{secrets.token_hex(8)}"  # macOS allows 30 characters.
        self.descriptor = -1
        self.memory: mmap.mmap | memoryview
        if sys.platform == "win32":
            self.memory = mmap.mmap(-1, size, tagname=self.name)
        else:
            self.descriptor = _memory_file(self.name)
            self._closer = Finalizer(os.close, self.descriptor)
            os.ftruncate(self.descriptor, size)
            self.memory = _mapped(self.descriptor, size)
        self.address = address_of(self.memory)
        self._huge_pages: set[int] = set()

    def use_huge_pages(self, start: int, end: int) -> None:
        """For a range that is about to be written, and whose contents do not matter.

        Linux gives shared memory small pages unless asked in this way, and their faults make the
        first write five times as slow as to a NumPy array. It declines before version 6.1.
        """
        pages = range(start // HUGE_PAGE, min(ceil_divide(end, HUGE_PAGE), self.size // HUGE_PAGE))
        if sys.platform == "linux" and not self._huge_pages.issuperset(pages):
            for page in set(pages) - self._huge_pages:
                # It passes over a page that is all untouched, and keeps what neighbours hold.
                self.memory[max(start, page * HUGE_PAGE)] = 0
                self._advise(_MADV_COLLAPSE, page * HUGE_PAGE, HUGE_PAGE)
                self._huge_pages.add(page)

    def discard(self) -> None:
        """Return the pages now, though the worker may map them for a while yet."""
        if sys.platform == "linux":
            self._advise(mmap.MADV_REMOVE, 0, self.size)

    def _advise(self, advice: int, start: int, size: int) -> None:
        """The system may decline."""
        _system().madvise(ctypes.c_void_p(self.address + start), ctypes.c_size_t(size), advice)

    def copy(self, ranges: Iterable[tuple[int, int]]) -> Segment:
        """A new segment with the same bytes from each start to each end."""
        copy = Segment(self.size)
        for start, end in ranges:
            if sys.platform == "linux":  # Twice as fast, as no new page faults or is zeroed.
                while start < end:
                    start += os.pwrite(copy.descriptor, memoryview(self.memory)[start:end], start)
            else:
                ctypes.memmove(copy.address + start, self.address + start, end - start)
        return copy

    def switch_to(self, copy: Segment) -> None:
        """Map a copy's memory in place of its own, so that every pointer into it stays valid."""
        map_at(self.address, self.size, copy.descriptor, replaces=True)
        self.descriptor, self._closer = copy.descriptor, copy._closer

    def forbid(self) -> None:
        """From now on, this process faults if it touches the memory."""
        _system().mprotect(ctypes.c_void_p(self.address), ctypes.c_size_t(self.size), 0)


@functools.cache
def _system() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _mapped(descriptor: int, size: int) -> mmap.mmap | memoryview:
    """On Linux, a large one starts at a multiple of a huge page, or it could have none."""
    if sys.platform != "linux" or size < HUGE_PAGE:
        return mmap.mmap(descriptor, size)
    room = mmap.mmap(-1, size + HUGE_PAGE, mmap.MAP_PRIVATE)
    start = -address_of(room) % HUGE_PAGE
    map_at(address_of(room) + start, size, descriptor, replaces=True)
    return memoryview(room)[start : start + size]


def _memory_file(name: str) -> int:
    """A descriptor of memory that lies in no folder, since a full folder would be a SIGBUS."""
    if sys.platform == "linux":  # Its POSIX shared memory is /dev/shm: 64 MB in a container.
        # The Python that conda builds has no `os.memfd_create`.
        system = ctypes.CDLL(None, use_errno=True)
        descriptor: int = system.memfd_create(b"gpu_notebook", _MFD_CLOEXEC)
        if descriptor < 0:
            number = ctypes.get_errno()
            raise OSError(number, os.strerror(number))
        return descriptor
    return _posix_shared_memory(name)


def _posix_shared_memory(name: str) -> int:
    # Not by ctypes, which cannot tell that macOS's `shm_open` takes variable arguments.
    import _posixshmem  # type: ignore[import-not-found]

    descriptor: int = _posixshmem.shm_open(f"/{name}", os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600)
    _posixshmem.shm_unlink(f"/{name}")
    return descriptor
