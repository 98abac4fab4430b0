"""Devices and contexts. Most calls need a context, and each thread has its own stack of them."""

from __future__ import annotations

import itertools
import os
import threading
from typing import Any, ClassVar

from gpu_notebook.standins.for_pycuda.constants import device_attribute, func_cache
from gpu_notebook.standins.for_pycuda.errors import failure, published
from gpu_notebook.standins.runtime import devices, limits
from gpu_notebook.standins.runtime.errors import INVALID_CONTEXT

_NOT_INITIALIZED = 3


class _Thread(threading.local):
    def __init__(self) -> None:
        self.stack: list[Context] = []


_thread = _Thread()
_handles = itertools.count(1)
_initialized = threading.Event()


@published()
def init(flags: int = 0) -> None:
    _initialized.set()


def check_initialized(routine: str) -> None:
    if not _initialized.is_set():
        cure = "`import pycuda.autoinit` first, or call `pycuda.driver.init()`"
        raise failure(routine, _NOT_INITIALIZED, cure)


def current(routine: str) -> Context:
    if stack := _thread.stack:
        return stack[-1]
    check_initialized(routine)
    cure = "`import pycuda.autoinit` makes one only for the thread that first imports it"
    raise failure(routine, INVALID_CONTEXT, f"this thread has no context: {cure}")


@published()
def get_version() -> tuple[int, int, int]:
    return devices.VERSION // 1000, devices.VERSION % 1000 // 10, 0


@published()
def get_driver_version() -> int:
    return devices.VERSION


@published(routine="cuDeviceGet")
class Device:
    """An emulated GPU. Its attributes can be read in lower case too, as `device.warp_size`."""

    _primary: ClassVar[dict[int, Context]] = {}

    def __init__(self, number: int | str) -> None:
        check_initialized("cuDeviceGet")
        self._number = (
            devices.at_bus(number) if isinstance(number, str) else devices.checked(number)
        )

    @staticmethod
    def count() -> int:
        check_initialized("cuDeviceGetCount")
        return devices.count()

    def name(self) -> str:
        return devices.name()

    def pci_bus_id(self) -> str:
        return devices.bus_id(self._number)

    def compute_capability(self) -> tuple[int, int]:
        return devices.gpu().capability

    def total_memory(self) -> int:
        return devices.gpu().memory_bytes

    def get_attribute(self, attr: int) -> int:
        return devices.attribute(attr, self._number)

    def get_attributes(self) -> dict[Any, int]:
        values, codes = devices.attributes(self._number), devices.attribute_codes()
        by_code = {code: values[name] for name, code in codes.items()}
        return {key: by_code[key] for key in sorted(device_attribute, key=str)}

    def can_access_peer(self, dev: Device) -> bool:
        return self != dev

    def make_context(self, flags: int = 0) -> Context:
        """It becomes current."""
        context = Context(self)
        context.push()
        return context

    def retain_primary_context(self) -> Context:
        return self._primary.setdefault(self._number, Context(self))

    def __getattr__(self, name: str) -> int:
        if name.upper() not in device_attribute.__members__:
            raise AttributeError(f"'Device' object has no attribute {name!r}")
        return self.get_attribute(device_attribute[name.upper()])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._number == other._number

    def __hash__(self) -> int:
        return self._number


@published()
class Context:
    """The static methods act on the current one."""

    def __init__(self, device: Device) -> None:
        self._device, self.handle = device, next(_handles)
        self._cache_config = func_cache.PREFER_NONE
        self._is_detached = False

    def push(self) -> None:
        if self._is_detached:
            raise failure("cuCtxPushCurrent", INVALID_CONTEXT, "the context has been detached")
        _set_stack([*_thread.stack, self])

    def detach(self) -> None:
        self._is_detached = self is not Device._primary.get(self._device._number)
        _set_stack([other for other in _thread.stack if other is not self])

    def get_api_version(self) -> int:
        return 3020  # The driver has given this since CUDA 3.2.

    @staticmethod
    def pop() -> None:
        if not _thread.stack:
            raise failure("context::pop", INVALID_CONTEXT, "cannot pop non-current context")
        _set_stack(_thread.stack[:-1])

    @staticmethod
    def attach(flags: int = 0) -> Context:
        return current("cuCtxAttach")

    @staticmethod
    def get_current() -> Context | None:
        return _thread.stack[-1] if _thread.stack else None

    @staticmethod
    def get_device() -> Device:
        return current("cuCtxGetDevice")._device

    @staticmethod
    def synchronize() -> None:
        current("cuCtxSynchronize")

    @staticmethod
    @published(routine="cuCtxGetLimit")
    def get_limit(limit: int) -> int:
        current("cuCtxGetLimit")
        return limits.get_limit(limit)

    @staticmethod
    @published(routine="cuCtxSetLimit")
    def set_limit(limit: int, value: int) -> None:
        current("cuCtxSetLimit")
        limits.set_limit(limit, value)

    @staticmethod
    def get_cache_config() -> int:
        return int(current("cuCtxGetCacheConfig")._cache_config)

    @staticmethod
    def set_cache_config(config: int) -> None:
        current("cuCtxSetCacheConfig")._cache_config = config

    @staticmethod
    def enable_peer_access(peer: Context, flags: int = 0) -> None:
        """All emulated GPUs share one memory."""
        current("cuCtxEnablePeerAccess")

    disable_peer_access = enable_peer_access


def _set_stack(stack: list[Context]) -> None:
    _thread.stack = stack
    if stack:
        devices.set_current(stack[-1]._device._number)


@published("pycuda.tools")
def make_default_context(ctx_maker: Any = None) -> Any:
    """On the device that CUDA_DEVICE names, or the first."""
    return (ctx_maker or Device.make_context)(Device(int(os.environ.get("CUDA_DEVICE", 0))))


@published()
def start_profiler() -> None:
    """It tells NVIDIA's profilers when to look. For a profile here, see `gn.profile`."""
    current("cuProfilerStart")


stop_profiler = start_profiler
