"""The same kernels in OpenCL, on PoCL with all cores."""

import functools
import os
from typing import Any

import numpy as np

from benchmarks.peers import opencl_c
from benchmarks.report import MissingPeer
from benchmarks.timing import Contender
from benchmarks.workloads import Workload

_POCL = "Portable Computing Language"


def name() -> str:
    try:
        queue = _queue(_POCL)
    except MissingPeer:
        return "PoCL"
    version = queue.device.driver_version.partition("+")[0]
    return f"PoCL {version}, {queue.device.max_compute_units} threads"


def contender(work: Workload, platform: str = _POCL) -> Contender:
    """Each run enqueues and waits."""
    queue = _queue(platform)
    import pyopencl as cl

    program = cl.Program(queue.context, opencl_c.source(work)).build(["-w"])
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    arrays = *work.arrays, *work.constants.values()
    buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in arrays]
    local = [cl.LocalMemory(work.shared_bytes)] if work.shared_bytes else []
    (kernel,) = program.all_kernels()
    kernel.set_args(*work.bound_to(buffers), *buffers[len(work.arrays) :], *local)
    grid, block = ((*shape, 1, 1)[:3] for shape in (work.grid, work.block))
    size = tuple(blocks * threads for blocks, threads in zip(grid, block, strict=True))

    def run() -> None:
        cl.enqueue_nd_range_kernel(queue, kernel, size, block).wait()

    def restore() -> None:
        for index in work.restored:
            cl.enqueue_copy(queue, buffers[index], arrays[index])

    run()
    result = np.empty_like(work.arrays[work.result])
    cl.enqueue_copy(queue, result, buffers[: len(work.arrays)][work.result])
    work.check(result, platform)
    return Contender(run, keep=buffers, restore=restore if work.restored else None)


@functools.cache
def _queue(name: str) -> Any:
    os.environ.setdefault("POCL_AFFINITY", "1")  # Else two of its threads often share a core.
    try:
        import pyopencl as cl
    except ImportError:
        raise MissingPeer("pip install pyopencl") from None
    try:
        platform = next(p for p in cl.get_platforms() if name in p.name)
        context = cl.Context(platform.get_devices(cl.device_type.CPU)[:1])
    except (cl.Error, StopIteration):
        raise MissingPeer("install PoCL (Debian's pocl-opencl-icd)") from None
    return cl.CommandQueue(context)
