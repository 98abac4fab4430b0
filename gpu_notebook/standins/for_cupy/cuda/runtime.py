"""`cupy.cuda.runtime`: CUDA's own calls, in which pointers, streams and events are integers."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.cuda.errors import CUDARuntimeError, published
from gpu_notebook.standins.for_cupy.cuda.pointers import Memory
from gpu_notebook.standins.for_cupy.errors import OutOfMemoryError
from gpu_notebook.standins.runtime import devices, limits, memory, pointers, streams
from gpu_notebook.standins.runtime.errors import (
    INVALID_HANDLE,
    INVALID_VALUE,
    OUT_OF_MEMORY,
    CudaError,
)

_NUMBERED = (  # Each prefix, the number of its first name, and the names.
    ("memcpy", 0, "HostToHost HostToDevice DeviceToHost DeviceToDevice Default"),
    ("memoryType", 0, "Unregistered Host Device Managed"),
    ("cudaMemoryType", 1, "Host Device"),
    ("stream", 0, "Default Legacy PerThread"),
    ("stream", 1, "NonBlocking"),
    ("streamCaptureMode", 0, "Global ThreadLocal Relaxed"),
    ("event", 0, "Default BlockingSync DisableTiming"),
    ("event", 4, "Interprocess"),
    ("hostAlloc", 0, "Default Portable Mapped"),
    ("hostAlloc", 4, "WriteCombined"),
    ("cudaChannelFormatKind", 0, "Signed Unsigned Float None"),
    ("cudaResourceType", 0, "Array MipmappedArray Linear Pitch2D"),
    ("cudaAddressMode", 0, "Wrap Clamp Mirror Border"),
    ("cudaFilterMode", 0, "Point Linear"),
    ("cudaReadMode", 0, "ElementType NormalizedFloat"),
    ("cudaArray", 0, "Default"),
    ("cudaArray", 2, "SurfaceLoadStore"),
    ("cudaMemAttach", 1, "Global Host"),
    ("cudaMemAdvise", 1, "SetReadMostly UnsetReadMostly SetPreferredLocation"),
    ("cudaMemAdvise", 4, "UnsetPreferredLocation SetAccessedBy UnsetAccessedBy"),
    ("cudaLimit", 0, "StackSize PrintfFifoSize MallocHeapSize DevRuntimeSyncDepth"),
    ("cudaLimit", 4, "DevRuntimePendingLaunchCount MaxL2FetchGranularity"),
    ("cuda", -2, "InvalidDeviceId CpuDeviceId"),
)
NAMES: dict[str, Any] = {
    "is_hip": False,
    "CUDARuntimeError": CUDARuntimeError,
    **{f"cudaDevAttr{name}": code for name, code in devices.attribute_codes().items()},
    **{
        prefix + name: number
        for prefix, first, names in _NUMBERED
        for number, name in enumerate(names.split(), first)
    },
}
_INVALID_DIRECTION = 21

# What these calls have made and not yet destroyed, by address or handle.
_device_memory: dict[int, object] = {}
_host_memory: dict[int, object] = {}
_streams: dict[int, streams.Stream] = {}
_events: dict[int, streams.Event] = {}


def _listed(*aliases: str) -> Callable[[Any], Any]:
    """With aliases whose further arguments, such as a stream, change nothing here."""

    def add(function: Any) -> Any:
        made = published("cupy.cuda.runtime")(function)
        NAMES.update(dict.fromkeys([function.__name__, *aliases], made))
        return made

    return add


def _drop(made: dict[int, Any], key: int, status: int, what: str) -> None:
    if key and made.pop(key, None) is None:
        raise CudaError(status, f"{key:#x} is not {what}, or it has gone already")


@_listed()
def check_status(status: int) -> None:
    if status:
        raise CudaError(status, "")


@_listed("driverGetVersion")
def runtimeGetVersion() -> int:
    return devices.VERSION


@_listed()
def getDeviceCount() -> int:
    return devices.count()


@_listed()
def getDevice() -> int:
    return devices.current()


@_listed()
def setDevice(device: int) -> None:
    devices.set_current(device)


@_listed("profilerStart", "profilerStop")
def deviceSynchronize() -> None:
    """Work has finished when its call returns."""


@_listed()
def getDeviceProperties(device: int) -> dict[str, object]:
    return devices.properties(int(device))


@_listed()
def deviceGetAttribute(attrib: int, device: int) -> int:
    return devices.attribute(attrib, int(device))


@_listed()
def deviceGetPCIBusId(device: int) -> str:
    return devices.bus_id(device)


@_listed()
def deviceGetByPCIBusId(pci_bus_id: str) -> int:
    return devices.at_bus(pci_bus_id)


@_listed()
def deviceCanAccessPeer(device: int, peerDevice: int) -> int:
    return int(devices.checked(device) != devices.checked(peerDevice))


@_listed("deviceDisablePeerAccess")
def deviceEnablePeerAccess(peerDevice: int) -> None:
    devices.checked(peerDevice)


@_listed()
def deviceGetLimit(limit: int) -> int:
    return limits.get_limit(limit)


@_listed()
def deviceSetLimit(limit: int, value: int) -> None:
    limits.set_limit(limit, value)


@_listed()
def memGetInfo() -> tuple[int, int]:
    return devices.memory_info()


@_listed("mallocManaged", "mallocAsync")
def malloc(size: int, flags: int = 0) -> int:
    try:
        made = Memory(size)
    except OutOfMemoryError as error:
        raise CudaError(OUT_OF_MEMORY, str(error)) from None
    _device_memory[made.ptr] = made
    return made.ptr


@_listed("freeAsync")
def free(ptr: int, stream: int = 0) -> None:
    _drop(_device_memory, ptr, INVALID_VALUE, "an address that `malloc` gave")


@_listed()
def hostAlloc(size: int, flags: int) -> int:
    made = np.empty(size, np.uint8)
    _host_memory[memory.address_of(made)] = made
    return memory.address_of(made)


@_listed()
def freeHost(ptr: int) -> None:
    _drop(_host_memory, ptr, INVALID_VALUE, "an address that `hostAlloc` gave")


@_listed("memcpyAsync")
def memcpy(dst: int, src: int, size: int, kind: int, stream: int = 0) -> None:
    streams.find(stream)
    if kind not in range(NAMES["memcpyDefault"] + 1):
        raise CudaError(_INVALID_DIRECTION, f"{kind} is no kind of copy")
    to_device = kind in (NAMES["memcpyHostToDevice"], NAMES["memcpyDeviceToDevice"])
    from_device = kind in (NAMES["memcpyDeviceToHost"], NAMES["memcpyDeviceToDevice"])
    _span(dst, size, to_device, "the target")[:] = _span(src, size, from_device, "the source")


def _span(address: int, size: int, is_device: bool, role: str) -> pointers.Bytes:
    if is_device or pointers.is_on_device(address):
        return pointers.span(address, size, role)
    return pointers.host_span(address, size)


@_listed("memcpyPeerAsync")
def memcpyPeer(
    dst: int, dstDevice: int, src: int, srcDevice: int, size: int, stream: int = 0
) -> None:
    memcpy(dst, src, size, NAMES["memcpyDeviceToDevice"], stream)


@_listed("memcpy2DAsync")
def memcpy2D(
    dst: int,
    dpitch: int,
    src: int,
    spitch: int,
    width: int,
    height: int,
    kind: int,
    stream: int = 0,
) -> None:
    if width > min(dpitch, spitch):
        raise CudaError(INVALID_VALUE, f"rows of {width} bytes are wider than a pitch")
    for row in range(height):
        memcpy(dst + row * dpitch, src + row * spitch, width, kind, stream)


@_listed("memsetAsync")
def memset(ptr: int, value: int, size: int, stream: int = 0) -> None:
    streams.find(stream)
    pointers.span(ptr, size, "the target")[:] = value % 256


@_listed("memAdvise")
def memPrefetchAsync(devPtr: int, count: int, *hints: int) -> None:
    pointers.span(devPtr, count, "the memory")


@_listed()
def pointerGetAttributes(ptr: int) -> SimpleNamespace:
    if (block := memory.block_at(ptr)) is None:
        return SimpleNamespace(device=-2, devicePointer=0, hostPointer=ptr, type=0)
    kind = NAMES["memoryTypeDevice"]
    return SimpleNamespace(device=block.device, devicePointer=ptr, hostPointer=0, type=kind)


@_listed("streamCreate", "streamCreateWithFlags")
def streamCreateWithPriority(flags: int = 0, priority: int = 0) -> int:
    made = streams.Stream(bool(flags & NAMES["streamNonBlocking"]), priority)
    _streams[made.handle] = made
    return made.handle


@_listed()
def streamDestroy(stream: int) -> None:
    streams.find(stream).destroy()
    _streams.pop(stream, None)


@_listed()
def streamSynchronize(stream: int) -> None:
    streams.find(stream)


@_listed()
def streamQuery(stream: int) -> int:
    streams.find(stream)
    return 0


@_listed()
def streamGetFlags(stream: int) -> int:
    return int(streams.find(stream).non_blocking)


@_listed()
def streamGetPriority(stream: int) -> int:
    return streams.find(stream).priority


@_listed()
def streamWaitEvent(stream: int, event: int, flags: int = 0) -> None:
    streams.find(stream)
    streams.find_event(event)


@_listed("eventCreate")
def eventCreateWithFlags(flags: int = 0) -> int:
    made = streams.Event(timing=not flags & NAMES["eventDisableTiming"])
    _events[made.handle] = made
    return made.handle


@_listed()
def eventDestroy(event: int) -> None:
    _drop(_events, event, INVALID_HANDLE, "an event that `eventCreate` gave")


@_listed()
def eventRecord(event: int, stream: int) -> None:
    streams.find_event(event).record(streams.find(stream))


@_listed()
def eventSynchronize(event: int) -> None:
    streams.find_event(event)


@_listed()
def eventQuery(event: int) -> int:
    streams.find_event(event)
    return 0


@_listed()
def eventElapsedTime(start: int, end: int) -> float:
    return streams.elapsed_ms(streams.find_event(start), streams.find_event(end))
