"""The same kernels in OpenCL, on PoCL with all cores."""

import functools
import re
from typing import Any

import numpy as np

from benchmarks.report import MissingPeer
from benchmarks.timing import Contender
from benchmarks.workloads import KERNELS, Workload

_POCL = "Portable Computing Language"
_MACROS = """
#define __global__ kernel
#define __shared__ local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define atomicAdd atomic_add
"""
_BUILT_INS = {
    "threadIdx": "get_local_id",
    "blockIdx": "get_group_id",
    "blockDim": "get_local_size",
    "gridDim": "get_num_groups",
}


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

    program = cl.Program(queue.context, _in_opencl(work)).build()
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


def _in_opencl(work: Workload) -> str:
    """The kernel's `.cl` file if it has one, and else its CUDA, word for word."""
    if (by_hand := KERNELS / f"{work.kernel}.cl").exists():
        return by_hand.read_text(encoding="utf-8")
    text = work.source.replace('extern "C" ', "")
    text = re.sub(r"(const )?\w+\* \w+", r"global \g<0>", text)
    text = text.replace("blockIdx.x * blockDim.x + threadIdx.x", "(int)get_global_id(0)")
    text = text.replace("blockIdx.y * blockDim.y + threadIdx.y", "(int)get_global_id(1)")
    for name, function in _BUILT_INS.items():
        for number, axis in enumerate("xyz"):
            text = text.replace(f"{name}.{axis}", f"(int){function}({number})")
    return _MACROS + text


@functools.cache
def _queue(name: str) -> Any:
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
