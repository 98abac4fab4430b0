"""Kernels from a statement for each element."""

# ruff: noqa: F401

from gpu_notebook.standins.for_pycuda.errors import refusing as _refusing
from gpu_notebook.standins.for_pycuda.generated import ElementwiseKernel

__getattr__ = _refusing(
    __name__,
    "get_elwise_kernel get_elwise_module get_linear_combination_kernel",
)
