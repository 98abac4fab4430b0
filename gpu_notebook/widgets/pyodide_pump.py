"""Serving our views' messages in JupyterLite, where the kernel is a worker of the page.

JupyterLite holds every message back until the cell ends, so the views use a `BroadcastChannel`
instead. A worker hears that only when its event loop runs. To let it run in the middle of a cell,
the browser must be able to suspend WebAssembly (JavaScript Promise Integration).
"""

from __future__ import annotations

import asyncio
import functools
import json
import uuid
from collections.abc import Callable
from typing import Any

Deliver = Callable[[dict[str, Any]], None]  # Takes a comm message.

_waiting: list[asyncio.Future[None]] = []


@functools.cache
def open_channel(deliver: Deliver) -> str:
    """Gives the channel's name."""
    from pyodide.code import run_js
    from pyodide.ffi import create_proxy

    name = f"gpu-notebook-{uuid.uuid4().hex}"
    channel = run_js("BroadcastChannel").new(name)
    channel.onmessage = create_proxy(functools.partial(_receive, deliver))
    return name


def problem() -> str | None:
    from pyodide.ffi import can_run_sync

    if can_run_sync():
        return None
    return "this browser cannot pause JupyterLite's Python (it lacks WebAssembly's JSPI)"


def serve(seconds: float = 0) -> None:
    """Let the waiting messages in, after waiting so long for the first. Ask `problem` first."""
    from pyodide.ffi import run_sync

    run_sync(_next_message(seconds))


async def _next_message(seconds: float) -> None:
    arrival = asyncio.get_running_loop().create_future()
    _waiting.append(arrival)
    try:
        await asyncio.wait([arrival], timeout=seconds)
    finally:
        _waiting.remove(arrival)


def _receive(deliver: Deliver, event: Any) -> None:
    sent = json.loads(event.data)
    data = {"method": "custom", "content": sent["content"]}
    deliver({"content": {"comm_id": sent["key"], "data": data}, "buffers": []})
    for arrival in _waiting:
        if not arrival.done():
            arrival.set_result(None)
