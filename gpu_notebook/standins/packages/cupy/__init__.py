"""CuPy's interface, computed on the CPU."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.conversion import array, asanyarray, asarray, asnumpy, empty

__version__ = "14.2.0"
