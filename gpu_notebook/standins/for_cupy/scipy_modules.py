"""The top of `cupyx.scipy`, which must import without SciPy."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.support.tracebacks import public

_SUBMODULES = "fft fftpack interpolate linalg ndimage signal sparse spatial special stats"


@public
def submodule(name: str) -> Any:
    if name not in _SUBMODULES.split():
        raise AttributeError(f"Module 'cupyx.scipy' has no attribute {name!r}")
    return import_module(f"cupyx.scipy.{name}")


def get_array_module(*args: Any) -> Any:
    """`cupyx.scipy` if any argument is an array or a sparse matrix on the device, else `scipy`."""
    sparse = sys.modules.get("cupyx.scipy.sparse")
    is_ours = any(isinstance(each, ndarray) or (sparse and sparse.issparse(each)) for each in args)
    return import_module("cupyx.scipy" if is_ours else "scipy")


get_array_module.__module__ = "cupyx.scipy"
