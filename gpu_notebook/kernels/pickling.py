"""Modules travel as their source, and are compiled where they are first used.

Dask unpickles a task in its scheduler, which may have no GPU, and in a worker's event loop, which
must not stall. So unpickling compiles nothing.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from gpu_notebook.backends.selection import resolve
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.memo import Memo

_MAX_KEPT = 64
_becoming = new_lock()

received = Memo(_MAX_KEPT)  # The builds behind unpickled modules.


def serves_dask() -> bool:
    """Whether this process is a worker or a scheduler, and not a program that has started one."""
    if (distributed := sys.modules.get("distributed")) is None:
        return False
    servers = [*distributed.Worker._instances, *distributed.Scheduler._instances]
    return any(server.thread_id == threading.main_thread().ident for server in servers)


class Current:
    """The device that is current where and when this is unpickled."""

    def __init__(self) -> None:
        self.name = None if serves_dask() else resolve().name  # They open none until it is needed.

    def __reduce__(self) -> tuple[Any, ...]:
        return Current, ()


def later(kind: type, make: Callable[..., Any], *arguments: Any) -> Any:
    """An object that becomes `make(*arguments)` when its private state is first needed."""
    waiting: Any = object.__new__(_waiting(kind))
    waiting.__dict__["_plan"] = kind, make, *arguments
    return waiting


@functools.cache
def _waiting(kind: type) -> type[Any]:
    def become(self: Any, name: str) -> Any:
        if not name.startswith("_") or name.endswith("_"):
            raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")
        if plan := self.__dict__.get("_plan"):
            _, make, *arguments = plan
            made = make(*arguments)
            with _becoming:  # Another thread may have been quicker.
                if "_plan" in self.__dict__:
                    self.__dict__, self.__class__ = made.__dict__, kind
        return object.__getattribute__(self, name)

    def reduce(self: Any) -> Any:
        plan = self.__dict__.get("_plan")
        return (later, plan) if plan else kind.__reduce__(self)  # type: ignore[call-arg]

    return type(kind.__name__, (kind,), {"__getattr__": become, "__reduce__": reduce})
