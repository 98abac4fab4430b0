"""Streams and events. Work runs when it is issued, so a stream is only a name and a device."""

from __future__ import annotations

import itertools
import threading
from weakref import WeakValueDictionary

from gpu_notebook.standins.runtime import clock, devices
from gpu_notebook.standins.runtime.errors import INVALID_HANDLE, CudaError

LEAST_PRIORITY, GREATEST_PRIORITY = 0, -5
_MILLISECOND = 1e6  # In the clock's unit.

_handles = itertools.count(0x1000, 0x10)  # Apart from those of the default streams.
_live: WeakValueDictionary[int, Stream] = WeakValueDictionary()
_live_events: WeakValueDictionary[int, Event] = WeakValueDictionary()


class Stream:
    """It lasts while something holds it. A default stream has no device of its own."""

    def __init__(
        self, non_blocking: bool = False, priority: int = 0, *, handle: int | None = None
    ) -> None:
        self.handle = next(_handles) if handle is None else handle
        self.device = devices.current() if handle is None else None
        self.non_blocking = bool(non_blocking)
        self.priority = max(GREATEST_PRIORITY, min(priority, LEAST_PRIORITY))
        _live[self.handle] = self

    def destroy(self) -> None:
        if self.device is None:
            raise CudaError(INVALID_HANDLE, "a default stream cannot be destroyed")
        del _live[find(self.handle).handle]


NULL, LEGACY, PER_THREAD = (Stream(handle=handle) for handle in range(3))


class _Thread(threading.local):
    def __init__(self) -> None:
        self.streams: dict[int, Stream] = {}  # By device.


_thread = _Thread()


def current(device: int | None = None) -> Stream:
    """Each thread has one for each device."""
    return _thread.streams.get(devices.current() if device is None else device, NULL)


def set_current(stream: Stream, device: int | None = None) -> None:
    """`device` is for a default stream, if not the current one."""
    known = (stream.device, device, devices.current())
    _thread.streams[next(number for number in known if number is not None)] = stream


def find(handle: int) -> Stream:
    if (stream := _live.get(handle)) is None:
        raise CudaError(INVALID_HANDLE, f"{handle:#x} is not a stream, or it has been destroyed")
    return stream


class Event:
    def __init__(self, timing: bool = True) -> None:
        self.handle, self.device = next(_handles), devices.current()
        self.timing = bool(timing)
        self.time: int | None = None
        _live_events[self.handle] = self

    @property
    def is_recorded(self) -> bool:
        return self.time is not None

    def record(self, stream: Stream | None = None) -> None:
        device = devices.current() if stream is None or stream.device is None else stream.device
        if device != self.device:
            raise CudaError(
                INVALID_HANDLE,
                f"the event was made on device {self.device}, and the stream is device {device}'s",
            )
        self.time = clock.now()


def find_event(handle: int) -> Event:
    if (event := _live_events.get(handle)) is None:
        raise CudaError(INVALID_HANDLE, f"{handle:#x} is not an event, or it has been destroyed")
    return event


def elapsed_ms(start: Event, end: Event) -> float:
    """On the CPU, with all that the host did between the two, apart from compiling and checks."""
    first, last = _time_of(start, "start"), _time_of(end, "end")
    if start.device != end.device:
        raise CudaError(
            INVALID_HANDLE, f"the events are on devices {start.device} and {end.device}"
        )
    return (last - first) / _MILLISECOND


def _time_of(event: Event, role: str) -> int:
    if event.time is None or not event.timing:
        why = "has not been recorded" if event.timing else "was made without timing"
        raise CudaError(INVALID_HANDLE, f"the {role} event {why}")
    return event.time
