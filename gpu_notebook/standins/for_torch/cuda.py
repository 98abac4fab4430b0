"""What `torch.cuda` and `torch.accelerator` say of devices and their memory."""

from __future__ import annotations

import threading
from types import SimpleNamespace
from typing import Any

import torch

from gpu_notebook.standins.for_torch import private, storages, tensors
from gpu_notebook.standins.for_torch.replacing import constant, names, provide, refusal
from gpu_notebook.standins.for_torch.tensors import required_gpu
from gpu_notebook.standins.runtime import devices
from gpu_notebook.support import gpus

_REFUSED = names("""
    caching_allocator_alloc caching_allocator_delete change_current_allocator clock_rate cudart
    current_blas_handle device_memory_used graph_pool_handle list_gpu_processes
    make_graphed_callables memory_snapshot memory_usage power_draw temperature use_mem_pool
    utilization
""")
_REFUSED_CLASSES = ("CUDAGraph", "graph", "MemPool", "CUDAPluggableAllocator")
_AMPERE = (8, 0)  # The first with bfloat16 and TF32.


class _Properties(SimpleNamespace):
    def __repr__(self) -> str:
        return (
            f"_CudaDeviceProperties(name={self.name!r}, major={self.major}, minor={self.minor}, "
            f"total_memory={self.total_memory >> 20}MB, "
            f"multi_processor_count={self.multi_processor_count}, uuid={self.uuid}, "
            f"L2_cache_size={self.L2_cache_size >> 20}MB)"
        )


def get_device_properties(device: Any = None) -> _Properties:
    number, gpu = required_gpu(device), devices.gpu()
    return _Properties(
        name=devices.name(),
        gcnArchName=devices.name(),
        major=gpu.capability[0],
        minor=gpu.capability[1],
        total_memory=gpu.memory_bytes,
        multi_processor_count=gpu.multiprocessors,
        max_threads_per_multi_processor=gpu.resident_threads,
        max_threads_per_block=gpus.THREADS_PER_BLOCK,
        regs_per_multiprocessor=gpus.REGISTERS,
        shared_memory_per_block=gpus.DEFAULT_SHARED_BYTES,
        shared_memory_per_block_optin=gpu.block_shared_bytes,
        shared_memory_per_multiprocessor=gpu.shared_bytes,
        warp_size=gpus.WARP,
        L2_cache_size=gpu.l2_bytes,
        clock_rate=gpu.clock_khz,
        memory_clock_rate=gpu.memory_clock_khz,
        memory_bus_width=gpu.bus_bits,
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid=devices.uuid(number),
    )


def get_device_capability(device: Any = None) -> tuple[int, int]:
    properties = get_device_properties(device)
    return properties.major, properties.minor


class device:
    """Makes a GPU the current one. A negative number or None changes nothing."""

    def __init__(self, device: Any) -> None:
        is_none = device is None or (type(device) is int and device < 0)
        self.idx = -1 if is_none else required_gpu(device)

    def __enter__(self) -> None:
        self.prev_idx = devices.current()
        set_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        set_device(self.prev_idx)


class device_of(device):
    def __init__(self, obj: Any) -> None:
        super().__init__(tensors.gpu_of(obj))


def set_device(device: Any) -> None:
    if type(device) is not int or device >= 0:
        devices.set_current(required_gpu(device))


def synchronize(device: Any = None) -> None:
    required_gpu(device)


def _usage(device: Any) -> storages.Usage:
    return storages.usage(required_gpu(device))


def memory_stats(device: Any = None) -> dict[str, int]:
    used = _usage(device)
    allocated, reserved = (used.allocated, used.peak), (used.reserved, used.peak_reserved)
    return {
        f"{kind}_bytes.all.{when}": nbytes
        for kind, pair in (("active", allocated), ("allocated", allocated), ("reserved", reserved))
        for when, nbytes in zip(("current", "peak"), pair, strict=True)
    }


def memory_summary(device: Any = None, abbreviated: bool = False) -> str:
    rows = [f"{name:30}{nbytes:>18,}" for name, nbytes in memory_stats(device).items()]
    return "\n".join([f"PyTorch CUDA memory summary, device ID {required_gpu(device)}", *rows, ""])


