"""The same kernels in OpenCL, on PoCL with all cores."""

import functools
from typing import Any

import numpy as np

from benchmarks.report import MissingPeer
from benchmarks.timing import Contender
from benchmarks.workloads import KERNELS, Workload

_POCL = "Portable Computing Language"


def name() -> str:
    try:
        queue, _ = _open(_POCL)
    except MissingPeer:
        return "PoCL"
    version = queue.device.driver_version.partition("+")[0]
    return f"PoCL {version}, {queue.device.max_compute_units} threads"


def contender(work: Workload, platform: str = _POCL) -> Contender:
    """Each run enqueues and waits."""
    queue, program = _open(platform)
    import pyopencl as cl

    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in work.arrays]
    local = [cl.LocalMemory(work.shared_bytes)] if work.shared_bytes else []
    kernel = cl.Kernel(program, work.kernel)
    kernel.set_args(*work.scalars, *buffers, *local)
    size = tuple(blocks * threads for blocks, threads in zip(work.grid, work.block, strict=True))

    def run() -> None:
        cl.enqueue_nd_range_kernel(queue, kernel, size, work.block).wait()

    run()
    result = np.empty_like(work.arrays[-1])
    cl.enqueue_copy(queue, result, buffers[-1])
    work.check(result, platform)
    return Contender(run, keep=buffers)


@functools.cache
def _open(name: str) -> tuple[Any, Any]:
    """A queue, and the built program."""
    try:
        import pyopencl as cl
    except ImportError:
        raise MissingPeer("pip install pyopencl") from None
    try:
        platform = next(p for p in cl.get_platforms() if name in p.name)
        context = cl.Context(platform.get_devices(cl.device_type.CPU)[:1])
    except (cl.Error, StopIteration):
        raise MissingPeer("install PoCL (Debian's pocl-opencl-icd)") from None
    source = (KERNELS / "opencl.cl").read_text(encoding="utf-8")
    return cl.CommandQueue(context), cl.Program(context, source).build()
