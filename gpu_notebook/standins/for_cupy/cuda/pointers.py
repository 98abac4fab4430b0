"""CuPy's classes for device memory that has no type."""

from __future__ import annotations

import ctypes
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy.array import extends, ndarray
from gpu_notebook.standins.for_cupy.cuda.devices import Device
from gpu_notebook.standins.for_cupy.cuda.errors import published
from gpu_notebook.standins.for_cupy.errors import tidy
from gpu_notebook.standins.runtime import accounts, devices, memory, pointers
from gpu_notebook.standins.runtime.errors import INVALID_VALUE, CudaError
from gpu_notebook.support.integers import round_up

_POOL_STEP = 512
_published = published("cupy.cuda.memory")


@_published
class BaseMemory:
    ptr = size = device_id = 0
    _owner: Any  # It keeps the memory.

    @property
    def device(self) -> Device:
        return Device(self.device_id)

    def __int__(self) -> int:
        return self.ptr

    def _allocate(self, size: int, account: accounts.Account) -> None:
        self.size, self.device_id = operator.index(size), devices.current()
        if self.size:
            try:
                with accounts.charging(account):
                    self._owner = memory.empty((self.size,), np.uint8)
            except Exception as error:
                tidy(error)
                raise
            self.ptr = memory.address_of(self._owner)


@_published
class Memory(BaseMemory):
    """So many bytes on the current device, which no pool counts."""

    def __init__(self, size: int) -> None:
        self._allocate(size, accounts.UNCOUNTED)


@_published
class ManagedMemory(Memory):
    """The emulated GPU's memory is the host's, so there is nothing to move."""

    def prefetch(self, stream: Any, *, device_id: int | None = None) -> None:
        """A hint."""

    def advise(self, advise: int, dev: Device) -> None:
        """A hint."""


@_published
class PooledMemory(BaseMemory):
    @classmethod
    def _new(cls, size: int, account: accounts.Account) -> PooledMemory:
        made = cls()
        made._allocate(round_up(size, _POOL_STEP) if size > 0 else size, account)
        return made

    @classmethod
    def _under(cls, array: NDArray[Any]) -> PooledMemory:
        made, block = cls(), memory.block_of(array)
        made._owner, made.device_id = array, memory.device_of(array)
        owner = memory.owner_of(array)
        if block is None or (owner.size and owner.base is not None):  # It is another library's.
            made.ptr, end = np.lib.array_utils.byte_bounds(owner)
            made.size = end - made.ptr
        elif owner.size:
            made.ptr, made.size = block.address, block.pooled
        return made


@_published
class UnownedMemory(BaseMemory):
    """Device memory that `owner` keeps."""

    def __init__(self, ptr: int, size: int, owner: object, device_id: int = -1) -> None:
        if size and not pointers.is_on_device(ptr):
            raise CudaError(INVALID_VALUE, f"{ptr:#x} is not an address in device memory")
        if device_id < 0:
            block = memory.block_at(ptr) if ptr else None
            device_id = block.device if block else devices.current()
        self.ptr, self.size, self.device_id, self._owner = ptr, size, device_id, owner


@_published
class MemoryPointer(pointers.Pointer):
    """A place in some memory, which it keeps alive."""

    def __init__(self, mem: BaseMemory, offset: int) -> None:
        self.mem, self.ptr, self.device_id = mem, mem.ptr + offset, mem.device_id

    # Arrays may write the same memory unseen, so it remembers no type.
    _holds: Any = property(lambda self: None, lambda self, dtype: None)

    @property
    def device(self) -> Device:
        return Device(self.device_id)

    def __int__(self) -> int:
        return self.ptr

    def __add__(self, offset: int) -> MemoryPointer:
        return MemoryPointer(self.mem, self.ptr - self.mem.ptr + offset)

    __radd__ = __add__

    def __sub__(self, offset: int) -> MemoryPointer:
        return self + -offset

    def __iadd__(self, offset: int) -> MemoryPointer:
        self.ptr += offset
        return self

    def __isub__(self, offset: int) -> MemoryPointer:
        return self.__iadd__(-offset)

    def __repr__(self) -> str:
        return f"<MemoryPointer {self.ptr:#x} device={self.device_id} mem={self.mem!r}>"

    def copy_from_device(self, src: MemoryPointer, size: int) -> None:
        pointers.span(self, size, "the target")[:] = pointers.span(src, size, "the source")

    def copy_from_host(self, mem: Any, size: int) -> None:
        pointers.span(self, size, "the target")[:] = pointers.host_span(_address(mem), size)

    def copy_to_host(self, mem: Any, size: int) -> None:
        pointers.host_span(_address(mem), size)[:] = pointers.span(self, size, "the source")

    def copy_from(self, mem: Any, size: int) -> None:
        is_device = isinstance(mem, MemoryPointer)
        (self.copy_from_device if is_device else self.copy_from_host)(mem, size)

    def memset(self, value: int, size: int) -> None:
        pointers.span(self, size, "the target")[:] = value % 256

    def copy_from_device_async(self, src: MemoryPointer, size: int, stream: Any = None) -> None:
        self.copy_from_device(src, size)

    def copy_from_host_async(self, mem: Any, size: int, stream: Any = None) -> None:
        self.copy_from_host(mem, size)

    def copy_to_host_async(self, mem: Any, size: int, stream: Any = None) -> None:
        self.copy_to_host(mem, size)

    def copy_from_async(self, mem: Any, size: int, stream: Any = None) -> None:
        self.copy_from(mem, size)

    def memset_async(self, value: int, size: int, stream: Any = None) -> None:
        self.memset(value, size)

    def _bytes(self) -> pointers.Bytes:
        rest = self.mem.ptr + self.mem.size - self.ptr
        if not 0 <= rest <= self.mem.size:
            problem = f"a pointer is {self.ptr - self.mem.ptr:,} bytes from the start"
            raise CudaError(INVALID_VALUE, f"{problem} of memory that has {self.mem.size:,}")
        return memory.over(self.ptr, (rest,), np.uint8, self) if rest else np.empty(0, np.uint8)


def _address(mem: Any) -> int:
    return (mem.value or 0) if isinstance(mem, ctypes.c_void_p) else operator.index(mem)


@extends(ndarray)
class _Data:
    @property
    def data(self: Any) -> MemoryPointer:
        """A pointer to its first element."""
        owner = memory.owner_of(self._array)
        given = getattr(owner.base, "base", None)  # As for `ndarray(..., memptr=...)`.
        mem = given.mem if isinstance(given, MemoryPointer) else PooledMemory._under(self._array)
        return MemoryPointer(mem, memory.address_of(self._array) - mem.ptr if mem.ptr else 0)
