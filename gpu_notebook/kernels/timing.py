"""Timing a kernel without changing its data."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gpu_notebook.backends.interface import Buffer, Device
from gpu_notebook.errors import TapeError
from gpu_notebook.tensors.state import state

# More runs steady the best and the median, and fewer keep a cell quick.
_MIN_RUNS = 3
_MAX_RUNS = 200
_ENOUGH_SECONDS = 0.2
_ROUNDS_TO_ONE = 0.9995  # In three digits.


@dataclass(frozen=True, repr=False)
class Timing:
    """The seconds that one launch takes on the device, without copies."""

    __module__ = "gpu_notebook"

    best: float
    median: float

    def __repr__(self) -> str:
        return f"Timing(best={with_unit(self.best)}, median={with_unit(self.median)})"


def check_not_recording() -> None:
    if state.recording is not None:
        raise TapeError("a kernel cannot be timed while a tape records; use `tape.profile()`")


def measure(device: Device, run: Callable[[], float], written: Sequence[Buffer]) -> Timing:
    """Time `run` after one warm-up. Every run starts from, and leaves, the same `written`."""
    restored = device.restoring(written)

    def run_and_restore() -> float:
        with restored:
            return run()

    run_and_restore()
    seconds: list[float] = []
    deadline = time.perf_counter() + _ENOUGH_SECONDS
    while len(seconds) < _MIN_RUNS or (len(seconds) < _MAX_RUNS and time.perf_counter() < deadline):
        seconds.append(run_and_restore())
    device.synchronize()
    return Timing(min(seconds), statistics.median(seconds))


def with_unit(seconds: float) -> str:
    if seconds >= _ROUNDS_TO_ONE:
        return f"{seconds:.3g} s"
    if seconds * 1e3 >= _ROUNDS_TO_ONE:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.3g} us"
