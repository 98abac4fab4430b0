"""CuPy's interface, computed on the CPU."""

# ruff: noqa: F401, F403

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.conversion import array, asanyarray, asarray, asnumpy, empty
from gpu_notebook.standins.for_cupy.core import *
from gpu_notebook.standins.for_cupy.cuda.about import is_available, show_config
from gpu_notebook.standins.for_cupy.cuda.pinned import get_default_pinned_memory_pool
from gpu_notebook.standins.for_cupy.cuda.pools import get_default_memory_pool
from gpu_notebook.standins.for_cupy.fusion import fuse
from gpu_notebook.standins.for_cupy.kernels.memoize import clear_memo, memoize
from gpu_notebook.standins.for_cupy.missing import attribute as __getattr__
from gpu_notebook.standins.for_cupy.missing import names as __dir__
from gpu_notebook.standins.for_cupy.polynomials import *
from gpu_notebook.standins.for_cupy.routines import PUBLIC as _ROUTINES

from . import cuda, exceptions, fft, lib, linalg, random

globals().update(_ROUTINES)  # Some hide Python's own, such as `bool` and `max`.
__version__ = "14.3.0"
