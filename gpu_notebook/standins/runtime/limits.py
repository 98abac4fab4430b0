"""`cudaDeviceSetLimit`. Only kernels' heap and their pending launches have bounds here."""

from __future__ import annotations

import operator
from typing import cast

from gpu_notebook.backends.cpu.device import CpuDevice
from gpu_notebook.backends.cpu.device_heap import DeviceHeap
from gpu_notebook.backends.selection import resolve
from gpu_notebook.standins.runtime import devices
from gpu_notebook.standins.runtime.errors import INVALID_VALUE, OUT_OF_MEMORY, CudaError

_MALLOC_HEAP_SIZE, PENDING_LAUNCHES = 2, 4
_UNSUPPORTED_LIMIT = 215
# CUDA's defaults: the stack, printf's buffer, the depth and number of children, and L2's fetches.
_others = {0: 1024, 1: 1 << 20, 3: 2, 4: 2048, 5: 64}


def get_limit(which: int) -> int:
    if which == _MALLOC_HEAP_SIZE:
        return _heap().limit
    if which not in _others:
        raise CudaError(_UNSUPPORTED_LIMIT, f"there is no limit with the number {which}")
    return _others[which]


def set_limit(which: int, value: int) -> None:
    if (value := operator.index(value)) == get_limit(which):
        return
    if value < 0:
        raise CudaError(INVALID_VALUE, f"a limit cannot be {value}")
    if which != _MALLOC_HEAP_SIZE:
        _others[which] = value
    elif _heap().buffer is not None:
        raise CudaError(INVALID_VALUE, "set the heap's size before any kernel that allocates runs")
    elif value > (free := devices.memory_info()[0]):
        raise CudaError(OUT_OF_MEMORY, f"a heap of {value:,} bytes, with {free:,} free")
    else:
        _heap().limit = value


def _heap() -> DeviceHeap:
    return cast(CpuDevice, resolve("cpu"))._machine.device_heap
