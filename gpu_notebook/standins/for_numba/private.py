"""What the host side sets in Numba, which has no public way to be given another driver."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from numba.core import config
from numba.cuda.cudadrv import devices, driver, nvvm, runtime


def replace_driver(functions: Mapping[str, Callable[..., int]], version: int) -> None:
    """Numba forgets what it had found, which may be a real driver or the lack of one."""
    if config.DISABLE_CUDA:
        return
    # Its other way to the driver is NVIDIA's package of bindings.
    driver.USE_NV_BINDING = devices.USE_NV_BINDING = config.CUDA_USE_NVIDIA_BINDING = False
    vars(devices.gpus).clear()
    vars(driver.driver).clear()
    vars(driver.driver).update(
        lib=SimpleNamespace(**functions),
        devices={},
        is_initialized=False,
        initialization_error=None,
        pid=None,
        _initialize_extras=lambda: None,  # It hands the address of a function to C.
    )

    def runtime_version(result: Any) -> None:
        result._obj.value = version

    runtime.runtime.cudaRuntimeGetVersion = runtime_version
    nvvm.is_available = lambda: True
