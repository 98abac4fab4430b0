"""Which devices there are, and which one is current."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from gpu_notebook.backends.adapters import Adapter, AdapterInfo, after_fork, choose, name_of, ranked
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.interrupts import resend_ignored
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.tracebacks import public

if TYPE_CHECKING:
    from gpu_notebook.backends.interface import Device

# Each class is in its folder's `device.py`.
_CLASSES = {
    "cuda": "CudaDevice",
    "cpu": "CpuDevice",
    "opencl": "OpenClDevice",
    "webgpu": "WebGpuDevice",
    "browser": "BrowserDevice",
}
NAMES = tuple(_CLASSES)
_DEFAULTS = ("cuda", "cpu", "browser")  # In order of preference.
_WITH_ADAPTERS = ("opencl", "webgpu")
_VARIABLE = "GPU_NOTEBOOK_DEVICE"
_NOT_IN_A_PAGE = {
    "cuda": "reach no CUDA driver",
    "cpu": "start no compiler for the cpu device",
    "opencl": "reach no OpenCL driver",
    "webgpu": "load no wgpu",
}

# While it is set, every launch on `cpu` is checked, however its kernel was compiled.
checks_everything = ContextVar("checks_everything", default=False)

_lock = new_lock()
_opened: dict[str, Device] = {}
_refused: dict[str, str] = {}  # Why, for each family whose driver a parent process had loaded.
_chosen: Device | None = None
_default: Device | None = None


def resolve(name: str | None = None) -> Device:
    """The device of that name, or the current one."""
    if name is not None:
        return _open(name)
    if _chosen is not None:
        return _chosen
    if named := os.environ.get(_VARIABLE, "").strip():
        try:
            return _open(named)
        except DeviceError as error:
            raise DeviceError(f"{_VARIABLE} is {named!r}: {error}") from None
    return _default or _find_default()


def for_kernels(name: str | None, check: bool) -> Device:
    """Checked ones go to `cpu`."""
    if check and isinstance(name, str) and family_of(name) in set(NAMES) - {"cpu"}:
        raise DeviceError(f"the checker runs only on cpu, not on {name}: name no device with it")
    return resolve("cpu" if check and name is None else name)


def for_opencl(name: str | None) -> Device:
    """With no name, OpenCL C goes to the current device if that can run it, else to `opencl`."""
    if name is None:
        current = _chosen.name if _chosen else os.environ.get(_VARIABLE, "")
        return resolve(None if family_of(current) == "opencl" else "opencl")
    if isinstance(name, str) and family_of(name) in set(NAMES) - {"opencl"}:
        raise DeviceError(f"OpenCL C runs only on opencl, not on {name}: name no device with it")
    return resolve(name)


def family_of(name: str) -> str:
    """A device's name without its adapter."""
    return name.partition(":")[0].strip().lower()


def place_of(device: Device) -> str:
    """Where work runs, for people: a device's name, and what its adapter is."""
    family, _, number = device.name.partition(":")
    if family not in _WITH_ADAPTERS:
        return device.name
    adapter = _adapters(family)[int(number or 0)]
    shown = "software adapter, not a GPU" if adapter.kind == "software" else adapter.hardware
    return f"{device.name} ({shown})"


def _open(name: str) -> Device:
    if not isinstance(name, str):
        raise TypeError(f"a device is named by a string such as 'cpu', not {type(name).__name__}")
    if name in _opened:
        return _opened[name]
    family, has_adapter = family_of(name), ":" in name
    if family not in _CLASSES or (has_adapter and family not in _WITH_ADAPTERS):
        listed = f"{', '.join(NAMES[:-1])} and {NAMES[-1]}"
        raise DeviceError(f"there is no device {name!r}; the devices are {listed}")
    if family in _refused:
        raise DeviceError(_refused[family])
    key, given = family, []
    with _lock:
        if family in _WITH_ADAPTERS:
            found, wanted = _adapters(family), name.partition(":")[2].strip().lower()
            index = choose(family, found, wanted) if has_adapter else 0
            key = name_of(family, index)
            given = [key, found[index]]
        if key not in _opened:
            resend_ignored()
            _opened[key] = getattr(_driver(family), _CLASSES[family])(*given)
            if family == "cuda":
                after_fork(family, functools.partial(_refuse, family))
        return _opened[key]


def _driver(family: str) -> Any:
    if sys.platform == "emscripten" and family in _NOT_IN_A_PAGE:
        raise DeviceError(
            f"this Python runs inside the browser, where it can {_NOT_IN_A_PAGE[family]}. "
            "Use the browser device, or install gpu_notebook on a computer."
        )
    return importlib.import_module(f"gpu_notebook.backends.{family}.device")


@functools.cache
def _adapters(family: str) -> list[Adapter]:
    found = ranked(_driver(family).adapters())
    after_fork(family, functools.partial(_refuse, family))
    return found


def _refuse(family: str, reason: str) -> None:
    _refused[family] = reason
    for name in [name for name in _opened if family_of(name) == family]:
        del _opened[name]


def _find_default() -> Device:
    global _default
    problems = []
    for name in _DEFAULTS:
        try:
            _default = _open(name)
        except DeviceError as error:
            problems.append(f"{name}: {error}")
        else:
            return _default
    raise DeviceError("no device works here.\n" + "\n".join(problems))


class _Choice(AbstractContextManager[str]):
    """A choice of device that is already in force, and that a `with` block undoes at its end."""

    def __init__(self, name: str, previous: Device | None) -> None:
        self._name = name
        self._previous = previous

    def __enter__(self) -> str:
        return self._name

    def __exit__(self, *exception: object) -> None:
        global _chosen
        _chosen = self._previous

    def __repr__(self) -> str:
        return f"<using {self._name}>"


@public
def use(device: str | None) -> AbstractContextManager[str]:
    """Make a device current in all threads, from now on or for one `with` block.

    None goes back to the default. Raises DeviceError if the device does not work here. Kernels and
    tensors that already exist stay on their own device.
    """
    global _chosen
    previous = _chosen
    _chosen = None if device is None else _open(device)
    try:
        return _Choice(resolve().name, previous)
    except DeviceError:
        _chosen = previous
        raise


@public
def device() -> str:
    """The name of the current device.

    It is the one given to `use`, else `GPU_NOTEBOOK_DEVICE`, else the first of "cuda", "cpu" and
    "browser" that works.
    """
    return resolve().name


def devices() -> list[str]:
    """The names of the devices that work here, the preferred one first."""
    names = []
    for name in NAMES:
        with suppress(DeviceError):
            _open(name).find_compiler()
            names.append(name)
    return names


def adapters() -> list[AdapterInfo]:
    """The adapters of `opencl` and of `webgpu`, each device's preferred one first.

    Each has a `name` such as "opencl:1" that chooses it, its `hardware` and `driver`, and a `kind`:
    "discrete", "integrated", "virtual" or "software".
    """
    found = []
    for family in (name for name in NAMES if name in _WITH_ADAPTERS):
        with _lock, suppress(DeviceError):
            for index, (hardware, kind, driver, _) in enumerate(_adapters(family)):
                found.append(AdapterInfo(name_of(family, index), hardware, kind, driver))
    return found


@public
def synchronize() -> None:
    """Wait for every launch on every device, and raise what went wrong in them."""
    for opened in list(_opened.values()):
        opened.synchronize()
