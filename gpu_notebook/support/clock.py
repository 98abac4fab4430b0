"""The device's clock, which stands still while we do what a GPU would not have to."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from gpu_notebook.support.locks import new_lock

SECOND = 10**9  # Its unit is the nanosecond.


class DeviceClock:
    def __init__(self) -> None:
        self._lock = new_lock()
        self._pauses = 0
        # The length of all finished pauses, and the start of the present one. It is replaced whole.
        self._state: tuple[int, int | None] = 0, None

    def now(self) -> int:
        paused, since = self._state
        return (since or time.perf_counter_ns()) - paused

    def time_paused(self) -> int:
        paused, since = self._state
        return paused + time.perf_counter_ns() - since if since else paused

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For compiling a kernel, starting a worker, and checks that nobody asked for."""
        with self._lock:
            self._pauses += 1
            if self._pauses == 1:
                self._state = self._state[0], time.perf_counter_ns()
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self._state = self.time_paused(), None


process_clock = DeviceClock()  # For this process's own launches. Each program has another.
