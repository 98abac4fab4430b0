"""PyCUDA's streams and events. Work has finished when its call returns."""

from __future__ import annotations

from gpu_notebook.standins.for_pycuda import contexts
from gpu_notebook.standins.for_pycuda.constants import event_flags
from gpu_notebook.standins.for_pycuda.errors import published
from gpu_notebook.standins.runtime import streams


@published()
class Stream:
    def __init__(self, flags: int = 0) -> None:
        contexts.current("cuStreamCreate")
        self._stream = streams.Stream(non_blocking=bool(flags))
        self.handle = self._stream.handle

    def synchronize(self) -> None:
        pass

    def is_done(self) -> bool:
        return True

    def wait_for_event(self, event: Event) -> None:
        streams.find_event(event.handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


def check_stream(stream: object) -> None:
    if not isinstance(stream, Stream | None):
        raise TypeError(f"`stream` takes a pycuda.driver.Stream, not a {type(stream).__name__}")


@published(routine="cuEventElapsedTime")
class Event:
    """Times are the CPU's, in milliseconds."""

    def __init__(self, flags: int = 0) -> None:
        contexts.current("cuEventCreate")
        self._event = streams.Event(timing=not flags & event_flags.DISABLE_TIMING)
        self.handle = self._event.handle

    @published(routine="cuEventRecord")
    def record(self, stream: Stream | None = None) -> Event:
        check_stream(stream)
        self._event.record(stream._stream if stream else None)
        return self

    def synchronize(self) -> Event:
        return self

    def query(self) -> bool:
        return True

    def time_since(self, event: Event) -> float:
        return streams.elapsed_ms(event._event, self._event)

    def time_till(self, event: Event) -> float:
        return streams.elapsed_ms(self._event, event._event)
