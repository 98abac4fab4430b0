"""A workload launched as a user would, on the current device."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

import gpu_notebook as gn
from benchmarks.timing import Contender
from benchmarks.workloads import Workload


def contender(
    work: Workload, resident: Callable[[NDArray[Any]], Any] = gn.tensor, check: bool | None = None
) -> Contender:
    """`resident` puts an array on the device."""
    kernel = gn.compile(work.source, check=check)[work.kernel]
    shape = work.grid, work.block, work.shared_bytes
    arguments = *(scalar.item() for scalar in work.scalars), *map(resident, work.arrays)

    def run() -> None:
        kernel[shape](*arguments)

    run()
    work.check(gn.to_host(arguments[-1]), "gpu_notebook")
    return Contender(run, gn.synchronize)
