"""What the host side sets in Numba, which has no public way to be given another driver."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from numba.core import config
from numba.cuda import vectorizers
from numba.cuda.cudadrv import devices, driver, nvvm, runtime


def replace_driver(functions: Mapping[str, Callable[..., int]], version: int) -> None:
    """Numba forgets what it had found, which may be a real driver or the lack of one."""
    # Its other way to the driver is NVIDIA's package of bindings.
    driver.USE_NV_BINDING = devices.USE_NV_BINDING = config.CUDA_USE_NVIDIA_BINDING = False
    _reset_driver(lib=SimpleNamespace(**functions), is_initialized=False, initialization_error=None)
    driver.driver._initialize_extras = lambda: None  # It hands a function's address to C.

    def runtime_version(result: Any) -> None:
        result._obj.value = version

    runtime.runtime.cudaRuntimeGetVersion = runtime_version
    nvvm.is_available = lambda: True


def watch_ufuncs(check: Callable[[Sequence[object], int], None]) -> None:
    """`check` gets the arguments that Numba has accepted, and how many frames up the user is."""
    mechanism = vectorizers.CUDAUFuncMechanism
    unwatched = mechanism.get_function

    def get_function(call: Any) -> Any:
        check(call.args, 3)
        return unwatched(call)

    mechanism.get_function = get_function


def disable_driver(reason: str) -> None:
    """`cuda.is_available()` is then false, and each use raises an error that gives the reason."""
    _reset_driver(is_initialized=True, initialization_error=reason)


def _reset_driver(**state: object) -> None:
    vars(devices.gpus).clear()
    vars(driver.driver).clear()
    vars(driver.driver).update(state, devices={}, pid=None)
