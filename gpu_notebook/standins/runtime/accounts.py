"""Which memory pool new arrays count in. All pools draw on the one allocator."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from gpu_notebook.standins.runtime import devices, memory
from gpu_notebook.standins.runtime.allocator import Count
from gpu_notebook.support import emulated

_kept: list[object] = []  # A block points at its count until it is freed.


class Account:
    """Bytes on each device."""

    def __init__(self) -> None:
        self._counts = (Count * emulated.MAX_COUNT)()
        _kept.append(self._counts)

    def count(self, device: int) -> Count:
        found: Count = self._counts[device]
        return found

    def charge(self, device: int) -> None:
        """From now on."""
        memory.usage(device).pool = ctypes.addressof(self.count(device))


class _First(Account):
    def count(self, device: int) -> Count:
        return memory.usage(device).first_pool


FIRST, UNCOUNTED = _First(), Account()


@contextmanager
def charging(account: Account) -> Iterator[None]:
    usage = memory.usage(device := devices.current())
    before = usage.pool
    try:
        account.charge(device)
        yield
    finally:
        usage.pool = before
