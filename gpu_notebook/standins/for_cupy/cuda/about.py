"""What CuPy says of its installation, and its marks for NVIDIA's profilers, which go nowhere."""

from __future__ import annotations

import itertools
import os
import platform
import shutil

import numpy as np

from gpu_notebook.standins.for_cupy.cuda.errors import published
from gpu_notebook.standins.runtime import devices

_ranges = itertools.count(1)


@published("cupy.cuda")
def is_available() -> bool:
    return True


@published("cupy.cuda")
def get_local_runtime_version() -> int:
    return devices.VERSION


@published("cupy.cuda")
def get_cuda_path() -> str | None:
    return os.environ.get("CUDA_PATH")


@published("cupy.cuda")
def get_nvcc_path() -> str | None:
    return shutil.which("nvcc")


@published("cupy")
def show_config() -> None:
    rows: dict[str, object] = {
        "OS": platform.platform(),
        "Python Version": platform.python_version(),
        "CuPy Version": "14 (gpu_notebook's stand-in, which computes on the CPU)",
        "NumPy Version": np.__version__,
        "CUDA Driver Version": devices.VERSION,
        "CUDA Runtime Version": devices.VERSION,
    }
    for number in range(devices.count()):
        rows[f"Device {number} Name"] = devices.name()
        rows[f"Device {number} Compute Capability"] = devices.gpu().architecture
        rows[f"Device {number} PCI Bus ID"] = devices.bus_id(number)
    for label, value in rows.items():
        print(f"{label:28} : {value}")


@published("cupy.cuda.nvtx")
def Mark(message: str, id_color: int = -1) -> None:
    """For `RangePush` too."""


@published("cupy.cuda.nvtx")
def MarkC(message: str, color: int = 0) -> None:
    """For `RangePushC` too."""


@published("cupy.cuda.nvtx")
def RangePop() -> None:
    """For starting and stopping the profilers too."""


@published("cupy.cuda.nvtx")
def RangeStart(message: str, color: int) -> int:
    return next(_ranges)


@published("cupy.cuda.nvtx")
def RangeEnd(range_id: int) -> None:
    """It takes what `RangeStart` gave."""
