"""The exceptions of CuPy's compiler."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.errors import refusing as _refusing
from gpu_notebook.standins.for_cupy.kernels.errors import (
    CompileException,
    JitifyException,
    is_valid_kernel_name,
)

__getattr__ = _refusing(__name__, "compile_using_nvcc compile_using_nvrtc get_cache_dir")
