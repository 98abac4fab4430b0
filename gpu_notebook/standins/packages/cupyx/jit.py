"""Kernels that are written in Python."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.errors import refusing as _refusing
from gpu_notebook.standins.for_cupy.jit.intrinsics import PUBLIC as _INTRINSICS
from gpu_notebook.standins.for_cupy.jit.kernel import rawkernel

globals().update(_INTRINSICS)
__getattr__ = _refusing(__name__, "cg cub thrust")
