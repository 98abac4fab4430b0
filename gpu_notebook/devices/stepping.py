"""The step loop of a replay that Python drives."""

from __future__ import annotations

import _thread
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from gpu_notebook.devices.interface import Device, Log

_PATIENCE_SECONDS = 1.0


def run_steps(
    device: Device,
    step: Callable[[], object],
    steps: int,
    logs: Sequence[Log],
    guards_interrupts: bool,
) -> None:
    """With `guards_interrupts`, an interrupt waits for the end of the step."""
    with _deferring(guards_interrupts) as interrupts:
        for number in range(steps):
            step()
            for source, target in logs:
                start = number * source.nbytes
                device.copy(device.part(target, start, start + source.nbytes), source)
            if interrupts:
                break


@contextmanager
def _deferring(is_wanted: bool) -> Iterator[list[threading.Timer]]:
    """Hold an interrupt back for a second at most, since a user's kernel may never end."""
    held: list[threading.Timer] = []
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_wanted and is_main and callable(previous := signal.getsignal(signal.SIGINT))):
        yield held
        return

    def hold(number: int, frame: object) -> None:
        signal.signal(signal.SIGINT, previous)
        held.append(threading.Timer(_PATIENCE_SECONDS, _thread.interrupt_main))
        held[0].start()

    signal.signal(signal.SIGINT, hold)
    try:
        yield held
    finally:
        signal.signal(signal.SIGINT, previous)
        for timer in held:
            timer.cancel()
    if held:
        signal.raise_signal(signal.SIGINT)
