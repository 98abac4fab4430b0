"""The step loop of a replay that Python drives."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` wraps it in slow conversions to enums.
import _thread
import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gpu_notebook.backends.interface import Call, Device, Log, Replay, UserLaunch

_PATIENCE_SECONDS = 1.0


class LaunchReplay(Replay):
    """Each launch comes with the numbers of the calls that it makes."""

    def __init__(
        self,
        device: Device,
        calls: Sequence[Call | UserLaunch],
        launches: Sequence[tuple[range, Callable[[], object]]],
    ) -> None:
        self._device, self._launches = device, launches
        self._may_hang = any(isinstance(call, UserLaunch) for call in calls)
        self._run_by([launch for _, launch in launches])

    def run(self, steps: int, logs: Sequence[Log]) -> None:
        self._run(steps, logs)

    def times(self) -> list[tuple[range, float]]:
        return [(numbers, self._time(launch)) for numbers, launch in self._launches]

    def _run_by(self, segments: Sequence[Callable[[], object]]) -> None:
        """`step` does not refer to the replay, since a cycle would delay freeing its memory."""
        device, may_hang, has_several = self._device, self._may_hang, len(segments) > 1

        def step() -> None:
            for segment in segments:
                segment()

        def run(steps: int, logs: Sequence[Log]) -> None:
            run_steps(device, step, steps, logs, guards_interrupts=has_several, may_hang=may_hang)
            device.start()

        self._run, self.step = run, functools.partial(run, 1, ())

    def _time(self, launch: Callable[[], object]) -> float:
        self._device.synchronize()
        start = time.perf_counter()
        launch()
        self._device.synchronize()
        return time.perf_counter() - start


def run_steps(
    device: Device,
    step: Callable[[], object],
    steps: int,
    logs: Sequence[Log],
    guards_interrupts: bool,
    may_hang: bool = True,
) -> None:
    """With `guards_interrupts`, an interrupt waits for the end of the step."""
    with deferring(guards_interrupts, may_hang) as interrupts:
        for number in range(steps):
            step()
            for source, target in logs:
                start = number * source.nbytes
                device.copy(device.part(target, start, start + source.nbytes), source)
            if interrupts:
                break


@contextmanager
def deferring(is_wanted: bool = True, may_hang: bool = False) -> Iterator[list[threading.Timer]]:
    """Hold one interrupt back: for a second at most, if a user's kernel may never end."""
    held: list[threading.Timer] = []
    is_main = threading.get_ident() == threading.main_thread().ident
    if not (is_wanted and is_main and callable(previous := _signal.getsignal(_signal.SIGINT))):
        yield held
        return

    def hold(number: int, frame: object) -> None:
        _signal.signal(_signal.SIGINT, previous)
        held.append(threading.Timer(_PATIENCE_SECONDS, _thread.interrupt_main))
        if may_hang:
            held[0].start()

    _signal.signal(_signal.SIGINT, hold)
    try:
        yield held
    finally:
        _signal.signal(_signal.SIGINT, previous)
        for timer in held:
            timer.cancel()
        if held:
            _signal.raise_signal(_signal.SIGINT)
