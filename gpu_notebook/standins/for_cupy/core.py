"""The array with all of its methods, and the ufuncs: what `cupy` takes from this part."""

from __future__ import annotations

from gpu_notebook.standins.for_cupy import indexing, operators, reductions, selection, views
from gpu_notebook.standins.for_cupy.dlpack import from_dlpack, fromDlpack
from gpu_notebook.standins.for_cupy.flat import flatiter
from gpu_notebook.standins.for_cupy.products import matmul
from gpu_notebook.standins.for_cupy.ufunc import ufunc
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME

_ADD_METHODS = indexing, operators, reductions, selection, views  # Importing them does it.

globals().update(BY_NAME)
__all__ = ["flatiter", "fromDlpack", "from_dlpack", "matmul", "ufunc", *BY_NAME]
