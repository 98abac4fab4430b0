"""What the parts of a local cluster do first and last. Importing this imports Dask."""

from __future__ import annotations

import signal
import weakref
from collections.abc import Callable
from typing import Any

import distributed
from distributed import SchedulerPlugin, WorkerPlugin

from gpu_notebook.backends.selection import use
from gpu_notebook.xarray_dask.interrupts import stop_launches

without_http: weakref.WeakSet[Any] = weakref.WeakSet()  # Dask only logs a preload's failure.


async def dask_setup(server: Any) -> None:
    """This module is a preload for the scheduler and the workers, which closes their HTTP servers.

    Each starts one even with no dashboard. It asks for no credentials, and tells of tasks and logs.
    """
    server.services.pop("dashboard").stop()
    await server.http_server.close_all_connections()
    without_http.add(server)


class Client(distributed.Client):
    """One that closes its cluster too, as a client does that Dask has started a cluster for."""

    def close(self, *args: Any, **kwargs: Any) -> Any:
        closing = super().close(*args, **kwargs)  # type: ignore[no-untyped-call]
        if self.cluster is not None:
            self.cluster.close(*args, **kwargs)
        return closing


class LocalWorker(WorkerPlugin):
    """Dask applies it to the workers that replace dead ones too."""

    def __init__(self, device: str) -> None:
        self._device = device

    def setup(self, worker: Any) -> None:
        if worker.nanny:  # It has a process of its own.
            use(self._device)
            # Jupyter interrupts a whole process group, and Dask replaces no worker that ends so.
            signal.signal(signal.SIGINT, signal.SIG_IGN)

    def teardown(self, worker: Any) -> None:
        if worker.nanny:
            stop_launches()  # Dask waits for its threads.


class AfterClose(SchedulerPlugin):
    """A cluster closes its scheduler after its workers."""

    def __init__(self, action: Callable[[], object]) -> None:
        self._action = action

    async def close(self) -> None:
        self._action()
