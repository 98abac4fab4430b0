"""Arrays on the device."""

# ruff: noqa: F401

from gpu_notebook.standins.for_pycuda.array import GPUArray, to_gpu, to_gpu_async
from gpu_notebook.standins.for_pycuda.c_types import vec
from gpu_notebook.standins.for_pycuda.errors import refusing as _refusing
from gpu_notebook.standins.for_pycuda.routines import OF_GPUARRAY as _ROUTINES

globals().update(_ROUTINES)

__getattr__ = _refusing(
    __name__,
    "multi_put multi_take multi_take_put splay take",
)
