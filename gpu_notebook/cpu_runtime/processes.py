"""Starting a worker process, talking to it, and learning how it ended."""

from __future__ import annotations

import json
import math
import os
import signal
import socket
import subprocess
import sys
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any, NoReturn

from gpu_notebook.cpu_runtime.segments import Segment
from gpu_notebook.cpu_runtime.worker_main import WAKE, receive, send

Stream = int | IO[bytes]  # As Popen takes one.
# Asking the system takes a quarter of a brief launch, and a process takes longer than this to die.
_TRUST_SECONDS = 1e-4


class WorkerDied(Exception):
    """The message says how: "SIGSEGV"."""


class WorkerProcess:
    """Once anything has gone wrong it is dead, and another is needed. It is not safe for threads.

    `arguments` are Python's, and `setup` is for the worker's `main`.
    """

    def __init__(
        self, arguments: Sequence[str], output: Stream, errors: Stream, **setup: object
    ) -> None:
        self._is_busy = False  # It stays set if an exchange is broken off, however that happens.
        self._seen_alive = -math.inf
        self._link, self.process = _spawn(arguments, output, errors, setup)
        self.close = weakref.finalize(self, _close, self._link, self.process, os.getpid())

    @property
    def is_alive(self) -> bool:
        if self._is_busy or not self.close.alive:
            return False
        if (now := time.perf_counter()) > self._seen_alive + _TRUST_SECONDS:
            if _has_ended(self.process):
                return False
            self._seen_alive = now
        return True

    def _exchange(self, message: list[Any], segment: Segment | None) -> Any:
        """Send a message, and a segment's descriptor after it. Gives the reply."""
        send(self._link, message)
        if segment is not None and sys.platform != "win32":
            socket.send_fds(self._link, [WAKE], [segment.descriptor])
        return receive(self._link)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        was_busy, self._is_busy = self._is_busy, True
        try:
            yield
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            self._give_up(error)
        self._is_busy = was_busy

    def _give_up(self, error: BaseException) -> NoReturn:
        """Whatever breaks an exchange off, an interrupt above all, ends the worker."""
        cause = self._cause_of_death() if isinstance(error, ConnectionError) else None
        self.close()
        if cause is None:
            raise error
        raise WorkerDied(cause) from None

    def _cause_of_death(self) -> str:
        errors, status = self._last_errors(), self.process.returncode
        if -status in signal.valid_signals():
            return signal.strsignal(-status) or f"signal {-status}"
        return errors.decode(errors="replace").strip()[-500:] or f"exit status {status:#x}"

    def _last_errors(self) -> bytes:
        """Wait for its end, and give what it wrote to `errors`."""
        return self.process.communicate()[1]


def socket_pair() -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    if sys.platform == "win32":  # There it is TCP, which would hold a second short message back.
        for end in pair:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return pair


def _spawn(
    arguments: Sequence[str], output: Stream, errors: Stream, setup: dict[str, object]
) -> tuple[socket.socket, subprocess.Popen[bytes]]:
    """Start Python out of reach of the terminal's and Jupyter's interrupts.

    Its first line of input is `setup` as JSON, with what `worker_main.connect` needs.
    """
    ours, theirs = socket_pair()
    ours.settimeout(0.1)
    python = sys.executable
    if sys.platform == "win32":
        # A virtual environment's python.exe is a launcher, with a process id of its own.
        python = getattr(sys, "_base_executable", python)
        apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    else:
        apart: dict[str, Any] = {"start_new_session": True, "pass_fds": [theirs.fileno()]}
    with theirs:
        process = subprocess.Popen(
            [python, *arguments],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors,
            bufsize=0,
            **apart,
        )
        if sys.platform == "win32":
            link = theirs.share(process.pid).hex()
        else:
            link = theirs.fileno()
        assert process.stdin is not None
        process.stdin.write(
            json.dumps({"link": link, "parent": os.getpid(), **setup}).encode() + b"\n"
        )
    return ours, process


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    if sys.platform == "win32":
        return process.poll() is not None
    try:  # An interrupt in `poll` can leave a lock held, for which `wait` would wait for ever.
        return os.waitpid(process.pid, os.WNOHANG)[0] != 0
    except ChildProcessError:
        return True


def _close(link: socket.socket, process: subprocess.Popen[bytes], parent: int) -> None:
    link.close()
    if os.getpid() == parent:  # A fork leaves its parent's worker alone.
        with process:
            process.kill()
