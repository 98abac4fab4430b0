"""Statistics on the device."""

from gpu_notebook.standins.for_cupy.over_scipy import stats as _source

globals().update(_source.table.public)
