"""Kernels for prefix sums."""

# ruff: noqa: F401

from gpu_notebook.standins.for_pycuda.generated import ExclusiveScanKernel, InclusiveScanKernel
