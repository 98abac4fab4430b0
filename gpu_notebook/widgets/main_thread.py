"""Work that must not overlap with a cell's. ipykernel 7 may deliver messages in another thread."""

from __future__ import annotations

import collections
import threading
from collections.abc import Callable

from gpu_notebook.widgets import pump

_waiting: collections.deque[Callable[[], None]] = collections.deque()


def call(act: Callable[[], None]) -> None:
    """Now in the main thread. From another, once the cell ends or serves the views' messages."""
    if threading.current_thread() is threading.main_thread():
        act()
    else:
        _waiting.append(act)
        pump.kernel().io_loop.add_callback(run_waiting)


def run_waiting() -> None:
    while _waiting and threading.current_thread() is threading.main_thread():
        _waiting.popleft()()
