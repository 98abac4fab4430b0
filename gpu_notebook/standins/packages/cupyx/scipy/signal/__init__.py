"""Signal processing on the device."""

from gpu_notebook.standins.for_cupy.over_scipy import signal as _source

from . import windows  # noqa: F401

globals().update(_source.table.public)
