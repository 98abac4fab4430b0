"""A workload launched as a user would, on the current device."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpu_notebook as gn
from benchmarks.timing import Contender
from benchmarks.workloads import Workload, matmul


def settle() -> None:
    """With an empty build cache, the first launches have a slower runtime. A long one ends that."""
    contender(matmul("naive", 1024), check=False)


def contender(
    work: Workload, resident: Callable[[NDArray[Any]], Any] = gn.tensor, check: bool | None = None
) -> Contender:
    """`resident` puts an array on the device."""
    module = gn.compile(work.source, check=check)
    for name, values in work.constants.items():
        module[name].assign(values)
    kernel = module[work.kernel]
    if work.template:
        kernel = kernel.specialize(*work.template.values())
    shape = work.grid, work.block, work.shared_bytes
    arrays = [resident(array) for array in work.arrays]
    arguments = [x.item() if isinstance(x, np.generic) else x for x in work.bound_to(arrays)]

    def run() -> None:
        kernel[shape](*arguments)

    def restore() -> None:
        for index in work.restored:
            arrays[index].assign(work.arrays[index])

    run()
    work.check(gn.to_host(arrays[work.result]), "gpu_notebook")
    return Contender(run, gn.synchronize, restore=restore if work.restored else None)
