"""Streams and events. Work has run by the time that it is issued, so nothing waits."""

from __future__ import annotations

from collections.abc import Callable

from gpu_notebook.standins.for_numba.driver import calls, mirrors
from gpu_notebook.standins.for_numba.driver.calls import exported
from gpu_notebook.standins.runtime import streams
from gpu_notebook.standins.runtime.errors import INVALID_HANDLE, CudaError

_DISABLE_TIMING = 2

# By handle.
_streams: dict[int, streams.Stream] = {}
_events: dict[int, streams.Event] = {}


@exported("cuStreamCreate")
def _new_stream(flags: int) -> int:
    stream = streams.Stream()
    _streams[stream.handle] = stream
    return stream.handle


@exported("cuStreamDestroy")
def _destroy_stream(handle: int) -> None:
    _streams.pop(handle).destroy()


@exported("cuCtxSynchronize", "cuStreamSynchronize")
def _synchronize(stream: int = 0) -> None:
    streams.find(stream)
    mirrors.reconcile()


@exported("cuStreamAddCallback")
def _call_back(
    stream: int, callback: Callable[[int, int, object], None], data: object, flags: int
) -> None:
    _synchronize(stream)
    calls.thread.is_in_callback = True
    try:
        callback(stream, 0, data)
    finally:
        calls.thread.is_in_callback = False


@exported("cuStreamWaitEvent")
def _wait(stream: int, event: int, flags: int) -> None:
    streams.find(stream)
    _event(event)


@exported("cuEventCreate")
def _new_event(flags: int) -> int:
    event = streams.Event(timing=not flags & _DISABLE_TIMING)
    _events[event.handle] = event
    return event.handle


@exported("cuEventDestroy")
def _destroy_event(handle: int) -> None:
    del _events[handle]


@exported("cuEventRecord")
def _record(event: int, stream: int) -> None:
    _event(event).record(streams.find(stream))


@exported("cuEventQuery", "cuEventSynchronize")
def _wait_on_host(event: int) -> None:
    _event(event)
    mirrors.reconcile()


@exported("cuEventElapsedTime")
def _elapsed(start: int, end: int) -> float:
    return streams.elapsed_ms(_event(start), _event(end))


def _event(handle: int) -> streams.Event:
    if handle not in _events:
        raise CudaError(INVALID_HANDLE, f"{handle:#x} is not an event")
    return _events[handle]
