"""CuPy's memory pools, which here count bytes and keep none."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gpu_notebook.standins.for_cupy.cuda.errors import published
from gpu_notebook.standins.for_cupy.cuda.pointers import (
    ManagedMemory,
    Memory,
    MemoryPointer,
    PooledMemory,
)
from gpu_notebook.standins.for_cupy.errors import OutOfMemoryError, lacking
from gpu_notebook.standins.runtime import accounts, devices, memory

Allocator = Callable[[int], MemoryPointer]

_LIMIT_VARIABLE = "CUPY_GPU_MEMORY_LIMIT"
_published = published("cupy.cuda.memory")


@_published
class MemoryPool:
    """Its figures are for the current device. The total is the most since `free_all_blocks`."""

    def __init__(self, allocator: Allocator | None = None) -> None:
        _pool_of(allocator)
        self._account = accounts.Account()
        self._limits: dict[int, int] = {}  # By device.

    def malloc(self, size: int) -> MemoryPointer:
        if (limit := self.get_limit()) and self.used_bytes() + size > limit:
            raise OutOfMemoryError(size, self.used_bytes(), limit)
        return MemoryPointer(PooledMemory._new(size, self._account), 0)

    def used_bytes(self) -> int:
        return self._account.count(devices.current()).used

    def total_bytes(self) -> int:
        return self._account.count(devices.current()).peak

    def free_bytes(self) -> int:
        return self.total_bytes() - self.used_bytes()

    def n_free_blocks(self) -> int:
        """Its free bytes count as one."""
        return min(self.free_bytes(), 1)

    def free_all_blocks(self, stream: Any = None) -> None:
        self._account.count(devices.current()).peak = self.used_bytes()
        memory.drop_spares()

    def set_limit(self, size: float | None = None, fraction: float | None = None) -> None:
        if size is not None and fraction is not None:
            raise ValueError("size and fraction cannot be specified at one time")
        if fraction is not None:
            if not 0 <= fraction <= 1:
                raise ValueError(f"memory limit fraction out of range: {fraction}")
            size = fraction * devices.gpu().memory_bytes
        if size is not None and size < 0:
            raise ValueError(f"memory limit size out of range: {size}")
        self._limits[devices.current()] = int(size or 0)
        _apply()

    def get_limit(self) -> int:
        return self._limit(devices.current())

    def _limit(self, device: int) -> int:
        if device in self._limits:
            return self._limits[device]
        text = os.environ.get(_LIMIT_VARIABLE, "0")
        if text.endswith("%"):
            return int(float(text[:-1]) / 100 * devices.gpu().memory_bytes)
        return int(text)


@_published
class MemoryAsyncPool(MemoryPool):
    def __init__(self, pool_handles: Any = "current") -> None:
        super().__init__()


def _malloc(size: int) -> MemoryPointer:
    return MemoryPointer(Memory(size), 0)


@_published
def malloc_managed(size: int) -> MemoryPointer:
    return MemoryPointer(ManagedMemory(size), 0)


@_published
def malloc_async(size: int) -> MemoryPointer:
    return _malloc(size)


def _pool_of(allocator: Allocator | None) -> MemoryPool | None:
    """NumPy allocates the arrays, and cannot call a function of the user's."""
    if isinstance(pool := getattr(allocator, "__self__", None), MemoryPool):
        return pool
    if allocator not in (None, _malloc, malloc_managed, malloc_async):
        raise lacking(f"An allocator of your own ({allocator!r})")
    return None


_default = MemoryPool()
_default._account = accounts.FIRST
_allocators: list[Allocator] = [_default.malloc]  # With one for each open `using_allocator`.


def _apply() -> None:
    """Tell the allocator of the current pool and its limits."""
    pool, total = _pool_of(_allocators[-1]), devices.gpu().memory_bytes
    for device in range(devices.count()):
        usage, account = memory.usage(device), pool._account if pool else accounts.UNCOUNTED
        account.charge(device)
        limit = pool._limit(device) if pool else 0
        others = usage.used - account.count(device).used
        usage.limit = min(others + limit, total) if limit else total


@_published
def set_allocator(allocator: Allocator | None = None) -> None:
    """A pool's `malloc`, `malloc_managed`, `malloc_async`, or None for no pool."""
    if len(_allocators) > 1:
        raise ValueError("Can't change the global allocator inside `using_allocator`")
    _pool_of(allocator)
    _allocators[0] = allocator or _malloc
    _apply()


@_published
def get_allocator() -> Allocator:
    return _allocators[-1]


@_published
def alloc(size: int) -> MemoryPointer:
    return _allocators[-1](size)


@published("cupy.cuda")
@contextmanager
def using_allocator(allocator: Allocator | None = None) -> Iterator[None]:
    _pool_of(allocator)
    _allocators.append(allocator or _malloc)
    try:
        _apply()
        yield
    finally:
        _allocators.pop()
        _apply()


@published("cupy")
def get_default_memory_pool() -> MemoryPool:
    return _default


if _LIMIT_VARIABLE in os.environ:
    _apply()
