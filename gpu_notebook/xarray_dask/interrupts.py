"""Stopping the kernels that Dask's threads run on `cpu`, which no interrupt reaches."""

from __future__ import annotations

from typing import Any

from gpu_notebook.backends import selection
from gpu_notebook.xarray_dask.private import runs_local_tasks


def after_cell(result: Any) -> None:
    """Dask abandons its threads at an interrupt, and an endless loop would hold the device."""
    if isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt) and runs_local_tasks():
        stop_launches()


def stop_launches() -> None:
    """The running launch and those that wait for it raise KernelError in their threads."""
    for device in selection.opened():
        device.stop_launches()
