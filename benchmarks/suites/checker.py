"""The checker's time and memory."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from benchmarks import ours, workloads
from benchmarks.peers import oclgrind, simulator
from benchmarks.report import AtMost, Faster, Row
from benchmarks.suites import memory
from benchmarks.timing import race
from benchmarks.workloads import matmul, saxpy, tree_sum


def against_others() -> Iterator[Row]:
    for work in workloads.simulator_size():
        times = race(ours.contender(work, check=True), partial(simulator.contender, work), 3)
        yield Row(f"checked {work.name}", times[0], simulator.NAME, times[1], Faster(100))
    for work in saxpy(18), matmul("naive", 96), matmul("tiled", 96), tree_sum(15):
        with ExitStack() as stack:
            peer = partial(oclgrind.contender, stack, work)
            times = race(ours.contender(work, check=True), peer, 5)
        yield Row(f"checked {work.name}", times[0], oclgrind.NAME, times[1], Faster(10))


def memory_used() -> Iterator[Row]:
    """The arrays themselves count."""
    for work in workloads.full_size() if sys.platform == "linux" else ():
        launch, arrays = ours.contender(work, check=True), sum(x.nbytes for x in work.arrays)
        idle = memory.footprint()
        used = memory.peak(launch.run) - idle + arrays
        yield Row(f"memory, checked {work.name}", used, "its arrays", arrays, AtMost(10), "bytes")
