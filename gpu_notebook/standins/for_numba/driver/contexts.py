"""Devices, and their primary contexts. A context's handle is its device's number plus one."""

from __future__ import annotations

import threading
from typing import Any

from gpu_notebook.errors import DeviceError
from gpu_notebook.standins.for_numba.driver import calls
from gpu_notebook.standins.for_numba.driver.calls import exported, refuse
from gpu_notebook.standins.runtime import devices
from gpu_notebook.standins.runtime.errors import INVALID_DEVICE, CudaError

_NO_DEVICE = 100
_COOPERATIVE_MULTI_DEVICE_LAUNCH = 96  # Numba lists it, and CUDA 13 has dropped it.


class _Thread(threading.local):
    def __init__(self) -> None:
        # For each context that is pushed, the device that was current before it. The current
        # device itself is shared with CuPy, as on a GPU.
        self.earlier: list[int] = []


_thread = _Thread()

exported("cuDeviceGetCount")(devices.count)
exported("cuDeviceGet")(devices.checked)
exported("cuCtxGetDevice")(devices.current)
refuse(
    "a way to load PTX or machine code",
    *("cuModuleLoadDataEx", "cuLinkAddData", "cuLinkAddFile", "cuLinkComplete"),
)


@exported("cuInit")
def _initialize(flags: int) -> None:
    try:
        devices.count()
    except DeviceError as error:
        raise CudaError(_NO_DEVICE, str(error)) from None
    calls.start()


@exported("cuDriverGetVersion")
def _version() -> int:
    return devices.VERSION


@exported("cuDeviceGetName")
def _name(buffer: Any, size: int, device: int) -> None:
    buffer.value = devices.name().encode()


@exported("cuDeviceGetUuid")
def _uuid(device: int) -> bytes:
    return devices.uuid(device).bytes


@exported("cuDeviceGetAttribute")
def _attribute(code: int, device: int) -> int:
    return 0 if code == _COOPERATIVE_MULTI_DEVICE_LAUNCH else devices.attribute(code, device)


@exported("cuDeviceCanAccessPeer")
def _can_access(device: int, peer: int) -> bool:
    return devices.checked(device) != devices.checked(peer)


@exported("cuCtxEnablePeerAccess")
def _enable_access(context: int, flags: int) -> None:
    """The devices share one memory."""
    if context == _current():
        raise CudaError(INVALID_DEVICE, f"device {devices.current()} is not a peer of itself")


@exported("cuDevicePrimaryCtxRetain")
def _retain(device: int) -> int:
    return device + 1


@exported("cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset")
def _release(device: int) -> None:
    """Numba has freed what it allocated."""


@exported("cuCtxPushCurrent")
def _push(context: int) -> None:
    _thread.earlier.append(devices.current())
    devices.set_current(context - 1)


@exported("cuCtxPopCurrent")
def _pop() -> int:
    context = _current()
    devices.set_current(_thread.earlier.pop() if _thread.earlier else 0)
    return context


@exported("cuCtxGetCurrent")
def _current() -> int:
    """With none, Numba takes device 0."""
    device = devices.current()
    return device + 1 if device or _thread.earlier else 0


@exported("cuProfilerStart", "cuProfilerStop")
def _mark_profile() -> None:
    """These do nothing unless one of NVIDIA's profilers is attached."""


@exported("cuLinkCreate")
def _new_linker(count: int, options: Any, values: Any) -> int:
    """Numba makes one to ask about its options. Nothing can be added to it."""
    return 1


@exported("cuLinkDestroy")
def _destroy_linker(linker: int) -> None:
    pass
