"""How long kernels take, with bounds checks on and their data already on the device."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchmarks import ours, workloads
from benchmarks.peers import plain_c, pocl, raw_kernel, simulator
from benchmarks.report import Faster, MissingPeer, Row, summary, with_summary
from benchmarks.timing import Contender, medians, prepared, race, warm_up
from benchmarks.wide import table
from benchmarks.workloads import Workload

# Hundreds of rows need short turns. No contender's threads spin for a millisecond after.
_ROUNDS, _SETTLE_SECONDS, _BATCH_SECONDS = 5, 0.002, 0.008


def wide_set(words: Sequence[str] = ()) -> Iterator[Row]:
    """Against PoCL as the rows are measured, and then the same times against plain C."""
    against_pocl: list[tuple[str, Row]] = []
    against_c: list[tuple[str, Row]] = []
    ours.settle()
    for plan, make in table.chosen(words):
        work = make(plan)
        our_time, (pocl_time, c_time) = _race_all(work, [pocl.contender, plain_c.contender])
        row = Row(work.name, our_time, pocl.name(), pocl_time, Faster(1))
        yield row
        against_pocl.append((work.size, row))
        against_c.append((work.size, Row(work.name, our_time, plain_c.NAME, c_time)))
    yield from _summaries(against_pocl, Faster(5))
    yield from (row for _, row in against_c)
    yield from _summaries(against_c, Faster(1))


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


def _race_all(
    work: Workload, peers: list[Callable[[Workload], Contender]]
) -> tuple[float, list[float | MissingPeer]]:
    own = ours.contender(work, check=False)
    warm_up(own, _BATCH_SECONDS)
    made = [prepared(partial(peer, work)) for peer in peers]
    present = [each for each in made if isinstance(each, Contender)]
    times = iter(medians([own, *present], _ROUNDS, _SETTLE_SECONDS, _BATCH_SECONDS))
    return next(times), [next(times) if isinstance(each, Contender) else each for each in made]


def _summaries(rows: list[tuple[str, Row]], target: Faster) -> Iterator[Row]:
    for size in table.SIZES:
        yield from summary((row for its_size, row in rows if its_size == size), kind=size)
    yield from summary((row for _, row in rows), target, "in all")
