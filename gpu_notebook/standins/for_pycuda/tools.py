"""`pycuda.tools` and `pycuda.characterize`."""

from __future__ import annotations

import functools
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_pycuda import allocations, contexts
from gpu_notebook.standins.for_pycuda.array import GPUArray
from gpu_notebook.standins.for_pycuda.compiling import SourceModule
from gpu_notebook.standins.for_pycuda.errors import published
from gpu_notebook.standins.runtime import devices
from gpu_notebook.support import gpus
from gpu_notebook.support.integers import ceil_divide, round_up

_published = published("pycuda.tools")
_memos: weakref.WeakSet[Any] = weakref.WeakSet()


class _Pool:
    """It counts the blocks that PyCUDA's would hold, by size, and holds none."""

    def __init__(self) -> None:
        self.active_blocks, self._is_holding = 0, True
        self._held: Counter[int] = Counter()

    @property
    def held_blocks(self) -> int:
        return self._held.total()

    def free_held(self) -> None:
        self._held.clear()

    def stop_holding(self) -> None:
        self._is_holding = False
        self.free_held()

    def _lend(self, data: NDArray[np.uint8]) -> None:
        self._held -= Counter([data.size])
        self.active_blocks += 1
        weakref.finalize(data, self._take_back, data.size)

    def _take_back(self, size: int) -> None:
        self.active_blocks -= 1
        if self._is_holding:
            self._held[size] += 1


@_published
class DeviceMemoryPool(_Pool):
    def allocate(self, size: int) -> allocations.DeviceAllocation:
        made = allocations.mem_alloc(size)
        self._lend(made._bytes())
        return made


@_published
class PageLockedMemoryPool(_Pool):
    def allocate(self, shape: Any, dtype: Any, order: str = "C") -> NDArray[Any]:
        made = allocations.PagelockedHostAllocation(shape, dtype, order, 0)
        self._lend(made._data)
        return np.asarray(made)


@_published
class DeviceData:
    """The limits of a multiprocessor."""

    def __init__(self, dev: contexts.Device | None = None) -> None:
        contexts.current("cuCtxGetDevice")
        gpu = devices.gpu()
        self.max_threads, self.warp_size = gpus.THREADS_PER_BLOCK, gpus.WARP
        self.warps_per_mp = gpu.resident_threads // gpus.WARP
        self.thread_blocks_per_mp = gpu.resident_blocks
        self.registers, self.shared_memory = gpus.REGISTERS, gpus.DEFAULT_SHARED_BYTES
        self.smem_granularity, self.smem_alloc_granularity = gpus.WARP, gpu.shared_granularity

    def align_bytes(self, word_size: int = 4) -> int:
        return 64 if word_size == 4 else 128

    def align(self, bytes: int, word_size: int = 4) -> int:
        return round_up(bytes, self.align_bytes(word_size))


@_published
class OccupancyRecord:
    """How many blocks of a kernel a multiprocessor holds, and what limits that."""

    def __init__(
        self, devdata: DeviceData, threads: int, shared_mem: int = 0, registers: int = 0
    ) -> None:
        warps = ceil_divide(threads, devdata.warp_size)
        needs = {
            "device": (1, devdata.thread_blocks_per_mp),
            "warps": (warps, devdata.warps_per_mp),
            "regs": (warps * devdata.warp_size * registers, devdata.registers),
            "smem": (round_up(shared_mem, devdata.smem_alloc_granularity), devdata.shared_memory),
        }
        limits = [(most // each, name) for name, (each, most) in needs.items() if each]
        self.tb_per_mp_limits, (self.tb_per_mp, self.limited_by) = limits, min(limits)
        if threads > devdata.max_threads or not self.tb_per_mp:
            raise ValueError("a block has too many threads or registers, or too much shared memory")
        self.warps_per_mp = self.tb_per_mp * warps
        self.occupancy = self.warps_per_mp / devdata.warps_per_mp


@_published
def bitlog2(value: int) -> int:
    return max(value.bit_length() - 1, 0)


@_published
def context_dependent_memoize(func: Callable[..., Any]) -> Callable[..., Any]:
    memo = functools.cache(lambda context, /, *args, **kwargs: func(*args, **kwargs))
    _memos.add(memo)

    @functools.wraps(func)
    def call(*args: Any, **kwargs: Any) -> Any:
        return memo(contexts.Context.get_current(), *args, **kwargs)

    return call


@_published
def clear_context_caches() -> None:
    for memo in _memos:
        memo.cache_clear()


def init_cuda_context_fixture() -> Iterator[None]:
    """For a pytest fixture to yield from."""
    contexts.init()
    context = contexts.make_default_context()
    yield
    context.pop()
    clear_context_caches()


@_published
def mark_cuda_test(inner_f: Callable[..., object]) -> Callable[..., None]:
    """The test runs in a new context."""

    @functools.wraps(inner_f)
    def test(*args: Any, **kwargs: Any) -> None:
        contexts.init()
        context = contexts.make_default_context()
        try:
            inner_f(*args, **kwargs)
        finally:
            context.pop()

    return test


@published("pycuda.characterize")
def sizeof(type_name: str, preamble: str = "") -> int:
    kernel = f'extern "C" __global__ void measure(size_t* size) {{ *size = sizeof({type_name}); }}'
    module = SourceModule(f"{preamble}\n{kernel}", no_extern_c=True)
    module.get_function("measure")(size := GPUArray((), np.uint64), block=(1, 1, 1))
    return int(size.get())


@published("pycuda.characterize")
def has_double_support() -> bool:
    """And a stack, as every GPU since 2010 has."""
    return True


@published("pycuda.characterize")
def platform_bits() -> int:
    return 64
