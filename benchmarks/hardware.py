"""What the figures were measured on."""

import platform
from contextlib import suppress
from pathlib import Path

from gpu_notebook.backends.selection import resolve
from gpu_notebook.cpu_runtime.worker import core_count


def describe(device: str) -> str:
    cores = f"{core_count()} logical cores"
    software = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    host = f"{_processor()}, {cores}, {software}"
    if device == "cpu":
        return host
    return f"{_gpu() if device == 'cuda' else resolve(device).describe().hardware}; {host}"


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or "unknown processor"


def _gpu() -> str:
    import cupy

    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    return f"{name}, CuPy {cupy.__version__}"
