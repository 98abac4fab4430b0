"""Neighbours and triangulations on the device."""

from gpu_notebook.standins.for_cupy.over_scipy import spatial as _source

from . import distance  # noqa: F401

globals().update(_source.table.public)
