"""`gn.cluster`: a Dask client."""

from __future__ import annotations

import shutil
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any

from gpu_notebook.backends import optional
from gpu_notebook.backends.selection import resolve
from gpu_notebook.errors import DeviceError, Error
from gpu_notebook.support.tracebacks import public
from gpu_notebook.xarray_dask.private import scheduler_folder

_LOOPBACK = "127.0.0.1"
_ADDRESSES = (
    "host",
    "ip",
    "interface",
    "dashboard_address",
    "worker_dashboard_address",
    "scheduler_kwargs",
    "listen_address",
)
_CLOSE_HTTP = "gpu_notebook.xarray_dask.workers"

_started: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()  # By address.


@public
def cluster(address: Any = None, **options: Any) -> Any:
    """A `distributed.Client`, which becomes Dask's default.

    With no address it starts worker processes on this computer, which use the current device: on
    "cuda", one for each GPU if dask-cuda is installed. They listen on loopback only, and let in
    only who has the client's key. `dashboard=True` opens Dask's dashboard, which needs no key.
    Other `options`, such as `n_workers`, are `LocalCluster`'s. Closing the client stops them.

    Given a scheduler's address or a cluster object, it joins that, with `Client`'s options.
    """
    distributed = _needed("distributed", "Dask")
    if address is None:
        return _start(distributed, options)
    text = address.strip() if isinstance(address, str) else ""
    if not (text or hasattr(address, "scheduler_address")):
        raise TypeError(
            f"cluster takes an address such as 'tcp://node:8786' or a cluster, not {address!r}. "
            "For a number of local workers, write gn.cluster(n_workers=2)."
        )
    if (ours := _started.get(text)) is not None:
        options = {"security": ours.security, **options}
    return distributed.Client(text or address, **options)


def _needed(library: str, title: str) -> Any:
    cure = 'Install this package with its "xarray" extra.'
    return optional.load(library, f"a cluster needs {title}", cure, Error)


def _start(distributed: Any, options: dict[str, Any]) -> Any:
    from gpu_notebook.xarray_dask.workers import Client, LocalWorker, without_http

    if refused := [name for name in _ADDRESSES if name in options]:
        raise ValueError(
            f"cluster takes no `{refused[0]}`: whoever can reach a worker can run any code, so it "
            "listens on loopback only. For a dashboard there, pass `dashboard=True`. Or make your "
            "own cluster, and pass that to gn.cluster."
        )
    device, kind = resolve(), distributed.LocalCluster
    if device.runs_in_page:
        raise DeviceError("workers cannot reach the browser device: choose another with gn.use")
    if device.array_library == "cupy" and optional.is_installed("dask_cuda"):
        kind = _needed("dask_cuda", "dask-cuda").LocalCUDACluster
    elif not device.uses_numpy:
        options = {"n_workers": 1, **options}  # More would only share the one GPU.
    options = _authenticated(options)
    print(f"Starting Dask workers on {device.name}, which takes a few seconds...", flush=True)
    started = _private(kind, options)
    _started[started.scheduler_address] = started
    try:
        if not (options.get("dashboard") or started.scheduler in without_http):
            raise Error(
                "this release of Dask keeps an HTTP server open, where any user of this computer "
                "can see tasks and logs. If you trust them all, pass `dashboard=True`."
            )
        client = Client(started)  # type: ignore[no-untyped-call]
        client.register_plugin(LocalWorker(device.name))
    except BaseException:
        started.close()
        raise
    if options.get("dashboard"):
        print(f"Any user of this computer can open its dashboard: {client.dashboard_link}")
    return client


def _authenticated(options: dict[str, Any]) -> dict[str, Any]:
    """With TLS and a new key, unless they have a `security` of their own."""
    if (security := options.get("security")) not in (None, True):
        return options | {"security": security or None}
    if not (protocol := options.get("protocol") or "tls").startswith("tls"):
        raise ValueError(
            f"the protocol {protocol!r} would let any user of this computer run code as you. "
            "Leave it out, or if you trust them all, pass `security=False` too."
        )
    _needed("cryptography", "cryptography for its key")
    return options | {"security": True, "protocol": protocol}


def _private(kind: Any, options: dict[str, Any]) -> Any:
    """A cluster with no HTTP server that was not asked for, and with a folder of its own.

    Dask's usual folder is shared by all users, and it puts that on `sys.path`.
    """
    from gpu_notebook.xarray_dask.workers import AfterClose

    config, options = sys.modules["dask"].config, dict(options)
    has_dashboard = bool(options.pop("dashboard", False))
    if parent := options.pop("local_directory", None) or config.get("temporary-directory"):
        Path(parent).mkdir(parents=True, exist_ok=True)
    folder = str(Path(tempfile.mkdtemp(prefix="gpu_notebook-dask-", dir=parent)).absolute())
    theirs = options.pop("preload", None) or config.get("distributed.worker.preload")
    if isinstance(theirs, str):
        theirs = [theirs]
    scheduler = {"local_directory": folder, "dashboard": has_dashboard}
    if not has_dashboard:
        scheduler["preload"] = [*config.get("distributed.scheduler.preload"), _CLOSE_HTTP]
    try:
        started = kind(
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs=scheduler,
            local_directory=folder,
            preload=[*theirs, _CLOSE_HTTP],
            **options,
        )
    except BaseException:
        _remove(folder)
        raise
    remove = weakref.finalize(started, _remove, folder, scheduler_folder(started.scheduler))
    started.scheduler.add_plugin(AfterClose(remove))
    return started


def _remove(folder: str, schedulers_folder: Any = None) -> None:
    """Another user could make a folder of the same name, so nothing may be imported from it."""
    if schedulers_folder is not None:
        schedulers_folder.release()
    sys.path[:] = [entry for entry in sys.path if not str(entry).startswith(folder)]
    shutil.rmtree(folder, ignore_errors=True)
