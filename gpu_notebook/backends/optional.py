"""Importing libraries that may be missing, or hidden by something of the user's with their name."""

from __future__ import annotations

import importlib
import importlib.util
from importlib.machinery import PathFinder
from typing import Any

from gpu_notebook.errors import DeviceError, Error

# A module inside each, by which it is known before any of it runs.
_PARTS = {
    "cryptography": "x509",
    "cupy": "cuda",
    "cupy_xarray": "accessors",
    "dask_cuda": "local_cuda_cluster",
    "distributed": "client",
    "pyopencl": "tools",
    "wgpu": "backends",
}


def is_installed(name: str) -> bool:
    return _absence(name) is None


def _absence(name: str) -> str | None:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:  # Any folder can be imported, and has no origin.
        return "is not installed"
    folders = spec.submodule_search_locations or []
    if PathFinder.find_spec(_PARTS[name], folders) is None:
        return f"is hidden by {next(iter(folders), spec.origin)} (rename that)"
    return None


def load(name: str, need: str = "", cure: str = "", kind: type[Error] = DeviceError) -> Any:
    """Or raise `kind`, as "`need`, which is not installed. `cure`"."""
    reason = _absence(name)
    if reason is None:
        try:
            return importlib.import_module(name)
        except Exception as error:  # Whatever a driver, or a user's `cuda.py`, makes it raise.
            reason = f"cannot be loaded ({' '.join(str(error).split())})"
    raise kind(f"{need}, which {reason}. {cure}")
