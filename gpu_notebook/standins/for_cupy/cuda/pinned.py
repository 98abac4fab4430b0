"""Pinned memory, which here is ordinary memory of the host."""

from __future__ import annotations

import ctypes
import operator
import weakref
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy.cuda.errors import published
from gpu_notebook.standins.runtime import memory

_SMALLEST = 512
_published = published("cupy.cuda.pinned_memory")


@_published
class PinnedMemory:
    def __init__(self, size: int, flags: int = 0) -> None:
        self._data = np.empty(size, np.uint8)
        self.size, self.ptr = size, memory.address_of(self._data) if size else 0

    def __int__(self) -> int:
        return self.ptr


@_published
class PinnedMemoryPointer(np.ndarray[Any, Any]):
    """For `numpy.frombuffer`. It is an array only because Python 3.11 has no other buffers."""

    mem: PinnedMemory
    ptr: int

    def __new__(cls, mem: PinnedMemory, offset: int) -> PinnedMemoryPointer:
        if not 0 <= offset <= mem.size:
            raise ValueError(f"the offset {offset} is outside memory of {mem.size} bytes")
        # With an array as its base, NumPy would pass over it for the base of an array made from it.
        data: Any = (ctypes.c_char * (mem.size - offset)).from_buffer(mem._data.data, offset)
        pointer = super().__new__(cls, len(data), np.uint8, data)
        pointer.mem, pointer.ptr = mem, mem.ptr + offset
        return pointer

    def size(self) -> int:  # type: ignore[override]
        return len(self)

    def __int__(self) -> int:
        return self.ptr

    def __add__(self, offset: Any) -> Any:
        return PinnedMemoryPointer(self.mem, self.ptr - self.mem.ptr + offset)

    def __sub__(self, offset: Any) -> Any:
        return self + -offset

    __radd__ = __iadd__ = __add__
    __isub__ = __sub__
    __repr__ = __str__ = object.__repr__


Allocator = Callable[[int], PinnedMemoryPointer]


def _malloc(size: int) -> PinnedMemoryPointer:
    return PinnedMemoryPointer(PinnedMemory(size), 0)


@_published
class PinnedMemoryPool:
    """As in CuPy, it rounds each size up to a power of two."""

    def __init__(self, allocator: Allocator = _malloc) -> None:
        self._allocator = allocator
        self._free: dict[int, list[PinnedMemory]] = defaultdict(list)  # By size.

    def malloc(self, size: int) -> PinnedMemoryPointer:
        if not (size := operator.index(size)):
            return _malloc(0)
        size = max(1 << (size - 1).bit_length(), _SMALLEST)
        spare = self._free[size]
        kept = spare.pop() if spare else self._allocator(size).mem
        lent = PinnedMemory(0)
        # Every view of it has this array as its base, as NumPy stops at a buffer.
        lent._data, lent.size, lent.ptr = np.frombuffer(kept._data.data, np.uint8), size, kept.ptr
        weakref.finalize(lent._data, spare.append, kept)
        return PinnedMemoryPointer(lent, 0)

    def n_free_blocks(self) -> int:
        return sum(map(len, self._free.values()))

    def free_all_blocks(self) -> None:
        for spare in self._free.values():
            spare.clear()


_default = PinnedMemoryPool()
_allocator: list[Allocator] = [_default.malloc]


@_published
def alloc_pinned_memory(size: int) -> PinnedMemoryPointer:
    return _allocator[0](size)


@_published
def set_pinned_memory_allocator(allocator: Allocator | None = None) -> None:
    _allocator[0] = allocator or _malloc


@published("cupy")
def get_default_pinned_memory_pool() -> PinnedMemoryPool:
    return _default


def _pinned_like(array: NDArray[Any]) -> NDArray[Any]:
    pointer = alloc_pinned_memory(array.nbytes)
    return np.ndarray(array.shape, array.dtype, pointer, 0, array.strides)


@published("cupyx")
def empty_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> NDArray[Any]:
    return _pinned_like(np.empty(shape, dtype, order))


@published("cupyx")
def zeros_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> NDArray[Any]:
    made = empty_pinned(shape, dtype, order)
    made[...] = 0
    return made


@published("cupyx")
def empty_like_pinned(
    a: Any, dtype: Any = None, order: Any = "K", subok: None = None, shape: Any = None
) -> NDArray[Any]:
    if subok is not None:
        raise TypeError("subok is not supported yet")
    return _pinned_like(np.empty_like(getattr(a, "_memory_view", a), dtype, order, False, shape))


@published("cupyx")
def zeros_like_pinned(
    a: Any, dtype: Any = None, order: Any = "K", subok: None = None, shape: Any = None
) -> NDArray[Any]:
    made = empty_like_pinned(a, dtype, order, subok, shape)
    made[...] = 0
    return made
