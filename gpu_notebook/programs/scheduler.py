"""Which of a program's operations runs next. The caller holds the driver's lock.

A launch uses every core, so operations run one at a time and in the order of issue, which also
makes runs repeatable. But one may be waiting for another, or the host for just one stream. So an
operation that is ready starts beside those that have run for long, and is not passed over for long.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from gpu_notebook.programs.clock import SECOND, DeviceClock
from gpu_notebook.programs.ordering import Kind, Operation

_PATIENCE = SECOND // 200
# Before a launch that needs one more worker: about what starting that takes. It grows with their
# number, since long kernels gain nothing by running side by side.
_PATIENCE_FOR_A_WORKER = SECOND // 20
_MAX_LAUNCHES = 32  # At once. Each has a process.


class Runner(Enum):
    """Who does a task."""

    NOBODY = auto()  # It takes no time: its action is called as soon as it is ready.
    DRIVER = auto()  # One of the driver's threads calls its action, without the lock.
    PROGRAM = auto()  # Its action tells the program to, which says when it has.


@dataclass(eq=False, slots=True)
class Task:
    operation: Operation | None  # None for a wait of the host's.
    action: Callable[[], None] | None
    runner: Runner = Runner.NOBODY
    is_brief: bool = True  # If it is, the program's next call can be left until its end.
    awaited: int = 0
    followers: list[Task] = field(default_factory=list)
    since: int = 0  # When it became ready, and then when it started.

    @property
    def is_launch(self) -> bool:
        return self.operation is not None and self.operation.kind is Kind.LAUNCH


class Scheduler:
    def __init__(self, clock: DeviceClock) -> None:
        self.pending: dict[Operation, Task] = {}  # All that have not ended, in order of issue.
        self.running: list[Task] = []
        self._clock = clock
        self._ready: list[Task] = []
        self._workers = 1

    def add(self, task: Task, after: Iterable[Operation]) -> None:
        for operation in after:
            if not operation.has_ended:
                self.pending[operation].followers.append(task)
                task.awaited += 1
        if task.operation:
            self.pending[task.operation] = task
        if not task.awaited and self._release(task):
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
        if task.runner is not Runner.NOBODY:
            self.running.remove(task)
        ended = collections.deque([task])
        while ended:
            task = ended.popleft()
            if task.operation:
                task.operation.has_ended = True
                del self.pending[task.operation]
            for follower in task.followers:
                follower.awaited -= 1
                if not follower.awaited and self._release(follower):
                    ended.append(follower)

    def _release(self, task: Task) -> bool:
        """It waits for nothing more. True if that is its end."""
        if task.runner is not Runner.NOBODY:
            task.since = self._clock.now()
            self._ready.append(task)
            return False
        if task.action:
            task.action()
        return True

    def _choose(self) -> Task | None:
        now, ready = self._clock.now(), self._ready
        if self.running:
            launches = sum(task.is_launch for task in self.running)
            age = now - max(task.since for task in self.running)
            ready = [task for task in ready if age >= self._patience(task, launches)]
            if not ready:
                return None
        chosen = ready[0]
        if len(ready) > 1 and now - chosen.since < _PATIENCE_FOR_A_WORKER:
            chosen = min(ready, key=_number)
        if self.running:
            self._workers = max(self._workers, launches + chosen.is_launch)
        chosen.since = now
        return chosen

    def _patience(self, task: Task, launches: int) -> float:
        if not task.is_launch or launches < self._workers:
            return _PATIENCE
        return _PATIENCE_FOR_A_WORKER * launches if launches < _MAX_LAUNCHES else float("inf")


def _number(task: Task) -> int:
    return task.operation.number if task.operation else 0
