"""`torch.cuda`'s streams and events. Work has ended when its call returns, so nothing waits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from gpu_notebook.standins.for_torch.replacing import provide, users
from gpu_notebook.standins.for_torch.tensors import device_for, required_gpu
from gpu_notebook.standins.runtime import devices, streams


@contextmanager
def on_gpu(gpu: int) -> Iterator[None]:
    before = devices.current()
    try:
        devices.set_current(gpu)
        yield
    finally:
        devices.set_current(before)


class Stream:
    """A stream of the emulated GPU."""

    def __init__(self, device: Any = None, priority: int = 0) -> None:
        with on_gpu(gpu := required_gpu(device)):
            self._take(streams.Stream(True, priority), gpu)

    def _take(self, stream: streams.Stream, gpu: int) -> Stream:
        self._stream, self._outer = stream, list[tuple[Stream, int]]()
        self.device, self.device_index = device_for(gpu), gpu
        self.cuda_stream = self.stream_id = stream.handle
        self.priority = stream.priority
        return self

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return streams.LEAST_PRIORITY, streams.GREATEST_PRIORITY

    def synchronize(self) -> None:
        """Its work has ended."""

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return False

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        self.wait_event(stream.record_event())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def __enter__(self) -> Stream:
        self._outer.append((current_stream(self.device), devices.current()))
        set_stream(self)
        return self

    def __exit__(self, *exception: object) -> None:
        stream, gpu = self._outer.pop()
        set_stream(stream)
        devices.set_current(gpu)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def __eq__(self, other: object) -> bool:
        is_stream = isinstance(other, Stream)
        return is_stream and (other.cuda_stream, other.device) == (self.cuda_stream, self.device)  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((self.cuda_stream, self.device))

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


class ExternalStream(Stream):
    """Another library's stream, by its handle."""

    def __init__(self, stream_ptr: int, device: Any = None) -> None:
        self._take(streams.find(stream_ptr), required_gpu(device))


class Event:
    """An event of the emulated GPU. The times between two are the CPU's."""

    def __init__(
        self,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> None:
        self._is_timed = enable_timing
        self._event: streams.Event | None = None  # As on a GPU, it is made when first recorded.

    @property
    def device(self) -> torch.device | None:
        return self._event and device_for(self._event.device)

    @property
    def cuda_event(self) -> int:
        return self._event.handle if self._event else 0

    @users
    def record(self, stream: Stream | None = None) -> None:
        stream = stream or current_stream()
        if self._event and self._event.device != stream.device_index:
            raise RuntimeError(
                f"Event device {self._event.device} does not match recording stream's device "
                f"{stream.device_index}."
            )
        with on_gpu(stream.device_index):
            self._event = self._event or streams.Event(self._is_timed)
            self._event.record()

    def wait(self, stream: Stream | None = None) -> None:
        """The work before it has ended."""

    def synchronize(self) -> None:
        """The work before it has ended."""

    def query(self) -> bool:
        return True

    @users
    def elapsed_time(self, end_event: Event) -> float:
        if not (self._is_timed and end_event._is_timed):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if not (self._event and end_event._event):
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return streams.elapsed_ms(self._event, end_event._event)

    def __repr__(self) -> str:
        return f"<torch.cuda.Event {hex(self.cuda_event) if self._event else 'uninitialized'}>"


def current_stream(device: Any = None) -> Stream:
    gpu = required_gpu(device)
    return object.__new__(Stream)._take(streams.current(gpu), gpu)


def default_stream(device: Any = None) -> Stream:
    return object.__new__(Stream)._take(streams.NULL, required_gpu(device))


def set_stream(stream: Stream | None) -> None:
    if stream is not None:
        devices.set_current(stream.device_index)
        streams.set_current(stream._stream)


class StreamContext:
    """Makes a stream the current one, unless that is None."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        if self.stream is not None:
            self.stream.__enter__()

    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            self.stream.__exit__()


def install() -> None:
    for module in torch.cuda.streams, torch.cuda:
        provide(module, Stream=Stream, ExternalStream=ExternalStream, Event=Event)
    for module in torch.accelerator, torch.cuda:
        provide(module, current_stream=current_stream, set_stream=set_stream)
    provide(
        torch.cuda,
        default_stream=default_stream,
        StreamContext=StreamContext,
        stream=lambda stream: StreamContext(stream),
        get_stream_from_external=lambda data_ptr, device=None: ExternalStream(data_ptr, device),
    )
