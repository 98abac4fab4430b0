"""CuPy's extensions, computed on the CPU."""

# ruff: noqa: F401

import importlib as _importlib

from gpu_notebook.standins.for_cupy.cuda.errors import refusing as _refusing
from gpu_notebook.standins.for_cupy.cuda.pinned import (
    empty_like_pinned,
    empty_pinned,
    zeros_like_pinned,
    zeros_pinned,
)
from gpu_notebook.standins.for_cupy.extras import rsqrt, scatter_add, scatter_max, scatter_min
from gpu_notebook.standins.for_cupy.singular import errstate, geterr, seterr

from . import linalg, profiler, scipy, time

_refuse = _refusing(
    __name__, "DeviceSynchronized GeneralizedUFunc allow_synchronize get_runtime_info"
)


def __getattr__(name: str) -> object:
    """`jit` is slow to import."""
    return _importlib.import_module(".jit", __name__) if name == "jit" else _refuse(name)
