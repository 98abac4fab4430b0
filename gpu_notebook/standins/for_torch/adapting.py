"""What is changed in the real module once it has loaded."""

from __future__ import annotations

from types import ModuleType

from gpu_notebook.standins.for_torch import (
    cuda,
    exchange,
    generators,
    gradients,
    libraries,
    methods,  # noqa: F401 - It enters its handlers.
    moving,
    streams,
    tools,
)


def adapt(module: ModuleType) -> None:
    """`imports.py` calls this."""
    for part in generators, moving, exchange, gradients, cuda, streams, libraries, tools:
        part.install()
