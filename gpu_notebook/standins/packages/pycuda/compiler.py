"""Compiling CUDA C++."""

# ruff: noqa: F401

from gpu_notebook.standins.for_pycuda.compiling import (
    DEFAULT_NVCC_FLAGS,
    DynamicSourceModule,
    SourceModule,
    compile,
)
from gpu_notebook.standins.for_pycuda.errors import refusing as _refusing

__getattr__ = _refusing(
    __name__,
    "DynamicModule compile_plain get_nvcc_version preprocess_source",
)
