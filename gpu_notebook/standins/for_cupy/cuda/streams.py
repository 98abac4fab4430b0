"""CuPy's streams and events."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn, Self

from gpu_notebook.standins.for_cupy.cuda.errors import published
from gpu_notebook.standins.for_cupy.errors import lacking
from gpu_notebook.standins.runtime import devices, streams
from gpu_notebook.support.tracebacks import user_error, warn_user

_ANY_DEVICE = -1
_published = published("cupy.cuda.stream")


@_published
class Event:
    """A point in time. The time between two is the CPU's, and says nothing of a GPU's."""

    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess and not disable_timing:
            raise ValueError("Timing must be disabled for interprocess events")
        self._event = streams.Event(timing=not disable_timing)
        self.ptr = self._event.handle

    @property
    def done(self) -> bool:
        return True

    def record(self, stream: _BaseStream | None = None) -> None:
        self._event.record(streams.find((stream or get_current_stream()).ptr))

    def synchronize(self) -> None:
        """Work has finished when its call returns."""


@_published
def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """In milliseconds."""
    return streams.elapsed_ms(start_event._event, end_event._event)


@_published
class _BaseStream:
    def __init__(self, ptr: int, device_id: int, owner: object = None) -> None:
        self.ptr, self.device_id, self._owner = ptr, device_id, owner

    def __enter__(self) -> Self:
        _thread.entered.append((self._device(), self))
        return self.use()

    def __exit__(self, *args: object) -> None:
        """As in CuPy, it goes back to the enclosing `with`, whatever `use` has set since."""
        device, _ = _thread.entered.pop()
        outer = (stream for place, stream in reversed(_thread.entered) if place == device)
        next(outer, Stream.null)._make_current(device)

    def use(self) -> Self:
        self._make_current(self._device())
        return self

    @property
    def done(self) -> bool:
        self.synchronize()
        return True

    def synchronize(self) -> None:
        streams.find(self.ptr)

    def add_callback(self, callback: Callable[[Any, int, Any], object], arg: Any) -> None:
        callback(self, 0, arg)

    def launch_host_func(self, callback: Callable[[Any], object], arg: Any) -> None:
        callback(arg)

    def record(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        streams.find_event(event.ptr)

    def begin_capture(self, mode: int | None = None) -> NoReturn:
        raise lacking("Capturing a stream in a graph (`begin_capture`)")

    def end_capture(self) -> NoReturn:
        raise lacking("Capturing a stream in a graph (`end_capture`)")

    def is_capturing(self) -> bool:
        return False

    @property
    def is_non_blocking(self) -> bool:
        return streams.find(self.ptr).non_blocking

    @property
    def priority(self) -> int:
        return streams.find(self.ptr).priority

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.ptr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _BaseStream) and self.ptr == other.ptr

    def __hash__(self) -> int:
        return self.ptr

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.ptr} (device {self.device_id})>"

    def _make_current(self, device: int) -> None:
        streams.set_current(streams.find(self.ptr), device)
        _thread.current[device] = self

    def _device(self) -> int:
        current = devices.current()
        if self.device_id not in (_ANY_DEVICE, current):
            problem = f"the stream was made on device {self.device_id}, and {current} is current"
            raise user_error(RuntimeError(problem))
        return current


@_published
class Stream(_BaseStream):
    """Its work runs at once, in the order of the calls."""

    null: ClassVar[Stream]
    ptds: ClassVar[Stream]

    def __init__(
        self,
        null: bool = False,
        non_blocking: bool = False,
        ptds: bool = False,
        priority: int | None = None,
    ) -> None:
        if null or ptds:
            super().__init__((streams.NULL if null else streams.PER_THREAD).handle, _ANY_DEVICE)
        else:
            stream = streams.Stream(non_blocking, priority or 0)
            super().__init__(stream.handle, devices.current(), stream)

    @classmethod
    def from_external(cls, obj: Any) -> Stream:
        if not hasattr(obj, "__cuda_stream__"):
            raise TypeError(f"{type(obj).__name__} does not implement the CUDA stream protocol")
        match answer := obj.__cuda_stream__():
            case (0, int(handle)):
                stream = cls.__new__(cls)
                _BaseStream.__init__(stream, handle, _ANY_DEVICE, obj)
                return stream
            case (int(), int()):
                problem = "gave an unsupported version: only 0 is known"
            case (_, _):
                problem = "must return (int, int)"
            case _:
                problem = "must return a 2-tuple, of the version and the stream's address"
        raise TypeError(f"__cuda_stream__() {problem}. It gave {answer!r}")


@_published
class ExternalStream(_BaseStream):
    def __init__(self, ptr: int, device_id: int = _ANY_DEVICE) -> None:
        warn_user("ExternalStream is deprecated: use Stream.from_external()", DeprecationWarning)
        super().__init__(ptr, device_id)


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.current: dict[int, _BaseStream] = defaultdict(lambda: Stream.null)  # By device.
        self.entered: list[tuple[int, _BaseStream]] = []


_thread = _Thread()


@_published
def get_current_stream(device_id: int = _ANY_DEVICE) -> _BaseStream:
    return _thread.current[devices.current() if device_id == _ANY_DEVICE else device_id]
