"""What a launch costs when the kernel does next to nothing."""

from collections.abc import Iterator
from functools import partial

import gpu_notebook as gn
from benchmarks import ours, workloads
from benchmarks.peers import pocl, raw_kernel
from benchmarks.report import AtMost, Row
from benchmarks.timing import Contender, race


def against_pocl() -> Iterator[Row]:
    work = workloads.nothing()
    queued = ours.contender(work)

    def launch_and_wait() -> None:
        queued.run()
        queued.wait()

    our_time, their_time = race(Contender(launch_and_wait), partial(pocl.contender, work))
    yield Row("empty launch and wait", our_time, pocl.name(), their_time, AtMost(5))


def against_raw_kernel() -> Iterator[Row]:
    import cupy

    work = workloads.saxpy(8)
    for kind, resident in ("Tensors", gn.tensor), ("CuPy arrays", cupy.asarray):
        checked = ours.contender(work, resident)
        our_time, their_time = race(checked, partial(raw_kernel.contender, work), rounds=31)
        yield Row(f"checked launch on {kind}", our_time, raw_kernel.NAME, their_time, AtMost(1.3))
