"""Allocating: device memory, and the host's arrays that are pinned or managed."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_pycuda import contexts
from gpu_notebook.standins.for_pycuda.constants import mem_attach_flags
from gpu_notebook.standins.for_pycuda.errors import failure, lacking, published
from gpu_notebook.standins.runtime import accounts, devices, memory, pointers
from gpu_notebook.standins.runtime.errors import (
    INVALID_HANDLE,
    INVALID_VALUE,
    OUT_OF_MEMORY,
    CudaError,
)
from gpu_notebook.support.integers import round_up

_PITCH_STEP = 512


@published()
class DeviceAllocation(pointers.Pointer):
    """It is freed with its last reference. `int` gives its address."""

    def __init__(self, data: pointers.Bytes) -> None:
        self._data: pointers.Bytes | None = data
        self._address = memory.address_of(data)

    def free(self) -> None:
        if self._data is None:
            raise failure("device_allocation::free", INVALID_HANDLE, "it has been freed already")
        self._data = None

    def as_buffer(self, size: int, offset: int = 0) -> memoryview:
        raise lacking("DeviceAllocation.as_buffer", "a GPU's memory cannot be read from the host")

    def __index__(self) -> int:
        return self._address

    def _bytes(self) -> pointers.Bytes:
        if self._data is None:
            raise CudaError(INVALID_VALUE, "the allocation has been freed")
        return self._data


@published()
class PointerHolderBase:
    """A subclass defines `get_pointer`."""

    def get_pointer(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define get_pointer")

    def __index__(self) -> int:
        return operator.index(self.get_pointer())


def _new_bytes(size: int, routine: str) -> pointers.Bytes:
    contexts.current(routine)
    try:
        with accounts.charging(accounts.UNCOUNTED):
            return memory.empty((size,), np.uint8)
    except MemoryError:
        free = devices.memory_info()[0]
        raise failure(routine, OUT_OF_MEMORY, f"{size:,} bytes, with {free:,} free") from None


@published()
def mem_alloc(size: int) -> DeviceAllocation:
    if not isinstance(size, int | np.integer):
        raise TypeError(f"mem_alloc takes a number of bytes, such as `a.nbytes`, not {type(size)}")
    if size <= 0:
        raise failure("cuMemAlloc", INVALID_VALUE, f"the size is {size}")
    return DeviceAllocation(_new_bytes(int(size), "cuMemAlloc"))


@published()
def mem_alloc_like(ary: Any) -> DeviceAllocation:
    return mem_alloc(ary.nbytes)


@published()
def mem_alloc_pitch(width: int, height: int, access_size: int) -> tuple[DeviceAllocation, int]:
    if access_size not in (4, 8, 16):
        raise failure("cuMemAllocPitch", INVALID_VALUE, "the access size must be 4, 8 or 16")
    pitch = round_up(width, _PITCH_STEP)
    return mem_alloc(pitch * height), pitch


@published()
def mem_get_info() -> tuple[int, int]:
    contexts.current("cuMemGetInfo")
    return devices.memory_info()


@published()
class PagelockedHostAllocation:
    """The `base` of an array that both the host and kernels can reach."""

    def __init__(self, shape: Any, dtype: Any, order: str, flags: int) -> None:
        like = np.empty(shape, np.dtype([]))  # This checks the shape, and takes no memory.
        dtype, self._flags = np.dtype(dtype), flags
        self._data = _new_bytes(math.prod(like.shape) * dtype.itemsize, "cuMemHostAlloc")
        view = np.ndarray(like.shape, dtype, self._data, order=order)  # type: ignore[arg-type]
        self.__array_interface__ = {**view.__array_interface__, "descr": dtype}  # With its padding.

    def get_device_pointer(self) -> int:
        return memory.address_of(self._data)

    def get_flags(self) -> int:
        return self._flags

    def free(self) -> None:
        """It stays for as long as its array, which could otherwise crash Python."""


@published()
class ManagedAllocation(PagelockedHostAllocation):
    __index__ = PagelockedHostAllocation.get_device_pointer

    def attach(self, flags: int, stream: Any = None) -> None:
        """A hint."""


@published()
def pagelocked_empty(shape: Any, dtype: Any, order: str = "C", mem_flags: int = 0) -> NDArray[Any]:
    return np.asarray(PagelockedHostAllocation(shape, dtype, order, mem_flags))


@published()
def managed_empty(shape: Any, dtype: Any, order: str = "C", mem_flags: int = 0) -> NDArray[Any]:
    if mem_flags not in (mem_attach_flags.GLOBAL, mem_attach_flags.HOST):
        cure = "pass `mem_flags=pycuda.driver.mem_attach_flags.GLOBAL`"
        raise failure("cuMemAllocManaged", INVALID_VALUE, cure)
    return np.asarray(ManagedAllocation(shape, dtype, order, mem_flags))


@published()
def aligned_empty(shape: Any, dtype: Any, order: Any = "C", alignment: int = 4096) -> NDArray[Any]:
    like, dtype = np.empty(shape, np.dtype([])), np.dtype(dtype)
    data = np.empty(like.size * dtype.itemsize + alignment, np.uint8)
    return np.ndarray(like.shape, dtype, data, -memory.address_of(data) % alignment, order=order)


@published()
class RegisteredHostMemory:
    def __init__(self, ary: NDArray[Any]) -> None:
        self.base, self.__array_interface__ = ary, ary.__array_interface__

    def unregister(self) -> None:
        """Copies are no faster from pinned memory here, so nothing was pinned."""

    def get_device_pointer(self) -> int:
        raise lacking("A device pointer to registered memory", "use `pagelocked_empty`")


@published()
def register_host_memory(ary: NDArray[Any], flags: int = 0) -> NDArray[Any]:
    contexts.current("cuMemHostRegister")
    if not ary.flags.forc:
        raise ValueError("ary argument is not contiguous")
    return np.asarray(RegisteredHostMemory(ary))


def _relatives(empty: Callable[..., NDArray[Any]]) -> list[Callable[..., NDArray[Any]]]:
    """`zeros`, `empty_like` and `zeros_like`."""

    def zeros(*args: Any, **kwargs: Any) -> NDArray[Any]:
        made = empty(*args, **kwargs)
        made[...] = np.zeros((), made.dtype)
        return made

    def like(make: Callable[..., NDArray[Any]]) -> Callable[..., NDArray[Any]]:
        def made_like(array: Any, *args: Any, **kwargs: Any) -> NDArray[Any]:
            if not array.flags.forc:
                raise ValueError("could not detect array order")
            order = "C" if array.flags.c_contiguous else "F"
            return make(array.shape, array.dtype, order, *args, **kwargs)

        return made_like

    return [published()(function) for function in (zeros, like(empty), like(zeros))]


pagelocked_zeros, pagelocked_empty_like, pagelocked_zeros_like = _relatives(pagelocked_empty)
managed_zeros, managed_empty_like, managed_zeros_like = _relatives(managed_empty)
aligned_zeros, aligned_empty_like, aligned_zeros_like = _relatives(aligned_empty)
