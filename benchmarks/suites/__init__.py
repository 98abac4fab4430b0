"""The suites of each device. A suite yields rows, and runs with its device current.

Together, those of `cuda` must take less than five minutes.
"""

from collections.abc import Callable, Iterator

from benchmarks.report import Row
from benchmarks.suites import compiling, kernels, launching, memory

Suite = Callable[[], Iterator[Row]]

SUITES: dict[str, dict[str, Suite]] = {
    "cpu": {
        "memory": memory.during_launches,  # First, while there is no freed memory to reuse.
        "kernels": kernels.against_pocl,
        "launch": launching.against_pocl,
        "compile": compiling.against_nvcc,
        "simulator": kernels.against_simulator,
    },
    "cuda": {
        "kernels": kernels.against_raw_kernel,
        "launch": launching.against_raw_kernel,
        "compile": compiling.against_nvcc,
    },
}
