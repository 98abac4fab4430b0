"""Devices."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.devices import (
    Device,
    get_compute_capability,
    get_device_id,
)
from gpu_notebook.standins.for_cupy.cuda.errors import refusing as _refusing

__getattr__ = _refusing(
    __name__,
    "from_pointer get_cublas_handle get_cusolver_handle get_cusolver_sp_handle get_cusparse_handle",
)
