"""Device, managed and page-locked memory, and copies."""

from __future__ import annotations

import ctypes
import functools
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.cpu.device import CpuDevice
from gpu_notebook.backends.selection import resolve
from gpu_notebook.standins.for_numba.driver import mirrors, new_memory
from gpu_notebook.standins.for_numba.driver.calls import exported, refuse
from gpu_notebook.standins.runtime import devices, memory, streams
from gpu_notebook.standins.runtime.errors import INVALID_VALUE, OUT_OF_MEMORY, CudaError

_ALREADY_REGISTERED = 712
_DEVICE_MAP = 2  # The flag, for allocating and for registering alike.

_allocations: dict[int, NDArray[Any]] = {}  # By address.
_registered: dict[int, int] = {}  # The start and the end of host memory.

exported("cuMemGetInfo")(devices.memory_info)
refuse(
    "IPC handles; send the other process `array.copy_to_host()`",
    *("cuIpcGetMemHandle", "cuIpcOpenMemHandle", "cuIpcCloseMemHandle"),
)


@exported("cuMemAlloc")
def _allocate(size: int) -> int:
    return _kept(new_memory.unwritten, _positive(size))


@exported("cuMemAllocManaged")
def _allocate_managed(size: int, flags: int) -> int:
    return _kept(new_memory.cleared, _positive(size))


@exported("cuMemHostAlloc")
def _allocate_on_host(size: int, flags: int) -> int:
    on_host = functools.partial(np.zeros, dtype=np.uint8)
    return _kept(new_memory.cleared if flags & _DEVICE_MAP else on_host, size)


def _positive(size: int) -> int:
    if size <= 0:
        raise CudaError(INVALID_VALUE, f"{size} bytes cannot be allocated")
    return size


def _kept(allocate: Callable[[int], NDArray[Any]], size: int) -> int:
    try:
        block = allocate(size)
    except MemoryError:
        free, total = devices.memory_info()
        raise CudaError(
            OUT_OF_MEMORY, f"{size:,} bytes were asked for, and {free:,} of {total:,} are free"
        ) from None
    _allocations[address := memory.address_of(block)] = block
    return address


@exported("cuMemFree", "cuMemFreeHost")
def _free(address: int) -> None:
    if _allocations.pop(address, None) is None:
        raise CudaError(INVALID_VALUE, f"{address:#x} is not the start of an allocation")
    new_memory.forget(address)


@exported("cuMemHostRegister")
def _register(address: int, size: int, flags: int) -> None:
    if not size:
        raise CudaError(INVALID_VALUE, "an array with no elements cannot be pinned or mapped")
    if any(address < end and start < address + size for start, end in list(_registered.items())):
        raise CudaError(_ALREADY_REGISTERED, "some of this array is already pinned or mapped")
    if flags & _DEVICE_MAP and not resolve("cpu").holds(address):
        mirrors.add(address, size)
    _registered[address] = address + size


@exported("cuMemHostUnregister")
def _unregister(address: int) -> None:
    del _registered[address]
    mirrors.remove(address)


@exported("cuMemHostGetDevicePointer")
def _mapped_address(address: int, flags: int) -> int:
    return mirrors.on_device(address)


@exported("cuPointerGetAttribute")
def _device_address(attribute: int, address: int) -> int:
    """Numba asks for no other attribute."""
    address = mirrors.on_device(operator.index(address))
    _check(address, 0)
    return address


@exported("cuMemGetAddressRange")
def _extent(address: int) -> tuple[int, int]:
    """For memory that NumPy has not allocated, such as a tensor's, it is the heap's segment."""
    if block := memory.block_at(address):
        return block.address, block.memory.size
    for segment in cast(CpuDevice, resolve("cpu")).machine.segments:
        if 0 <= address - segment.address < segment.size:
            return segment.address, segment.size
    raise CudaError(INVALID_VALUE, f"{address:#x} is not device memory")


@exported("cuMemcpyHtoD", "cuMemcpyHtoDAsync")
def _copy_to_device(target: int, source: int, size: int, stream: int = 0) -> None:
    _write(ctypes.memmove, target, source, size, stream, on_device=[target])


@exported("cuMemcpyDtoH", "cuMemcpyDtoHAsync")
def _copy_to_host(target: int, source: int, size: int, stream: int = 0) -> None:
    _write(ctypes.memmove, target, source, size, stream, on_device=[source])


@exported("cuMemcpyDtoD", "cuMemcpyDtoDAsync")
def _copy_on_device(target: int, source: int, size: int, stream: int = 0) -> None:
    _write(ctypes.memmove, target, source, size, stream, on_device=[target, source])


@exported("cuMemsetD8", "cuMemsetD8Async")
def _fill(target: int, byte: int, size: int, stream: int = 0) -> None:
    _write(ctypes.memset, target, byte, size, stream, on_device=[target])


def _write(
    write: Callable[[int, int, int], object],
    target: int,
    source: int,
    size: int,
    stream: int,
    on_device: list[int],
) -> None:
    streams.find(stream)
    if size:
        for address in on_device:
            _check(address, size)
        mirrors.reconcile()
        write(target, source, size)
        new_memory.forget(target)
        mirrors.reconcile()


def _check(address: int, size: int) -> None:
    """A wrong address would otherwise end the notebook's process."""
    start, length = _extent(address)
    if not 0 <= size <= (left := start + length - address):
        raise CudaError(
            INVALID_VALUE, f"{size:,} bytes were asked for, and the allocation has {left:,}"
        )
