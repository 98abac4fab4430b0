"""Which devices there are, and which one is current."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from contextlib import AbstractContextManager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

from gpu_notebook.backends.adapters import Adapter, AdapterInfo, after_fork, choose, name_of, ranked
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.interrupts import resend_ignored
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.tracebacks import public
from gpu_notebook.support.wording import listed

if TYPE_CHECKING:
    from gpu_notebook.backends.interface import Device


class Family(NamedTuple):
    """A kind of device: what must be known of it before its module is imported.

    All else is on its class, which is a `Device`.
    """

    module: str  # Relative to this package, or absolute.
    class_name: str
    is_default: bool = False  # Whether it may be chosen when no device is named.
    # If so, the module has `adapters()`, and the class takes a name and one of those.
    has_adapters: bool = False
    survives_fork: bool = False  # A driver's threads do not.
    in_page: str = ""  # Why it cannot work if Python is in a browser. It follows "it can".


# The one table of devices, in order of preference.
FAMILIES = {
    "cuda": Family(".cuda.device", "CudaDevice", is_default=True, in_page="reach no CUDA driver"),
    "cpu": Family(
        ".cpu.device",
        "CpuDevice",
        is_default=True,
        survives_fork=True,
        in_page="start no compiler for the cpu device",
    ),
    "opencl": Family(
        ".opencl.device", "OpenClDevice", has_adapters=True, in_page="reach no OpenCL driver"
    ),
    "webgpu": Family(".webgpu.device", "WebGpuDevice", has_adapters=True, in_page="load no wgpu"),
    "browser": Family(".browser.device", "BrowserDevice", is_default=True, survives_fork=True),
}
_VARIABLE = "GPU_NOTEBOOK_DEVICE"
_CHECK_OPTION = "`--check` (`check=True`)"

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


def class_of(name: str) -> type[Device]:
    """For asking about a device's capabilities without opening it, which loads its driver."""
    family = _known_family(name)
    found: type[Device] = getattr(_module(family), FAMILIES[family].class_name)
    return found


def opened() -> list[Device]:
    """The devices that this process has used."""
    return list(_opened.values())


def for_kernels(name: str | None, check: bool | None) -> Device:
    """Those that are checked in full go to `cpu`. The default, None, moves none."""
    if check and name is not None and not class_of(name).has_checker:
        raise DeviceError(
            f"the checker runs only on cpu, not on {name}: name no device with {_CHECK_OPTION}"
        )
    if check and name is None:
        try:
            return resolve("cpu")
        except DeviceError as error:
            raise DeviceError(f"{_CHECK_OPTION} needs the cpu device, and {error}") from None
    return resolve(name)


def for_opencl(name: str | None) -> Device:
    """With no name, OpenCL C goes to the current device if that can run it, else to `opencl`."""
    if name is None:
        current = family_of(_chosen.name if _chosen else os.environ.get(_VARIABLE, ""))
        runs_it = current in FAMILIES and "opencl" in class_of(current).user_languages
        return resolve(None if runs_it else "opencl")
    if "opencl" not in class_of(name).user_languages:
        raise DeviceError(f"OpenCL C runs only on opencl, not on {name}: name no device with it")
    return resolve(name)


def family_of(name: str) -> str:
    """A device's name without its adapter."""
    return name.partition(":")[0].strip().lower()


def place_of(device: Device) -> str:
    """Where work runs, for people: a device's name, and what its adapter is."""
    family, _, number = device.name.partition(":")
    if family not in FAMILIES or not FAMILIES[family].has_adapters:
        return device.name
    adapter = _adapters(family)[int(number or 0)]
    shown = "software adapter, not a GPU" if adapter.kind == "software" else adapter.hardware
    return f"{device.name} ({shown})"


def _known_family(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a device is named by a string such as 'cpu', not {type(name).__name__}")
    family = family_of(name)
    if family not in FAMILIES or (":" in name and not FAMILIES[family].has_adapters):
        raise DeviceError(f"there is no device {name!r}; the devices are {listed(FAMILIES)}")
    return family


def _open(name: str) -> Device:
    if isinstance(name, str) and name in _opened:
        return _opened[name]
    family = _known_family(name)
    if family in _refused:
        raise DeviceError(_refused[family])
    key = family
    arguments: tuple[Any, ...] = ()
    with _lock:
        if FAMILIES[family].has_adapters:
            found, wanted = _adapters(family), name.partition(":")[2].strip().lower()
            index = choose(family, found, wanted) if ":" in name else 0
            key = name_of(family, index)
            arguments = key, found[index]
        if key not in _opened:
            resend_ignored()
            _opened[key] = class_of(family)(*arguments)
            if not FAMILIES[family].survives_fork:
                after_fork(family, functools.partial(_refuse, family))
        return _opened[key]


def _module(family: str) -> Any:
    if sys.platform == "emscripten" and FAMILIES[family].in_page:
        raise DeviceError(
            f"this Python runs inside the browser, where it can {FAMILIES[family].in_page}. "
            "Use the browser device, or install gpu_notebook on a computer."
        )
    return importlib.import_module(FAMILIES[family].module, __package__)


@functools.cache
def _adapters(family: str) -> list[Adapter]:
    found = ranked(_module(family).adapters())
    after_fork(family, functools.partial(_refuse, family))  # Listing them loads the driver.
    return found


def _refuse(family: str, reason: str) -> None:
    _refused[family] = reason
    for name in [name for name in _opened if family_of(name) == family]:
        del _opened[name]


def _find_default() -> Device:
    global _default
    problems = []
    for name in [name for name, family in FAMILIES.items() if family.is_default]:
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
    for name in FAMILIES:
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
    for family in [name for name in FAMILIES if FAMILIES[name].has_adapters]:
        with _lock, suppress(DeviceError):
            for index, (hardware, kind, driver, _) in enumerate(_adapters(family)):
                found.append(AdapterInfo(name_of(family, index), hardware, kind, driver))
    return found


@public
def synchronize() -> None:
    """Wait for every launch on every device, and raise what went wrong in them."""
    for each in opened():
        each.synchronize()
