"""Serving our views' messages while a cell is busy.

ipykernel reads no message until the cell ends. So we take them off its socket, act on those for our
views, and queue the rest for it in their order. That needs private parts of ipykernel 6 and 7.

We also answer what a page asks when it loads, or it would have no widgets until the cell ends.
"""

from __future__ import annotations

import contextlib
import inspect
import json
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from IPython.core.getipython import get_ipython

from gpu_notebook.widgets import pyodide_pump

IS_IN_BROWSER = sys.platform == "emscripten"

_KNOWN_VERSIONS = (6, 7)
_WIDGET_MANAGER = "jupyter.widget.control"  # The comm on which a page asks for all widgets.
_FOLLOW_UP_SECONDS = 0.5  # A page that loads asks several things in turn. Steps may be slow.
_is_serving = _is_recheck_queued = False


def kernel() -> Any:
    """The kernel that we run in, or None."""
    return getattr(get_ipython(), "kernel", None)


def problem() -> str | None:
    """Why `serve` can do nothing here."""
    if IS_IN_BROWSER:
        return pyodide_pump.problem()
    if threading.current_thread() is not threading.main_thread():
        return "the loop does not run in the main thread"
    return None if _sockets() else "this kernel reads no message while a cell is busy"


def serve(is_served: Callable[[Any], bool], seconds: float = 0) -> None:
    """Pass on each waiting message for a comm that `is_served`, waiting so long for the first."""
    global _is_serving
    if _is_serving or problem():
        return
    if IS_IN_BROWSER:
        pyodide_pump.serve(seconds)
        return
    stream, reply_socket = _sockets()
    try:
        _is_serving = True
        wait_until = 0.0
        while stream.socket.poll(1000 * seconds):
            frames = stream.socket.recv_multipart(copy=False)
            kind, content = _peek(frames)
            is_ours = kind == "comm_msg" and is_served(content.get("comm_id"))
            if is_ours and _method(content) == "custom":
                if message := _read(frames)[1]:
                    _pass_to_comm(message)
            elif _asks_for_widgets(kind, content):
                _answer(frames, reply_socket)
                wait_until = time.monotonic() + _FOLLOW_UP_SECONDS
            elif is_ours or kind == "kernel_info_request":
                _answer(frames, reply_socket)
            else:
                _hand_back(stream, frames)
            seconds = max(wait_until - time.monotonic(), 0)
    finally:
        _is_serving = False
        _recheck_after_the_cell(stream)


def _recheck_after_the_cell(stream: Any) -> None:
    """The socket signals only changes, and polling it may have used one up.

    Callbacks wait until the cell ends, so one for each `serve` would pile up.
    """
    global _is_recheck_queued

    def recheck() -> None:
        global _is_recheck_queued
        _is_recheck_queued = False
        stream._rebuild_io_state()

    if not _is_recheck_queued:
        stream.io_loop.add_callback(recheck)
        _is_recheck_queued = True


def channel() -> str:
    """The name of the `BroadcastChannel` that views must send on, if they must."""
    return pyodide_pump.open_channel(_pass_to_comm) if IS_IN_BROWSER else ""


def _pass_to_comm(message: dict[str, Any]) -> None:
    """Not by `handle_msg`, which fires IPython's end-of-cell events, and so closes open figures."""
    comm = kernel().comm_manager.comms.get(message["content"]["comm_id"])
    if comm is not None and comm._msg_callback is not None:
        comm._msg_callback(message)


def _sockets() -> Any:
    """The stream that requests come in on and the socket for replies, or None."""
    try:
        version = sys.modules["ipykernel"].version_info[0]
        if thread := getattr(kernel(), "shell_channel_thread", None):
            stream = thread.manager.get_shell_channel_to_subshell_pair(None).to_stream
            reply_socket = thread.manager.get_subshell_to_shell_channel_socket(None)
        else:
            stream = kernel().shell_stream
            reply_socket = stream.socket
        is_usable = stream._recv_callback and stream._rebuild_io_state and stream.io_loop
    except (KeyError, AttributeError):
        return None
    return (stream, reply_socket) if is_usable and version in _KNOWN_VERSIONS else None


def _peek(frames: list[Any]) -> tuple[str, Any]:
    """A message's type and content. One that has been deserialised is refused the second time."""
    try:
        _, parts = kernel().session.feed_identities(frames, copy=False)
        _signature, header, _parent, _metadata, content = parts[:5]
        return json.loads(header.bytes)["msg_type"], dict(json.loads(content.bytes))
    except (ValueError, LookupError, TypeError):
        return "", {}


def _method(content: Any) -> Any:
    """Comms other than widgets' may send any JSON."""
    data = content.get("data")
    return data.get("method") if isinstance(data, dict) else None


def _asks_for_widgets(kind: str, content: Any) -> bool:
    """As a page does when it loads. None of these runs the user's code."""
    if kind == "comm_info_request":
        return True
    if kind == "comm_open":
        return bool(content.get("target_name") == _WIDGET_MANAGER)
    comm = kernel().comm_manager.comms.get(content.get("comm_id"))
    target = getattr(comm, "target_name", None)
    return target == _WIDGET_MANAGER or (
        target == "jupyter.widget" and _method(content) == "request_state"
    )


def _read(frames: list[Any]) -> tuple[Any, Any]:
    """Who sent it, and the message. That is None if its signature is wrong."""
    sender, parts = kernel().session.feed_identities(frames, copy=False)
    try:
        return sender, kernel().session.deserialize(parts, copy=False)
    except ValueError:
        return sender, None


def _answer(frames: list[Any], reply_socket: Any) -> None:
    """The page waits for a reply that names its request, and then for the status `idle`."""
    from ipykernel.kernelbase import Kernel

    found, (sender, message) = kernel(), _read(frames)
    if message is None:
        return
    cell = found._parent_ident["shell"], found.get_parent("shell")
    set_parent: Any = Kernel.set_parent  # The subclass's would redirect the cell's output too.
    try:
        set_parent(found, sender, message)
        if message["msg_type"] == "comm_msg":
            _pass_to_comm(message)
        else:
            handling = found.shell_handlers[message["msg_type"]](reply_socket, sender, message)
            if inspect.iscoroutine(handling):  # These never wait, so one step completes them.
                with contextlib.suppress(StopIteration):
                    handling.send(None)
    finally:
        set_parent(found, *cell)
        found._publish_status("idle", "shell", parent=message)
        found._publish_status("busy", "shell")


def _hand_back(stream: Any, frames: list[Any]) -> None:
    if hasattr(kernel(), "msg_queue"):
        # ipykernel 6 only queues it. That must be now, so that an error in this cell cancels it.
        stream._recv_callback(frames)
    else:
        stream.io_loop.add_callback(stream._recv_callback, frames)
