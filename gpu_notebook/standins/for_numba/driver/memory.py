"""Allocations and copies."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_numba.driver.calls import exported
from gpu_notebook.standins.runtime import memory
from gpu_notebook.support import emulated

_allocations: dict[int, NDArray[Any]] = {}


@exported("cuMemAlloc", "cuMemAllocManaged", "cuMemHostAlloc")
def _allocate(size: int, flags: int = 0) -> int:
    block = memory.empty((size,), np.uint8)
    _allocations[block.ctypes.data] = block
    return block.ctypes.data


@exported("cuMemFree", "cuMemFreeHost")
def _free(address: int) -> None:
    del _allocations[address]


@exported("cuMemGetInfo")
def _information() -> tuple[int, int]:
    total = emulated.gpu().memory_bytes
    return total - sum(block.size for block in _allocations.values()), total


@exported("cuMemHostGetDevicePointer")
def _device_pointer(address: int, flags: int) -> int:
    return address


@exported("cuPointerGetAttribute")
def _attribute(attribute: int, address: int) -> int:
    return address


@exported(*(f"cuMemcpy{way}{end}" for way in ("HtoD", "DtoH", "DtoD") for end in ("", "Async")))
def _copy(target: int, source: int, size: int, stream: int = 0) -> None:
    ctypes.memmove(target, source, size)


@exported("cuStreamSynchronize")
def _synchronize(stream: int) -> None:
    """Work has run at once."""
