"""The running program of a module's host functions. server.h is the other end.

It lives from the first call until the module goes, so what host code allocates or sets is there for
the next call. Threads run it, read its output and carry each call. They all report to the caller's
thread, which shows what they bring and can always be interrupted.
"""

from __future__ import annotations

import codecs
import gc
import io
import os
import queue
import struct
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.cell_output import Echo
from gpu_notebook.errors import KernelError
from gpu_notebook.programs import process
from gpu_notebook.programs.process import Command, Pipes, ProgramResult
from gpu_notebook.support.tracebacks import warn_user, warnings_go_to

_END_OF_CALL = "\ufdd0"  # It is no character, so no text has it. Each stream gets one after a call.
_NAME_BYTES, _FAILURE_BYTES = 64, 128
_POLL_SECONDS = 0.1  # Lets interrupts through on Windows.
_DRAIN_SECONDS = 1  # A process that the program has started may hold a pipe open.
_MAX_UNCOLLECTED = 4  # A module that a cell has replaced keeps its program until it is collected.

_living: weakref.WeakSet[Server] = weakref.WeakSet()


class Program(Protocol):
    @property
    def execute(self) -> Callable[[Command], ProgramResult]: ...


class Array(NamedTuple):
    name: str
    data: NDArray[np.uint8]
    is_written: bool
    offsets: Sequence[int] = ()  # Where its address goes among the arguments' bytes.
    variable: int = 0  # The device variable whose value it is, counted from 1.


class Request(NamedTuple):
    function: int
    arguments: bytes
    result_bytes: int
    arrays: Sequence[Array]


class Reply(NamedTuple):
    failure: str  # Of a CUDA call, if the function has not asked for that.
    result: bytes


class _Text(NamedTuple):
    stream: int
    text: str


class _Warning(NamedTuple):
    text: str
    category: type[Warning]


class _End(NamedTuple):
    status: int


_Events = queue.SimpleQueue[_Text | _Warning | _End | Reply | BaseException]
_Started = queue.SimpleQueue[subprocess.Popen[bytes] | None]


class Server:
    def __init__(self, program: Program) -> None:
        if len(_living) >= _MAX_UNCOLLECTED:
            gc.collect()
        _living.add(self)
        self._events, self._parent = _Events(), os.getpid()
        self._started: _Started = queue.SimpleQueue()
        incoming, outgoing = os.pipe(), os.pipe()
        self._requests, self._replies = os.fdopen(incoming[1], "wb"), os.fdopen(outgoing[0], "rb")
        self._close = weakref.finalize(self, _close, self._requests, self._replies)
        _start(_run, program, (incoming[0], outgoing[1]), self._started, self._events)

    @property
    def is_usable(self) -> bool:
        return self._close.alive and os.getpid() == self._parent

    def call(self, name: str, request: Request) -> Reply:
        """Written arrays are filled in. After any exception the server is of no more use."""
        exchange = _exchange, request, self._requests, self._replies, self._events
        return self._call(name, lambda: _start(*exchange), lambda _: True)

    def _call(
        self, name: str, begin: Callable[[], object], is_last: Callable[[Reply], bool]
    ) -> Reply:
        echoes = Echo(sys.stdout), Echo(sys.stderr)
        try:
            begin()
            return self._wait(name, echoes, is_last)
        except BaseException:
            self._stop()
            raise
        finally:
            for echo in echoes:
                echo.finish()

    def _wait(self, name: str, echoes: Sequence[Echo], is_last: Callable[[Reply], bool]) -> Reply:
        reply, printing = None, {0, 1}
        while reply is None or printing:
            try:
                event = self._events.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if isinstance(event, Reply):
                reply = event if is_last(event) else None
            elif isinstance(event, _Text):
                if _END_OF_CALL in event.text:
                    printing.discard(event.stream)
                if text := event.text.replace(_END_OF_CALL, ""):
                    echoes[event.stream].write(text)
            elif isinstance(event, _Warning):
                warn_user(*event)
            elif isinstance(event, _End):
                end = process.describe_end(event.status)
                raise KernelError(f"{name} did not return: the process of the host code {end}")
            else:
                raise event
        return reply

    def _stop(self) -> None:
        popen = self._started.get()
        if popen and popen.returncode is None:
            process.kill(popen)
        self._close()


