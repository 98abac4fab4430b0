"""Locks that neither an interrupt nor a fork leaves held."""

from __future__ import annotations

import _thread
import os
import sys
from typing import Any

from gpu_notebook.support.weak import WeakKeys

_locks: WeakKeys[Any, None] = WeakKeys()


class _Lock(_thread.RLock):  # type: ignore[misc]
    if sys.version_info >= (3, 14):
        # There, an interrupt can come between a built-in `__enter__` and the block. None comes
        # after reading a property, or on returning from a function that is written in Python.
        _acquired = property(_thread.RLock.acquire)

        def __enter__(self) -> Any:
            return self._acquired


def new_lock() -> _thread.RLock:
    """A re-entrant lock. Take it only by `with`."""
    lock = _Lock()
    _locks[lock] = None
    return lock


def _free_abandoned() -> None:
    """A forked child has none of the other threads, so they would never release theirs."""
    for lock in _locks:
        if not lock._is_owned():
            lock._at_fork_reinit()  # As `threading` and `logging` do for theirs.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_abandoned)
