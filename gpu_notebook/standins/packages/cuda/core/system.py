"""The driver's version and the number of GPUs. The two variables are from before version 0.5."""

from gpu_notebook.standins.for_cuda_core.errors import lacking as _lacking
from gpu_notebook.standins.runtime import devices as _devices

driver_version = _devices.VERSION // 1000, _devices.VERSION % 1000 // 10
num_devices = _devices.count()


def get_user_mode_driver_version() -> tuple[int, int]:
    return driver_version


def get_num_devices() -> int:
    return _devices.count()


def __getattr__(name: str) -> object:
    if name.startswith("_"):
        raise AttributeError(name)
    raise _lacking(f"cuda.core.system.{name}")
