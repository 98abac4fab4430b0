"""The same source through `cupy.RawKernel`, which checks nothing."""

from benchmarks.timing import Contender
from benchmarks.workloads import Workload

NAME = "cupy.RawKernel"


def contender(work: Workload) -> Contender:
    import cupy

    kernel = cupy.RawKernel(work.source, work.kernel)
    grid, block, shared_bytes = work.grid, work.block, work.shared_bytes
    arguments = *work.scalars, *map(cupy.asarray, work.arrays)

    def run() -> None:
        kernel(grid, block, arguments, shared_mem=shared_bytes)

    run()
    work.check(cupy.asnumpy(arguments[-1]), NAME)
    return Contender(run, cupy.cuda.runtime.deviceSynchronize)
