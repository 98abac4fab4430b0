"""CuPy's interface, computed on the CPU."""

# ruff: noqa: F401, F403

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.conversion import array, asanyarray, asarray, asnumpy, empty
from gpu_notebook.standins.for_cupy.core import *

__version__ = "14.2.0"
