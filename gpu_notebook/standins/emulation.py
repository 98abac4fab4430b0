"""`gn.emulate`: this process and its children get the stand-ins, unless there is a real GPU."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from gpu_notebook.backends import selection
from gpu_notebook.errors import DeviceError
from gpu_notebook.standins import client, home, imports
from gpu_notebook.support import emulated
from gpu_notebook.support.tracebacks import public
from gpu_notebook.support.wording import counted
from gpu_notebook.toolchain import toolkit
from gpu_notebook.xarray_dask import private

_CHECK_OPTIONS = (
    ("--check", True, "check all of every launch, and raise for a race"),
    ("--no-check", False, "check no launch"),
    ("--sample-check", "sample", "check a sample of the first launches, as at first"),
)
_PROBE_SECONDS = 60  # A driver that is not yet loaded starts each GPU first.
# In a process of its own, as one that has started CUDA cannot hand it on to a fork.
_PROBE = """
import ctypes, sys
driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
count = ctypes.c_int()
sys.exit(bool(driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value))
"""


@public
def emulate(
    force: bool = False,
    *,
    gpu: str | None = None,
    gpus: int | None = None,
    check: bool | Literal["sample"] | None = None,
) -> None:
    """Stand in for an NVIDIA GPU and its tools, in this process and those that it starts.

    `nvcc`, `nvidia-smi` and `compute-sanitizer` become commands that use the `cpu` device, and so
    do nvcc4jupyter's magics, CuPy, `numba.cuda`, PyCUDA and PyTorch's `cuda`. If a real GPU works
    here, nothing changes unless `force` is true. It prints a line that says which.

    `gpu` names the model, such as "A100", and `gpus` is how many of them a program sees. With
    `check=True` the checker sees all of every launch and raises, with False it sees none, and with
    "sample", as at first, it tries the first launches and warns. That holds for the kernels of
    every library, even those that are compiled already.
    """
    print(start(force, gpu, gpus, check))
    ipython = sys.modules.get("IPython")
    if ipython and (shell := ipython.get_ipython()):
        adapt(shell)


def adapt(shell: Any) -> None:
    """IPython gets its part, if the stand-ins are on."""
    if is_on():
        from gpu_notebook.standins import notebook

        notebook.adapt(shell)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Those that the magic and the command share."""
    parser.add_argument("--force", action="store_true", help="even if a real GPU works here")
    parser.add_argument("--gpu", metavar="MODEL", help="such as A100, instead of a T4")
    parser.add_argument("--gpus", metavar="N", type=int, help="how many a program sees")
    for name, check, words in _CHECK_OPTIONS:
        parser.add_argument(name, dest="check", action="store_const", const=check, help=words)


def start(force: bool, gpu: str | None, gpus: int | None, check: object = None) -> str:
    """Gives the line to show."""
    if sys.platform == "emscripten":
        raise DeviceError("this Python runs inside the browser, where it can start no command")
    settings = _settings(gpu, gpus, check)
    is_real = has_gpu()
    if is_real and not force and not is_on():
        return "An NVIDIA GPU works here, so nothing is emulated."
    if any(device.array_library == "cupy" for device in selection.opened()):
        raise DeviceError(
            "the cuda device is in use, and needs the real CuPy. Restart Python (in Jupyter, "
            "Kernel > Restart), and start emulation first."
        )
    folder = home.prepared()
    os.environ.update(settings)
    os.environ.setdefault(client.OWNER_VARIABLE, client.as_owner())
    name, count = emulated.gpu().name, emulated.count()  # The user may have set these wrongly.
    _put_first("PATH", folder / "bin")
    _put_first("PYTHONPATH", folder / "python")
    sys.path[:] = [str(folder / "python"), *toolkit.without_stand_ins(sys.path)]
    if not is_real:  # With a GPU, CuPy and PyTorch find their libraries through these.
        os.environ.update(dict.fromkeys(toolkit.HOME_VARIABLES, str(folder)))
    for device in selection.opened():
        device.check_by_default(emulated.check())
    if imports.install():
        private.introduce_cupy()
    return (
        f"Emulating {counted(count, 'GPU')} ({name}) on the CPU, for NVIDIA's tools, CuPy, Numba, "
        "PyCUDA and PyTorch."
    )


def _settings(gpu: str | None, gpus: int | None, check: object) -> dict[str, str]:
    settings = {}
    if check is not None:
        if not (isinstance(check, bool) or check == "sample"):
            raise ValueError(f"check must be True, False or 'sample', not {check!r}")
        names: dict[object, str] = {level: name for name, level in emulated.CHECKS.items()}
        settings[emulated.CHECK_VARIABLE] = names.get(check, "sample")
    if gpu is not None:
        if not isinstance(gpu, str):
            raise TypeError(f"gpu is a model such as 'A100', not {gpu!r}; gpus is how many")
        settings[emulated.MODEL_VARIABLE] = emulated.model_of(emulated.named(gpu))
    if gpus is not None:
        if type(gpus) is not int or not 1 <= gpus <= emulated.MAX_COUNT:
            raise ValueError(f"gpus must be from 1 to {emulated.MAX_COUNT}, not {gpus!r}")
        settings[emulated.COUNT_VARIABLE] = str(gpus)
    return settings


def is_on() -> bool:
    """Also in a child of the process that asked for it."""
    return any(toolkit.is_stand_in(Path(folder)) for folder in os.get_exec_path())


def has_gpu() -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        command = [sys.executable, "-I", "-S", "-c", _PROBE]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
        )
        return done.returncode == 0
    return False


def _put_first(variable: str, folder: Path) -> None:
    before = os.environ[variable].split(os.pathsep) if os.environ.get(variable) else []
    os.environ[variable] = os.pathsep.join([str(folder), *toolkit.without_stand_ins(before)])
