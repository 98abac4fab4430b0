"""CUDA's driver, of which there is only the exception."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.about import get_local_runtime_version as get_build_version
from gpu_notebook.standins.for_cupy.cuda.errors import CUDADriverError
from gpu_notebook.standins.for_cupy.cuda.errors import refusing as _refusing

__getattr__ = _refusing(
    __name__,
    "ctxCreate ctxDestroy ctxGetCurrent ctxGetDevice ctxSetCurrent funcGetAttribute "
    "funcSetAttribute launchCooperativeKernel launchKernel moduleGetFunction moduleGetGlobal "
    "moduleLoad moduleLoadData moduleUnload occupancyMaxActiveBlocksPerMultiprocessor "
    "occupancyMaxPotentialBlockSize",
)
