"""Which of a program's operations runs next. The caller holds the driver's lock.

A launch uses every core, so operations run one at a time and in the order of issue, which also
makes runs and their timings repeatable. After a while, one that is ready goes out of turn if

- it is no launch, and so needs no worker;
- the launches that are running have spin loops, and so may be waiting for it; or
- the host is waiting for it, or asking about it, and not for those that hold it up.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from gpu_notebook.programs.launches import Batch
from gpu_notebook.programs.ordering import Clock, Kind, Operation, merged
from gpu_notebook.support.clock import SECOND, DeviceClock

_PATIENCE = SECOND // 200
_PATIENCE_FOR_A_WORKER = SECOND // 20  # About what starting one more takes.
# A kernel or the host may be waiting in a way not seen here.
_PATIENCE_FOR_THE_UNKNOWN = 2 * SECOND
_MAX_LAUNCHES = 32  # At once. Each has a process.


class Runner(Enum):
    """Who does a task."""

    NOBODY = auto()  # It takes no time: its action is called as soon as it is ready.
    DRIVER = auto()  # One of the driver's threads calls its action, without the lock.
    PROGRAM = auto()  # Its action tells the program to, which says when it has.
    OTHERS = auto()  # Its action adds other tasks, the last of which ends it.


@dataclass(eq=False, slots=True)
class Task:
    operation: Operation | None  # None for a wait of the host's.
    action: Callable[[], None] | None
    runner: Runner = Runner.NOBODY
    is_brief: bool = True  # If it is, the program's next call can be left until its end.
    # For a graph: makes a task like it for a copy of its operation, if its action will not do.
    again: Callable[[Operation], Task] | None = None
    batch: Batch | None = None  # For a launch.
    blockers: int = 0  # How many that it waits for have not ended.
    followers: list[Task] = field(default_factory=list)
    since: int = 0  # When it became ready, and then when it started.

    @property
    def is_launch(self) -> bool:
        return self.operation is not None and self.operation.kind is Kind.LAUNCH


class Awaited:
    """What a thread of the host's has last waited for or asked about."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._operations = operations

    def needs(self, task: Task) -> bool:
        own = task.operation
        return own is not None and own.number <= self._clock.get(own.stream, 0)

    @functools.cached_property
    def _clock(self) -> Clock:
        return merged([], self._operations)


class Scheduler:
    def __init__(self, clock: DeviceClock) -> None:
        self.pending: dict[Operation, Task] = {}  # All that have not ended, in order of issue.
        self.running: list[Task] = []
        self.awaited: dict[int, Awaited] = {}  # By thread.
        self._clock = clock
        self._ready: list[Task] = []
        self._workers = 1

    def add(self, task: Task, after: Iterable[Operation]) -> None:
        for operation in after:
            if not operation.has_ended:
                self.pending[operation].followers.append(task)
                task.blockers += 1
        if task.operation:
            self.pending[task.operation] = task
        if not task.blockers and self._release(task):
            self.end(task)

    def take(self) -> Task | None:
        """Start all that may start, up to the first for the driver, which the caller must run."""
        while self._ready and (task := self._choose()):
            self._ready.remove(task)
            self.running.append(task)
            if task.runner is Runner.DRIVER:
                return task
            assert task.action is not None
            task.action()
        return None

    def end(self, task: Task) -> None:
        if task.runner is Runner.DRIVER or task.runner is Runner.PROGRAM:
            self.running.remove(task)
        ended = [task]
        while ended:
            task = ended.pop()
            if task.operation:
                task.operation.has_ended = True
                del self.pending[task.operation]
            for follower in task.followers:
                follower.blockers -= 1
                if not follower.blockers and self._release(follower):
                    ended.append(follower)

    def _release(self, task: Task) -> bool:
        """It waits for nothing more. True if that is its end."""
        if task.runner is Runner.DRIVER or task.runner is Runner.PROGRAM:
            task.since = self._clock.now()
            self._ready.append(task)
            return False
        if task.action:
            task.action()
        return task.runner is Runner.NOBODY

    def _choose(self) -> Task | None:
        now, ready, running = self._clock.now(), self._ready, self.running
        if len(ready) == 1 and not running:
            ready[0].since = now
            return ready[0]
        launches = [task for task in running if task.is_launch]
        if running:
            age = now - max(task.since for task in running)
            ready = [task for task in ready if age >= self._patience(task, launches)]
            if not ready:
                return None
        ready.sort(key=_number)
        late = (task for task in ready if now - task.since >= _PATIENCE_FOR_A_WORKER)
        chosen = next((task for task in late if self._is_wanted(task, [])), ready[0])
        self._workers = max(self._workers, len(launches) + chosen.is_launch)
        chosen.since = now
        return chosen

    def _patience(self, task: Task, launches: list[Task]) -> float:
        """How long those that are running must have run before this one joins them."""
        if not (task.is_launch and launches):
            return _PATIENCE
        if len(launches) >= _MAX_LAUNCHES:
            return float("inf")
        if not (all(map(_may_spin, launches)) or self._is_wanted(task, launches)):
            return _PATIENCE_FOR_THE_UNKNOWN * len(launches)
        return _PATIENCE if len(launches) < self._workers else _PATIENCE_FOR_A_WORKER

    def _is_wanted(self, task: Task, others: list[Task]) -> bool:
        """Whether a thread of the host's is waiting for it, and for none of the others."""
        return any(
            awaited.needs(task) and not any(map(awaited.needs, others))
            for awaited in self.awaited.values()
        )


def _number(task: Task) -> int:
    return task.operation.number if task.operation else 0


def _may_spin(task: Task) -> bool:
    launch = task.operation.launch if task.operation else None
    return launch is not None and launch.plan.may_spin
