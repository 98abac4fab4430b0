"""SciPy's older Fourier transforms, on the device."""

from gpu_notebook.standins.for_cupy.over_scipy import fft as _source

globals().update(_source.fftpack.public)
