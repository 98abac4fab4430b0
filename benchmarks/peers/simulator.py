"""The same kernels on Numba's CUDA simulator."""

import os

from benchmarks.report import MissingPeer
from benchmarks.timing import Contender
from benchmarks.workloads import Workload

NAME = "Numba's simulator"


def contender(work: Workload) -> Contender:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"  # Read when Numba is imported.
    try:
        from numba import cuda

        from benchmarks import numba_kernels
    except ImportError:
        raise MissingPeer("pip install numba") from None

    kernel = cuda.jit(getattr(numba_kernels, work.kernel))
    arrays = [cuda.to_device(array.copy()) for array in work.arrays]

    def run() -> None:
        kernel[work.grid, work.block](*work.scalars, *arrays)

    run()
    work.check(arrays[-1].copy_to_host(), NAME)
    return Contender(run)
