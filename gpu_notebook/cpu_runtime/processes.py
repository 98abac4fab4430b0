"""Starting a worker process, and learning how it ended."""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from typing import IO, Any


def socket_pair() -> tuple[socket.socket, socket.socket]:
    pair = socket.socketpair()
    if sys.platform == "win32":  # There it is TCP, which would hold a second short message back.
        for end in pair:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return pair


def spawn(
    arguments: Sequence[str], output: int | IO[bytes], errors: int | IO[bytes], **setup: object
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


def has_ended(process: subprocess.Popen[bytes]) -> bool:
    if sys.platform == "win32":
        return process.poll() is not None
    try:  # An interrupt in `poll` can leave a lock held, for which `wait` would wait for ever.
        return os.waitpid(process.pid, os.WNOHANG)[0] != 0
    except ChildProcessError:
        return True


def cause_of_death(status: int, errors: bytes) -> str:
    if -status in signal.valid_signals():
        return signal.strsignal(-status) or f"signal {-status}"
    return errors.decode(errors="replace").strip()[-500:] or f"exit status {status:#x}"
