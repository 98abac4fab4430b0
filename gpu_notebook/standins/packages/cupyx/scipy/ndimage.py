"""Filters and measurements of images on the device."""

from gpu_notebook.standins.for_cupy.over_scipy import ndimage as _source

globals().update(_source.table.public)