def reset_peak_memory_stats(device: Any = None) -> None:
    used = _usage(device)
    used.peak, used.peak_reserved = used.allocated, used.reserved


def empty_cache() -> None:
    for gpu in range(devices.count()):
        storages.usage(gpu).empty_cache()


def mem_get_info(device: Any = None) -> tuple[int, int]:
    free, total = devices.memory_info()
    return min(free, total - _usage(device).reserved), total


def set_per_process_memory_fraction(fraction: float, device: Any = None) -> None:
    if not isinstance(fraction, float):
        raise TypeError("Invalid type for fraction argument, must be `float`")
    if not 0 <= fraction <= 1:
        raise ValueError(f"Invalid fraction value: {fraction}. Allowed range: 0~1")
    _usage(device).capacity = int(fraction * devices.gpu().memory_bytes)


class _Ranges(threading.local):
    """NVTX has no tool to tell, and only counts how deep its ranges are."""

    depth = 0

    def push(self, message: str) -> int:
        self.depth += 1
        return self.depth - 1

    def pop(self) -> int:
        self.depth = max(self.depth - 1, 0)
        return self.depth


def _refuse_real_gpu() -> None:
    raise NotImplementedError(
        "this call of PyTorch's needs a real GPU. On the emulated one, make the tensor on the CPU "
        "and call its `.cuda()`."
    )


def install() -> None:
    for module in torch.accelerator, torch.cuda:
        provide(
            module,
            is_available=constant(True),
            device_count=devices.count,
            synchronize=synchronize,
        )
    provide(
        torch.accelerator,
        current_accelerator=constant(torch.device("cuda")),
        current_device_index=devices.current,
        set_device_index=set_device,
        device_index=device,
    )
    provide(
        torch.cuda,
        init=constant(None),
        is_initialized=constant(True),
        ipc_collect=constant(None),
        is_current_stream_capturing=constant(False),
        current_device=devices.current,
        set_device=set_device,
        device=device,
        device_of=device_of,
        get_device_properties=get_device_properties,
        get_device_name=lambda device=None: get_device_properties(device).name,
        get_device_capability=get_device_capability,
        get_arch_list=lambda: [f"sm_{devices.gpu().architecture}"],
        can_device_access_peer=lambda device, peer: required_gpu(device) != required_gpu(peer),
        is_tf32_supported=lambda: devices.gpu().capability >= _AMPERE,
        is_bf16_supported=lambda including_emulation=True: (
            including_emulation or devices.gpu().capability >= _AMPERE
        ),
        **{name: refusal(f"torch.cuda.{name}") for name in _REFUSED},
    )
    for name in _REFUSED_CLASSES:
        refused = {"__init__": refusal(f"torch.cuda.{name}")}
        provide(torch.cuda, **{name: type(name, (), refused)})
    setattr(*private.START_CUDA, _refuse_real_gpu)
    setattr(*private.CUDA_HAS_STARTED, True)
    _install_memory()
    ranges = _Ranges()
    provide(
        torch.cuda.nvtx,
        range_push=lambda msg: ranges.push(msg),
        range_pop=lambda: ranges.pop(),
        range_start=lambda msg: id(msg),
        range_end=constant(None),
        mark=constant(None),
    )
    provide(torch.cuda.profiler, start=constant(None), stop=constant(None))


def _install_memory() -> None:
    for module in torch.accelerator, torch.cuda.memory, torch.cuda:
        provide(
            module,
            memory_allocated=lambda device=None: _usage(device).allocated,
            max_memory_allocated=lambda device=None: _usage(device).peak,
            memory_reserved=lambda device=None: _usage(device).reserved,
            max_memory_reserved=lambda device=None: _usage(device).peak_reserved,
            memory_stats=memory_stats,
            reset_peak_memory_stats=reset_peak_memory_stats,
            reset_accumulated_memory_stats=constant(None),  # None are kept.
            empty_cache=empty_cache,
        )
    for module in torch.cuda.memory, torch.cuda:
        provide(
            module,
            memory_summary=memory_summary,
            mem_get_info=mem_get_info,
            set_per_process_memory_fraction=set_per_process_memory_fraction,
        )
