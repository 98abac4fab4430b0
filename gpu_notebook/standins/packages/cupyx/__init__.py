"""CuPy's extensions, computed on the CPU."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.errors import refusing as _refusing
from gpu_notebook.standins.for_cupy.cuda.pinned import (
    empty_like_pinned,
    empty_pinned,
    zeros_like_pinned,
    zeros_pinned,
)
from gpu_notebook.standins.for_cupy.extras import rsqrt, scatter_add, scatter_max, scatter_min
from gpu_notebook.standins.for_cupy.singular import errstate, geterr, seterr

from . import linalg, profiler, scipy

__getattr__ = _refusing(
    __name__,
    "DeviceSynchronized GeneralizedUFunc allow_synchronize cusolver cusparse cutensor distributed "
    "get_runtime_info lapack optimizing signal time",
)
