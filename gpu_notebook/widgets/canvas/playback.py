"""The state of Play, Pause, Step and Stop."""

from __future__ import annotations

import numbers
import time
from typing import Any

from gpu_notebook.widgets import pump

_MIN_FPS = 0.1


class Playback:
    """Its `state` is "idle" before a run, "running" or "paused" in one, and then "finished" or
    "stopped"."""

    def __init__(self) -> None:
        self.state = "idle"
        self.problem: str | None = None  # Why the buttons do nothing in this run.
        self._steps_asked = self._steps_taken = 0  # Each has one writer, so no lock is needed.

    @property
    def is_on(self) -> bool:
        return self.state in ("running", "paused")

    def start(self) -> None:
        self.state, self._steps_taken = "running", self._steps_asked
        self.problem = pump.problem()

    def finish(self) -> None:
        if self.is_on:
            self.state = "finished"

    def command(self, name: str) -> None:
        if not self.is_on:
            return
        self.state = {"play": "running", "stop": "stopped"}.get(name, "paused")
        if name == "step":
            self._steps_asked += 1

    def seconds_left(self, due: float) -> float:
        """Until the next frame, which is due at that time if nothing was pressed."""
        if self.state != "paused":
            self._steps_taken = self._steps_asked
            return due - time.perf_counter() if self.is_on else 0
        if self._steps_taken == self._steps_asked:
            return float("inf")
        self._steps_taken += 1
        return 0


def checked_fps(fps: Any) -> float:
    if not isinstance(fps, numbers.Real) or not float(fps) >= _MIN_FPS:
        raise ValueError(f"fps must be a number from {_MIN_FPS} up, not {fps!r:.80}")
    return float(fps)
