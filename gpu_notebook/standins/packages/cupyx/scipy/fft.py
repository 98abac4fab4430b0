"""Fourier transforms on the device. It is also a backend for `scipy.fft`."""

from gpu_notebook.standins.for_cupy.over_scipy import fft as _source

globals().update(_source.table.public)
