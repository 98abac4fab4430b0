"""Solvers for sparse matrices on the device."""

from gpu_notebook.standins.for_cupy.over_scipy import sparse_linalg as _source

globals().update(_source.table.public)
