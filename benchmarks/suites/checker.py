"""The checker's time and memory."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import gpu_notebook as gn
from benchmarks import ours, workloads
from benchmarks.peers import oclgrind, simulator
from benchmarks.report import AtMost, Faster, Row
from benchmarks.suites import memory
from benchmarks.timing import race
from benchmarks.wide import table
from benchmarks.workloads import THREADS, Workload

# Kernels of the wide set, each at a size that takes Oclgrind some tenths of a second.
_SIZES = {
    "saxpy": 1 << 18,
    "naive_matmul": 96,
    "tiled_matmul": 96,
    "tree_sum": 1 << 15,
    "tree_scan": 1 << 15,
    "transpose_naive": 384,
    "tiled_transpose": 384,
    "reverse_in_place": 1 << 18,
    "grayscale": 256,
    "heat_2d": 256,
    "median_filter": 128,
    "histogram_global": 1 << 17,
    "shared_histogram": 1 << 17,
    "bitonic_global": 1 << 18,
    "local_array": 1 << 13,
    "float64_math": 1 << 17,
    "single_threads": 1 << 17,
}
_ELEMENTS = 1 << 24
_TYPES = {"uint8": "unsigned char", "int16": "short", "float64": "double"}
# The screen leaves a kernel with a clock to the checker, which remembers more of each element.
_INCREMENT = """
template <class T, bool TIMED> __global__ void increment(T* x) {
  x[blockIdx.x * blockDim.x + threadIdx.x] += 1;
  if constexpr (TIMED) if (clock64() < 0) __trap();
}"""


def against_others() -> Iterator[Row]:
    for work in workloads.simulator_size():
        times = race(ours.contender(work, check=True), partial(simulator.contender, work), 3)
        yield Row(f"checked {work.name}", times[0], simulator.NAME, times[1], Faster(100))
    for work in _for_oclgrind():
        with ExitStack() as stack:
            peer = partial(oclgrind.contender, stack, work)
            times = race(ours.contender(work, check=True), peer, 5)
        yield Row(f"checked {work.name}", times[0], oclgrind.NAME, times[1], Faster(100))


def _for_oclgrind() -> Iterator[Workload]:
    plans = {plan.file: (plan, make) for plan, make in table.chosen(["small"])}
    for file, n in _SIZES.items():
        plan, make = plans[file]
        yield make(replace(plan, size=f"{n:,}", n=n))


def memory_used() -> Iterator[Row]:
    if sys.platform != "linux":
        return
    for work in workloads.full_size():
        launch = ours.contender(work, check=True)
        yield _memory(work.name, launch.run, sum(x.nbytes for x in work.arrays))
    for dtype, type in _TYPES.items():
        x = gn.tensor(np.zeros(_ELEMENTS, dtype))
        for is_timed in False, True:
            kernel = _increment().specialize(type, is_timed)
            run = partial(kernel[_ELEMENTS // THREADS, THREADS], x)
            run()
            name = f"increment of {dtype}{', not screened' if is_timed else ''}"
            yield _memory(name, run, _ELEMENTS * np.dtype(dtype).itemsize)
        np.testing.assert_array_equal(x.numpy(), 4)


@cache
def _increment() -> Any:
    return gn.compile(_INCREMENT, check=True)["increment"]


def _memory(name: str, run: Callable[[], object], arrays: int) -> Row:
    """The arrays themselves count."""
    # This frees what the screen has kept from the last launch, which would not count otherwise.
    _increment().specialize("int", True)[1, 1](np.zeros(1, np.int32))
    idle = memory.footprint()
    used = memory.peak(run) - idle + arrays
    return Row(f"memory, checked {name}", used, "its arrays", arrays, AtMost(10), "bytes")
