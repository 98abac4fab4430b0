"""Running a compiled tape for many steps, in batches short enough for interrupts and callbacks."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.interface import Log
from gpu_notebook.graph.layout import Layout, in_numpy
from gpu_notebook.support.interrupts import Cleanup
from gpu_notebook.support.locks import new_lock
from gpu_notebook.support.weak import WeakKeys
from gpu_notebook.tape.history import Callback, History, asks_to_stop
from gpu_notebook.tape.program import Program
from gpu_notebook.tensors.storage import Clock, Elements, Storage, View, tick
from gpu_notebook.tensors.tensor import over

_BATCH_SECONDS = 0.025  # Longer batches wait for the device less often, but delay an interrupt.
_MAX_BATCH_GROWTH = 16  # From one to the next, since the time of a short one says little.
_CALLBACK_SECONDS = 0.1
_LOG_BYTES = 1 << 20  # Of watched values that the device holds for one batch.
_MIN_LOGGED_STEPS = 4  # Where fewer fit, a log saves too few downloads.
_MAX_PASSES = 20  # A profile takes the best of so many steps,
_PROFILE_SECONDS = 0.3  # or of those that fit in this time.

_lock = new_lock()
_clocks: WeakKeys[Runner, Clock] = WeakKeys()  # Of those that may still run.


class Runner:
    def __init__(self, program: Program, clock: Clock, tf32: bool) -> None:
        self.program, self._clock = program, clock
        self.replay, self._memory = program.bind(tf32)
        self._device = program.device
        self._batch = 1
        with _lock:
            _clocks[self] = clock
            running = set(_clocks.values())
            for storage in program.written:
                _add_clock(storage, clock, running)

    @classmethod
    def on_trial(cls, program: Program, tf32: bool) -> Cleanup[Runner]:
        """For timing a tape that has not run, whose results must stay without a value."""
        new = [storage for storage in program.written if storage.buffer is None]
        runner = cls(program, Clock(), tf32)

        def end() -> None:
            for storage in new:
                storage.buffer = None
            runner.close()

        return Cleanup(end, runner)

    @property
    def is_simple(self) -> bool:
        """Whether a step needs nothing but the device's own call."""
        return not (self.program.plan.checks or self.program.launches)

    def run(self, history: History, callback: Callback | None, every: int | None) -> None:
        """The steps that a history plans, with a row for each from the tensors that it watches."""
        for launch in self.program.launches:
            launch.check()
        # A gradient that the user has kept is watched where the tape writes it.
        steps, found = history._planned, [x._storage for x in history._examples]
        found = [x.in_original() if isinstance(x, View) else x for x in found]
        sources = [elements.span() for elements in found]
        nbytes = sum(source.nbytes for source in sources)
        max_batch = min(steps, max(_LOG_BYTES // nbytes, 1)) if nbytes else steps
        if nbytes > _LOG_BYTES // _MIN_LOGGED_STEPS:  # Steps go singly. Views leave out their gaps.
            max_batch, sources = 1, []
        logs = [Log(source, self._device.allocate(source.nbytes * max_batch)) for source in sources]
        called = time.perf_counter()
        while left := steps - history.steps:
            until_call = every - history.steps % every if every else left
            count = min(self._batch, max_batch, left, until_call)
            self._run_batch(count, found, logs, history)
            is_late = not every and time.perf_counter() > called + _CALLBACK_SECONDS
            if callback and (is_late or count in (until_call, left)):
                if asks_to_stop(callback(history)):
                    break
                called = time.perf_counter()

    def _run_batch(
        self, count: int, watched: Sequence[Elements], logs: Sequence[Log], history: History
    ) -> None:
        start = time.perf_counter()
        self._clock.time = tick()
        self._replay(count, logs)
        for number, rows in enumerate(history._extend(count)):
            if logs:
                self._download(logs[number], watched[number].layout, rows)
            else:
                rows[0] = over(watched[number]).numpy()
        history._commit(count)
        if history.steps < history._planned:
            self._device.synchronize()
            fitting = count * _BATCH_SECONDS / max(time.perf_counter() - start, 1e-9)
            self._batch = max(1, int(min(fitting, _MAX_BATCH_GROWTH * self._batch)))

    def _download(self, log: Log, layout: Layout, rows: NDArray[Any]) -> None:
        """The log of a view with gaps holds those too."""
        if layout.is_contiguous:
            return self._device.download(log.target, rows)
        start, end = layout.span()
        spans = np.empty((len(rows), end - start), rows.dtype)
        self._device.download(log.target, spans)
        steps = Layout(rows.shape, (end - start, *layout.strides), layout.offset - start)
        rows[...] = in_numpy(spans, steps, rows.dtype)

    def step(self) -> None:
        """One that no tensor counts as a write."""
        for launch in self.program.launches:
            launch.check()
        self._replay(1, [])

    def _replay(self, steps: int, logs: Sequence[Log]) -> None:
        try:
            self.replay.run(steps, logs)
        finally:
            self._memory.raise_fault()

    def restoring(self) -> Cleanup[None]:
        """For `with` blocks, after each of which all that the steps write is as it is now."""
        changed = [storage.memory() for storage in self.program.written]
        changed += [buffer for launch in self.program.launches for buffer in launch.variables()]
        return self._device.restoring(changed)

    def times(self) -> list[tuple[range, float]]:
        """The best time of each launch over several steps, which leave no trace."""
        restored = self.restoring()
        passes: list[list[tuple[range, float]]] = []
        deadline = time.perf_counter() + _PROFILE_SECONDS
        while len(passes) < 2 or (len(passes) < _MAX_PASSES and time.perf_counter() < deadline):
            try:
                with restored:
                    passes.append(self.replay.times())
            finally:
                self._memory.raise_fault()
        return [min(times, key=lambda found: found[1]) for times in zip(*passes, strict=True)]

    def close(self) -> None:
        self._device.synchronize()


def _add_clock(storage: Storage, clock: Clock, running: set[Clock]) -> None:
    """Those of tapes that are gone make way, and leave only their time."""
    stopped = [other.time for other in storage.clocks if other not in running]
    storage.replayed = max([storage.replayed, *stopped])
    storage.clocks = tuple(running.intersection((*storage.clocks, clock)))
