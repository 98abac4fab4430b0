"""The driver's end of the socket to a program. `include/api/link.h` has the same structures."""

from __future__ import annotations

import socket
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from gpu_notebook.cpu_runtime.processes import socket_pair
from gpu_notebook.cpu_runtime.segments import Segment

_REQUEST = struct.Struct("<16s8QII")
_REPLY_VALUES = 4
_REPLY = struct.Struct(f"<II{_REPLY_VALUES}QQ")
_ANSWER, _TEXT, _SEGMENT = range(3)
_POLL_SECONDS = 0.1  # Lets interrupts through on Windows.


class Code(IntEnum):
    """The values of `cudaError_t` that the driver gives."""

    cudaSuccess = 0
    cudaErrorInvalidValue = 1
    cudaErrorMemoryAllocation = 2
    cudaErrorInvalidConfiguration = 9
    cudaErrorInvalidPitchValue = 12
    cudaErrorInvalidSymbol = 13
    cudaErrorInvalidDeviceFunction = 98
    cudaErrorInvalidResourceHandle = 400


class Failed(Exception):
    """A call fails, as it would on a GPU. The message says why."""

    def __init__(self, why: str, code: Code = Code.cudaErrorInvalidValue) -> None:
        super().__init__(why)
        self.code = code


class Request(NamedTuple):
    method: str
    values: list[int]
    line: int | None
    data: bytes  # A launch's arguments, a symbol, or else the name of the CUDA function.

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


class Answer(NamedTuple):
    values: tuple[int, ...] = ()
    data: bytes = b""
    code: Code = Code.cudaSuccess


class Link:
    def __init__(self) -> None:
        self._socket, self.far_end = socket_pair()
        self._socket.settimeout(_POLL_SECONDS)

    def close(self) -> None:
        self._socket.close()
        self.far_end.close()

    def hang_up(self) -> None:
        """The program stops when it next waits for an answer."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def requests(self, is_running: Callable[[], bool]) -> Iterator[Request]:
        """Until the program has ended."""
        pending = b""
        while part := self._receive(is_running):
            pending, start = pending + part, 0
            while len(pending) - start >= _REQUEST.size:
                method, *values, line, size = _REQUEST.unpack_from(pending, start)
                end = start + _REQUEST.size + size
                if end > len(pending):
                    break
                name = method.rstrip(b"\0").decode(errors="replace")
                yield Request(name, values, line or None, pending[end - size : end])
                start = end
            pending = pending[start:]

    def answer(self, answer: Answer) -> None:
        self._send(_packed(_ANSWER, answer))

    def print(self, text: str) -> None:
        """The program writes it to its own standard output, so that it is in order there."""
        self._send(_packed(_TEXT, Answer(data=text.encode())))

    def share(self, segment: Segment, is_visible: bool) -> None:
        values = segment.place, segment.size, is_visible
        data = _packed(_SEGMENT, Answer(values, segment.name.encode()))
        if sys.platform != "win32":
            with suppress(ConnectionError):
                data = data[socket.send_fds(self._socket, [data], [segment.descriptor]) :]
        self._send(data)

    def _receive(self, is_running: Callable[[], bool]) -> bytes:
        while True:
            try:
                return self._socket.recv(1 << 16)
            except TimeoutError:
                if not is_running():  # A process that it forked may hold the socket open.
                    return b""
            except ConnectionError:
                return b""

    def _send(self, data: bytes) -> None:
        rest = memoryview(data)
        with suppress(ConnectionError):  # The end of the requests tells of that.
            while rest:
                with suppress(TimeoutError):
                    rest = rest[self._socket.send(rest) :]


def _packed(kind: int, answer: Answer) -> bytes:
    values = [*answer.values] + [0] * (_REPLY_VALUES - len(answer.values))
    return _REPLY.pack(kind, answer.code, *values, len(answer.data)) + answer.data
