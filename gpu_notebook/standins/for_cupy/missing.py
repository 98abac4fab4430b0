"""What happens at a name that `cupy` does not have yet, or at all."""

from __future__ import annotations

import importlib
import sys
from typing import Any

import numpy as np

from gpu_notebook.standins.imports import absence
from gpu_notebook.support.tracebacks import public

_LAZY = ("polynomial", "testing", "typing")  # Submodules that are slow to import.
# These bring the compiler with them. Each is in that module.
_KERNELS = {
    "ElementwiseKernel": "kernels.elementwise",
    "RawKernel": "kernels.raw",
    "RawModule": "kernels.raw",
    "ReductionKernel": "kernels.reduction",
    "vectorize": "jit.vectorize",
}


def names() -> list[str]:
    """For `dir`, and so for completion."""
    return list({*vars(sys.modules["cupy"]), *_LAZY, *_KERNELS})


@public
def attribute(name: str) -> Any:
    if name in _LAZY:
        return importlib.import_module(f"cupy.{name}")
    if name in _KERNELS:
        return getattr(importlib.import_module(f".{_KERNELS[name]}", __package__), name)
    if name == "__all__":  # For `from cupy import *`.
        return [each for each in names() if not each.startswith("_")]
    text = absence(f"cupy.{name}") or f"module 'cupy' has no attribute {name!r}"
    if not name.startswith("_") and name in dir(np):
        text += ". NumPy has it, but CuPy does not, on a GPU either."
    raise AttributeError(text)
