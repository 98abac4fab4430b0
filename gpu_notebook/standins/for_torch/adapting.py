"""What is changed in the real module once it has loaded."""

from __future__ import annotations

from types import ModuleType

from gpu_notebook.errors import DeviceError
from gpu_notebook.standins.for_torch import (
    cuda,
    devices,
    exchange,
    generators,
    gradients,
    libraries,
    methods,  # noqa: F401 - It enters its handlers.
    moving,
    streams,
    tools,
)
from gpu_notebook.support import emulated


def adapt(module: ModuleType) -> None:
    """`imports.py` calls this."""
    try:
        emulated.visible()
    except DeviceError:  # CUDA_VISIBLE_DEVICES hides every GPU, so PyTorch is to find none.
        return
    for part in devices, generators, moving, exchange, gradients, cuda, streams, libraries, tools:
        part.install()
