"""Serving our views' messages while a cell is busy.

ipykernel reads no message until the cell ends. So we take them off its socket, act on those for our
views, and queue the rest for it in their order. That needs private parts of ipykernel 6 and 7.
"""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from IPython.core.getipython import get_ipython

Receiver = Callable[[Any, Sequence[memoryview]], None]  # Takes the content and the buffers.

_KNOWN_VERSIONS = (6, 7)
_is_serving = False


def kernel() -> Any:
    """The ipykernel that we run in, or None."""
    return getattr(get_ipython(), "kernel", None)


def problem() -> str | None:
    """Why `serve` can do nothing here."""
    if threading.current_thread() is not threading.main_thread():
        return "the loop does not run in the main thread"
    return None if _stream() else "this kernel reads no message while a cell is busy"


def serve(receivers: Mapping[str, Receiver], seconds: float = 0) -> None:
    """Pass each waiting message for one of these comms on, after waiting so long for the first."""
    global _is_serving
    if _is_serving or problem():
        return
    stream, _is_serving = _stream(), True
    try:
        timeout = 1000 * seconds
        while stream.socket.poll(timeout):
            frames, timeout = stream.socket.recv_multipart(copy=False), 0
            if not _deliver(frames, receivers):
                _hand_back(stream, frames)
    finally:
        _is_serving = False
        # The socket signals only changes, and polling it may have used one up.
        stream.io_loop.add_callback(stream._rebuild_io_state)


def _hand_back(stream: Any, frames: list[Any]) -> None:
    if hasattr(kernel(), "msg_queue"):
        # ipykernel 6 only queues it. That must be now, so that an error in this cell cancels it.
        stream._recv_callback(frames)
    else:
        stream.io_loop.add_callback(stream._recv_callback, frames)


def _stream() -> Any:
    try:
        version = sys.modules["ipykernel"].version_info[0]
        if thread := getattr(kernel(), "shell_channel_thread", None):
            stream = thread.manager.get_shell_channel_to_subshell_pair(None).to_stream
        else:
            stream = kernel().shell_stream
        is_usable = stream._recv_callback and stream._rebuild_io_state and stream.io_loop
    except (KeyError, AttributeError):
        return None
    return stream if is_usable and version in _KNOWN_VERSIONS else None


def _deliver(frames: list[Any], receivers: Mapping[str, Receiver]) -> bool:
    session = kernel().session
    try:
        _, parts = session.feed_identities(frames, copy=False)
        # Only peek: a message that has been deserialised once is refused the second time.
        if json.loads(parts[1].bytes)["msg_type"] != "comm_msg":
            return False
        content = json.loads(parts[4].bytes)
        if content["comm_id"] not in receivers or content["data"]["method"] != "custom":
            return False
        buffers = session.deserialize(parts, copy=False)["buffers"]  # Checks its signature.
    except (ValueError, LookupError):
        return False
    receivers[content["comm_id"]](content["data"]["content"], buffers)
    return True
