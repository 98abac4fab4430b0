"""How long kernels take, with bounds checks on and their data already on the device."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean

from benchmarks import ours, workloads
from benchmarks.peers import pocl, raw_kernel, simulator
from benchmarks.report import Faster, MissingPeer, Row
from benchmarks.timing import Contender, race
from benchmarks.workloads import Workload


def against_pocl() -> Iterator[Row]:
    rows = []
    for work in workloads.full_size():
        rows.append(_row(work, pocl.name(), pocl.contender, Faster(0.8)))
        yield rows[-1]
    our_mean, their_mean = _mean([row.ours for row in rows]), _mean([row.theirs for row in rows])
    yield Row("geometric mean of the four", our_mean, pocl.name(), their_mean, Faster(2.5))


def against_simulator() -> Iterator[Row]:
    for work in workloads.simulator_size():
        yield _row(work, simulator.NAME, simulator.contender, Faster(1000), rounds=3)


def against_raw_kernel() -> Iterator[Row]:
    for work in workloads.full_size():
        yield _row(work, raw_kernel.NAME, raw_kernel.contender, None)


def _row(
    work: Workload,
    peer: str,
    make_peer: Callable[[Workload], Contender],
    target: Faster | None,
    rounds: int = 15,
) -> Row:
    our_time, their_time = race(ours.contender(work), partial(make_peer, work), rounds)
    return Row(work.name, our_time, peer, their_time, target)


def _mean(times: list[float | MissingPeer]) -> float | MissingPeer:
    measured = []
    for time in times:
        if isinstance(time, MissingPeer):
            return time
        measured.append(time)
    return geometric_mean(measured)
