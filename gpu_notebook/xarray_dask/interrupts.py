"""Stopping the kernels that Dask's threads run on `cpu`, which no interrupt reaches."""

from __future__ import annotations

import sys
import traceback
from typing import Any

from gpu_notebook.backends import selection


def after_cell(result: Any) -> None:
    """Dask abandons its threads at an interrupt, and an endless loop would hold the device."""
    if isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
        frames = (x for top in sys._current_frames().values() for x in traceback.walk_stack(top))
        if any(frame.f_globals.get("__name__") == "dask.local" for frame, _ in frames):
            stop_launches()


def stop_launches() -> None:
    """The running launch and those that wait for it raise KernelError in their threads."""
    device: Any = selection._opened.get("cpu")
    if device is not None:
        device._machine.stop_launches()
