"""How long kernels take, with bounds checks on and their data already on the device."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import assorted, ours, workloads
from benchmarks.peers import pocl, raw_kernel, simulator
from benchmarks.report import Faster, Row, with_summary
from benchmarks.timing import Contender, race
from benchmarks.workloads import Workload


def against_pocl() -> Iterator[Row]:
    works = [*workloads.full_size(), *assorted.kernels()]
    rows = (_row(work, pocl.name(), pocl.contender, Faster(0.8)) for work in works)
    return with_summary(rows, Faster(2.5))


def against_simulator() -> Iterator[Row]:
    for work in workloads.simulator_size():
        yield _row(work, simulator.NAME, simulator.contender, Faster(1000), rounds=3)


def against_raw_kernel() -> Iterator[Row]:
    works = workloads.full_size()
    return with_summary(_row(work, raw_kernel.NAME, raw_kernel.contender, None) for work in works)


def _row(
    work: Workload,
    peer: str,
    make_peer: Callable[[Workload], Contender],
    target: Faster | None,
    rounds: int = 15,
) -> Row:
    our_time, their_time = race(ours.contender(work), partial(make_peer, work), rounds)
    return Row(work.name, our_time, peer, their_time, target)
