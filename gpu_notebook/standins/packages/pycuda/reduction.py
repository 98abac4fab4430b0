"""Kernels that reduce arrays."""

# ruff: noqa: F401

from gpu_notebook.standins.for_pycuda.errors import refusing as _refusing
from gpu_notebook.standins.for_pycuda.generated import ReductionKernel

__getattr__ = _refusing(
    __name__,
    "get_dot_kernel get_minmax_kernel get_reduction_module get_sum_kernel",
)
