"""Window functions on the device."""

from gpu_notebook.standins.for_cupy.over_scipy import signal as _source

globals().update(_source.windows.public)
