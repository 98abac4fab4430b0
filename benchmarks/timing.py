"""Times contenders in turn, so that a change in the machine's load falls on both."""

import math
import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from benchmarks.report import MissingPeer

_BATCH_SECONDS = 0.02
_SETTLE_SECONDS = 0.03  # The other contender's threads may spin for a while after their last job.


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Contender:
    """`run` does the work once. If that only queues it, `wait` ends a batch of runs."""

    run: Callable[[], object]
    wait: Callable[[], object] = _nothing
    keep: object = None  # What must outlive the runs.
    restore: Callable[[], object] | None = None  # Puts back its input before each run, untimed.
    setting: Callable[[], AbstractContextManager[None]] = nullcontext  # Holds while it is timed.


def race(
    ours: Contender, make_peer: Callable[[], Contender], rounds: int = 15
) -> tuple[float, float | MissingPeer]:
    """The median seconds for one run of each. Both have run before, to check their results."""
    peer = prepared(make_peer)
    if isinstance(peer, MissingPeer):
        return medians([ours], rounds)[0], peer
    our_time, their_time = medians([ours, peer], rounds)
    return our_time, their_time


def prepared(make_peer: Callable[[], Contender]) -> Contender | MissingPeer:
    try:
        return make_peer()
    except MissingPeer as reason:
        return reason


def medians(
    contenders: list[Contender],
    rounds: int,
    settle: float = _SETTLE_SECONDS,
    batch: float = _BATCH_SECONDS,
) -> list[float]:
    sizes = [_batch_size(contender, batch) for contender in contenders]
    samples: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, size, times in zip(contenders, sizes, samples, strict=True):
            time.sleep(settle)
            if size > 1:
                _batch(contender, 1)  # Wakes its threads.
            times.append(_batch(contender, size) / size)
    return [statistics.median(times) for times in samples]


def seconds(work: Callable[[], object]) -> float:
    """Of one run."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def warm_up(contender: Contender, least: float) -> None:
    """Runs it for so many seconds, after which a kernel has its tuned build."""
    while least > 0:
        least -= _batch(contender, 1)


def _batch_size(contender: Contender, batch: float) -> int:
    size = 1
    while (taken := _batch(contender, size)) < batch / 4:
        size *= 4
    return math.ceil(size * batch / taken)


def _batch(contender: Contender, size: int) -> float:
    with contender.setting():
        if contender.restore is None:
            return _in_a_row(contender, size)
        taken = 0.0
        for _ in range(size):
            contender.restore()
            taken += _in_a_row(contender, 1)
        return taken


def _in_a_row(contender: Contender, size: int) -> float:
    run, start = contender.run, time.perf_counter()
    for _ in range(size):
        run()
    contender.wait()
    return time.perf_counter() - start
