"""Fourier transforms on the device."""

from gpu_notebook.standins.for_cupy import fft as _fft
from gpu_notebook.standins.for_cupy import fft_plans as _plans

config = _plans.Config()
globals().update(_fft.TRANSFORMS | _fft.HELPERS)
