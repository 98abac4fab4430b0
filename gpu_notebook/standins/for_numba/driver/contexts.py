"""Devices, and their primary contexts. A context's handle is its device's number plus one."""

from __future__ import annotations

import threading
from typing import Any

from numba.cuda.cudadrv.driver import DEVICE_ATTRIBUTES

from gpu_notebook.errors import DeviceError
from gpu_notebook.programs.properties import attributes_of
from gpu_notebook.standins.for_numba.driver.calls import Failure, exported, refuse_forks
from gpu_notebook.support import emulated

VERSION = 13000
_NAMES = {code: name for name, code in DEVICE_ATTRIBUTES.items()}
# Where Numba's name is not the runtime's in capitals.
_RENAMED = {
    "MAX_MAX_TEXTURE_2D_MIPMAPPED_HEIGHT": "MaxTexture2DMipmappedHeight",
    "COOPERATIVE_MULTI_DEVICE_LAUNCH": "CooperativeLaunch",
}


class _Stack(threading.local):
    def __init__(self) -> None:
        self.handles: list[int] = []


_stack = _Stack()


@exported("cuInit")
def _initialize(flags: int) -> None:
    try:
        emulated.visible()
    except DeviceError as error:
        raise Failure("NO_DEVICE", str(error)) from None
    refuse_forks()


@exported("cuDriverGetVersion")
def _version() -> int:
    return VERSION


@exported("cuDeviceGetCount")
def _count() -> int:
    return len(emulated.visible())


@exported("cuDeviceGet")
def _checked(device: int) -> int:
    if not 0 <= device < _count():
        raise Failure("INVALID_DEVICE", f"there is no device {device}")
    return device


@exported("cuDeviceGetName")
def _name(buffer: Any, size: int, device: int) -> None:
    buffer.value = emulated.title_of(emulated.gpu()).encode()


@exported("cuDeviceGetUuid")
def _uuid(device: int) -> bytes:
    return emulated.uuid_of(emulated.visible()[device]).bytes


@exported("cuDeviceGetAttribute")
def _attribute(code: int, device: int) -> int:
    attributes = attributes_of(emulated.gpu(), emulated.visible()[device])
    wanted = _RENAMED.get(_NAMES[code], _NAMES[code]).replace("_", "").lower()
    return next(value for name, value in attributes.items() if name.lower() == wanted)


@exported("cuDevicePrimaryCtxRetain")
def _retain(device: int) -> int:
    return device + 1


@exported("cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset")
def _release(device: int) -> None:
    """Numba frees what it has allocated."""


@exported("cuCtxPushCurrent")
def _push(context: int) -> None:
    _stack.handles.append(context)


@exported("cuCtxPopCurrent")
def _pop() -> int:
    return _stack.handles.pop()


@exported("cuCtxGetCurrent")
def _current() -> int:
    return _stack.handles[-1] if _stack.handles else 0


@exported("cuCtxGetDevice")
def device() -> int:
    return _current() - 1


@exported("cuCtxSynchronize")
def _synchronize() -> None:
    """Work has run at once."""
