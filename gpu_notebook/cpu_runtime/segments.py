"""Mappings of memory that other processes can map too."""

from __future__ import annotations

import ctypes
import mmap
import os
import secrets
import sys
from collections.abc import Iterable
from contextlib import suppress

from gpu_notebook.cpu_runtime.worker_main import address_of, map_at
from gpu_notebook.support.free_list import FreeList
from gpu_notebook.support.interrupts import Finalizer

# Where no system puts anything unasked. Some Linux kernels for arm64 have only 39 bits.
FIRST_PLACE = 1 << (37 if sys.platform == "linux" else 45)
_MFD_CLOEXEC = 1


class Segment(FreeList):
    """One mapping, which another process can open by `descriptor` or, on Windows, by `name`."""

    def __init__(self, size: int, place: int = 0) -> None:
        super().__init__(size)
        self.place = place  # The address at which a worker must map it, unless any will do.
        self.name = f"gpu_notebook-{secrets.token_hex(8)}"  # macOS allows 30 characters.
        self.descriptor = -1
        if sys.platform == "win32":
            self.memory = mmap.mmap(-1, size, tagname=self.name)
        else:
            self.descriptor = _memory_file(self.name)
            self._closer = Finalizer(os.close, self.descriptor)
            os.ftruncate(self.descriptor, size)
            self.memory = mmap.mmap(self.descriptor, size)
        self.address = address_of(self.memory)

    def discard(self) -> None:
        """Return the pages now, though the worker may map them for a while yet."""
        if sys.platform == "linux":
            with suppress(OSError):
                self.memory.madvise(mmap.MADV_REMOVE)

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
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(self.address), ctypes.c_size_t(self.size), 0)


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
