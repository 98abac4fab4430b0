"""Devices, and their streams, events and buffers."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from gpu_notebook.standins.for_cuda_core.errors import CUDAError, lacking, published, refusing
from gpu_notebook.standins.runtime import devices, memory, pointers, streams
from gpu_notebook.standins.runtime.errors import INVALID_VALUE, OUT_OF_MEMORY, CudaError
from gpu_notebook.support.tracebacks import user_error

_made: dict[int, Device] = {}


class ComputeCapability(NamedTuple):
    major: int
    minor: int


@published
@dataclasses.dataclass
class StreamOptions:
    nonblocking: bool = True
    priority: int | None = None


@published
@dataclasses.dataclass
class EventOptions:
    timing_enabled: bool | None = False
    blocking_sync: bool | None = False
    ipc_enabled: bool | None = False
    _: dataclasses.KW_ONLY
    enable_timing: bool | None = False  # Its name before version 1, which courses still use.


def options_of(kind: Any, given: Any) -> Any:
    """They may be given as a dictionary."""
    return given if isinstance(given, kind) else kind(**(given or {}))


@published
class Device:
    """One of the emulated GPUs, by default the current one. There is one object for each."""

    device_id: int
    _is_initialised = False

    def __new__(cls, device_id: Any = None) -> Any:
        number = devices.current() if device_id is None else devices.checked(int(device_id))
        if number not in _made:
            _made[number] = object.__new__(cls)
            _made[number].device_id = number
        return _made[number]

    @staticmethod
    def get_all_devices() -> tuple[Device, ...]:
        return tuple(map(Device, range(devices.count())))

    name = property(lambda self: devices.name())
    uuid = property(lambda self: str(devices.uuid(self.device_id)))
    pci_bus_id = property(lambda self: devices.bus_id(self.device_id))
    properties = property(lambda self: _Properties(self.device_id))
    arch = property(lambda self: str(devices.gpu().architecture))
    compute_capability = property(lambda self: ComputeCapability(*divmod(int(self.arch), 10)))
    default_stream = property(lambda self: Stream(streams.LEGACY))

    def __int__(self) -> int:
        return self.device_id

    def __repr__(self) -> str:
        return f"<Device {self.device_id} ({self.name})>"

    def set_current(self) -> None:
        devices.set_current(self.device_id)
        self._is_initialised = True

    def _check(self) -> None:
        if not self._is_initialised:
            text = "is not yet initialized, perhaps you forgot to call .set_current() first?"
            raise user_error(CUDAError(f"Device {self.device_id} {text}"))

    def sync(self) -> None:
        self._check()

    def create_stream(self, obj: Any = None, options: Any = None) -> Stream:
        self._check()
        if obj is not None:
            return Stream(stream_of(obj))
        chosen = options_of(StreamOptions, options)
        made = streams.Stream(chosen.nonblocking, chosen.priority or 0)
        made.device = self.device_id
        return Stream(made)

    def create_event(self, options: Any = None) -> Event:
        self._check()
        return Event(options_of(EventOptions, options), self.device_id)

    def allocate(self, size: int, stream: Any = None) -> Buffer:
        self._check()
        return Buffer(size)

    __getattr__ = refusing(
        "Device",
        """can_access_peer context create_context create_graph_builder create_mipmapped_array
        create_opaque_array create_surface_object create_texture_object memory_resource resources
        to_system_device""",
    )


@published
class _Properties:
    """The driver's attributes, by their names in lower case."""

    def __init__(self, number: int) -> None:
        self._number = number

    def __getattr__(self, name: str) -> int:
        if name.startswith("_"):
            raise AttributeError(name)
        if name.upper() not in devices.driver_attribute_codes():
            raise lacking(f"The device property {name}")
        return devices.driver_attribute(name.upper(), self._number)


def stream_of(value: Any) -> streams.Stream:
    """Of any library's stream."""
    if not hasattr(value, "__cuda_stream__"):
        raise TypeError(f"A stream is expected, not {type(value).__name__}")
    return streams.find(value.__cuda_stream__()[1])


@published
class Stream:
    """Work runs when it is issued, so there is never any to wait for."""

    def __init__(self, stream: streams.Stream) -> None:
        if not isinstance(stream, streams.Stream):
            raise TypeError("Make a Stream with `Device.create_stream`")
        self._stream: streams.Stream | None = stream
        self.handle, self.device = stream.handle, Device(stream.device)
        self.priority, self.is_nonblocking = stream.priority, stream.non_blocking

    is_closed = property(lambda self: self._stream is None)

    def __cuda_stream__(self) -> tuple[int, int]:
        if self._stream is None:
            raise user_error(RuntimeError("Stream has been closed"))
        return 0, self.handle

    def sync(self) -> None:
        stream_of(self)

    def wait(self, event_or_stream: Any) -> None:
        if not isinstance(event_or_stream, Event):
            stream_of(event_or_stream)

    def record(self, event: Event | None = None, options: Any = None) -> Event:
        event = event or Event(options_of(EventOptions, options), self.device.device_id)
        event._event.record(stream_of(self))
        return event

    def close(self) -> None:
        self._stream = None

    __getattr__ = refusing("Stream", "context create_graph_builder from_handle resources")


@published
class Event:
    """`end - start` is in milliseconds."""

    is_done = True

    def __init__(self, options: EventOptions, device: int) -> None:
        if options.ipc_enabled:
            raise lacking("An event for other processes")
        self._event = streams.Event(bool(options.timing_enabled or options.enable_timing))
        self._event.device, self.device = device, Device(device)
        self.handle, self.is_timing_enabled = self._event.handle, self._event.timing

    def __sub__(self, other: Event) -> float:
        try:
            return streams.elapsed_ms(other._event, self._event)
        except CudaError as error:
            cure = "Both must be recorded, and made with the option `timing_enabled`"
            raise user_error(RuntimeError(f"{error.cause}. {cure}.")) from None

    def sync(self) -> None:
        """Its work is done."""

    def close(self) -> None:
        """It holds nothing."""

    __getattr__ = refusing(
        "Event", "context ipc_descriptor is_blocking_sync is_closed is_ipc_enabled"
    )


@published
class Buffer(pointers.Pointer):
    """Bytes on the device, which a kernel takes for a pointer."""

    def __init__(self, size: int) -> None:
        try:
            data = memory.empty((size,), np.uint8)
        except MemoryError:
            raise CudaError(OUT_OF_MEMORY, f"{size:,} more bytes do not fit") from None
        self._data: pointers.Bytes | None = data
        self.size, self.handle, self.device_id = size, memory.address_of(data), devices.current()

    def _bytes(self) -> pointers.Bytes:
        if self._data is None:
            raise CudaError(INVALID_VALUE, "the buffer has been closed")
        return self._data

    def copy_from(self, src: Buffer, *, stream: Any) -> None:
        if src.size != self.size:
            raise ValueError(f"buffer sizes mismatch: {src.size} and {self.size} bytes")
        self._bytes()[:], self._holds = src._bytes(), src._holds

    def copy_to(self, dst: Buffer | None = None, *, stream: Any) -> Buffer:
        (dst := dst or Buffer(self.size)).copy_from(self, stream=stream)
        return dst

    def close(self, stream: Any = None) -> None:
        self._data = None

    __getattr__ = refusing(
        "Buffer",
        """fill ipc_descriptor is_closed is_device_accessible is_host_accessible is_managed
        is_mapped memory_resource owner set_deallocation_stream""",
    )