class Dialogue(Server):
    """With a program that writes lines, and may ask questions before a call's last line."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        _start(_read_lines, os.dup(self._replies.fileno()), self._events)

    def converse(self, name: str, request: bytes, answer: Callable[[bytes], bytes | None]) -> None:
        """`answer` runs on the caller's thread, and gives None for the last line."""

        def is_last(line: Reply) -> bool:
            if (data := answer(line.result)) is not None:
                self._send(data)
            return data is None

        self._call(name, lambda: self._send(request), is_last)

    def _send(self, data: bytes) -> None:
        with suppress(OSError):  # If the program has ended, `_run` tells why.
            self._requests.write(data)
            self._requests.flush()


def _read_lines(descriptor: int, events: _Events) -> None:
    with os.fdopen(descriptor, "rb") as pipe:
        while (line := pipe.readline()).endswith(b"\n"):
            events.put(Reply("", line))


def _close(*files: BinaryIO) -> None:
    """The program ends when it finds no more requests."""
    for file in files:
        with suppress(OSError):
            file.close()


def _start(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _run(program: Program, ends: Sequence[int], started: _Started, events: _Events) -> None:
    """`ends` are the program's, of the pipes for requests and for replies."""
    streams = os.pipe(), os.pipe()
    readers = [_start(_read, ours, number, events) for number, (ours, _) in enumerate(streams)]
    theirs = [streams[0][1], streams[1][1], *ends]

    def hand_over(popen: subprocess.Popen[bytes] | None) -> None:
        while theirs:
            os.close(theirs.pop())
        started.put(popen)

    warnings_go_to.set(lambda text, category: events.put(_Warning(text, category)))
    pipes = Pipes(theirs[0], theirs[1], [*map(process.handle_of, ends)], hand_over)
    try:
        result = program.execute(Command([*map(str, pipes.inherited)], pipes=pipes))
        end: _End | BaseException = _End(result.returncode)
    except BaseException as error:
        end = error
    hand_over(None)  # It may never have started.
    for reader in readers:
        reader.join(_DRAIN_SECONDS)
    events.put(end)


def _read(descriptor: int, stream: int, events: _Events) -> None:
    utf8 = codecs.getincrementaldecoder("utf-8")("replace")
    decoder = io.IncrementalNewlineDecoder(utf8, translate=sys.platform == "win32")
    with os.fdopen(descriptor, "rb", 0) as pipe:
        while data := pipe.read(1 << 16):
            events.put(_Text(stream, decoder.decode(data)))


def _exchange(request: Request, requests: BinaryIO, replies: Any, events: _Events) -> None:
    """If the program ends meanwhile, `_run` tells why."""

    def send(*words: int) -> None:
        requests.write(struct.pack(f"<{len(words)}Q", *words))

    function, arguments, result_bytes, arrays = request
    with suppress(OSError, ValueError):
        send(function, len(arguments), result_bytes, len(arrays))
        requests.write(arguments)
        for name, data, is_written, offsets, variable in arrays:
            send(data.nbytes, is_written, variable)
            requests.write(struct.pack(f"{_NAME_BYTES - 1}sx", name.encode()))
            send(len(offsets), *offsets)
            requests.write(data.data)
        requests.flush()
        head = replies.read(_FAILURE_BYTES + result_bytes)
        written = [array.data for array in arrays if array.is_written]
        if head and all(replies.readinto(data.data) == data.nbytes for data in written):
            failure = head[:_FAILURE_BYTES].rstrip(b"\0").decode(errors="replace")
            events.put(Reply(failure, head[_FAILURE_BYTES:]))
