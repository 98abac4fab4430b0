"""Running several builds or copies at once.

Not by `concurrent.futures`: its locks are written in Python, so an interrupt can leave one held.
"""

from __future__ import annotations

import _thread
import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class Job(Generic[_T]):
    is_done = False
    _error: BaseException | None = None

    def __init__(self, call: Callable[[], _T]) -> None:
        self._call = call
        self._done: SimpleQueue[None] = SimpleQueue()

    def run(self) -> None:
        try:
            self._value = self._call()
        except BaseException as error:
            self._error = error
        self.is_done = True
        self._done.put(None)

    def wait(self) -> None:
        if not self.is_done:
            self._done.get()

    def result(self) -> _T:
        self.wait()
        if self._error is not None:
            raise self._error
        return self._value


class Pool:
    """Threads that one other thread gives jobs to."""

    def __init__(self, threads: int) -> None:
        self._unstarted = threads
        self._jobs: list[Job[Any]] = []  # A finished one is dropped, with what it holds.
        self._queue: SimpleQueue[Job[Any] | None] = SimpleQueue()
        self._is_closed = False

    def submit(self, function: Callable[..., _T], *arguments: Any) -> Job[_T]:
        job = Job(functools.partial(function, *arguments))
        self._jobs = [*(earlier for earlier in self._jobs if not earlier.is_done), job]
        self._queue.put(job)
        if self._unstarted:
            self._unstarted -= 1
            _thread.start_new_thread(self._serve, ())
        return job

    def map(self, function: Callable[..., _T], *columns: Iterable[Any]) -> Iterator[_T]:
        return map(Job.result, [self.submit(function, *row) for row in zip(*columns, strict=True)])

    def wait(self) -> None:
        for job in self._jobs:
            job.wait()

    def close(self) -> None:
        self._is_closed = True
        self._queue.put(None)

    def _serve(self) -> None:
        while (job := self._queue.get()) is not None and not self._is_closed:
            job.run()
        self._queue.put(None)  # For the next thread.


def build_pool(threads: int | None) -> closing[Pool]:
    """Its end waits for nothing, so an error or an interrupt drops the builds not yet begun."""
    return closing(Pool(threads or 1))
