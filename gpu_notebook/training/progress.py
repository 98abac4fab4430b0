"""How `fit` shows its progress."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, Protocol

from numpy.typing import NDArray

from gpu_notebook.tape.history import History

_SECONDS = 0.25  # Between two updates of the line.


class Monitor(Protocol):
    def batches(self, losses: NDArray[Any]) -> bool:
        """Hears the losses of the steps just done. True stops the training."""
        return False

    def epoch(self) -> None:
        """The history has a new row."""
        return

    def finish(self) -> None:
        return


class Silence(Monitor):
    """Shows nothing."""


class Line:
    """A line of text that rewrites itself."""

    def __init__(self, history: History, steps_per_epoch: int, optimizer: object) -> None:
        self._history, self._steps_per_epoch = history, steps_per_epoch
        self._start = self._last = time.perf_counter()
        self._done = self._width = 0

    def batches(self, losses: NDArray[Any]) -> bool:
        self._done += len(losses)
        if time.perf_counter() > self._last + _SECONDS:
            epoch = f"epoch {self._history.steps + 1}/{self._history._planned}"
            self._show(f"{epoch}, {self._done / self._steps_per_epoch:.0%}", "")
        return False

    def epoch(self) -> None:
        self._done = 0

    def finish(self) -> None:
        self._show(f"{self._history.steps}/{self._history._planned} epochs", "\n")

    def _show(self, place: str, end: str) -> None:
        self._last = time.perf_counter()
        losses = "".join(
            f"  {name} {rows[-1]:.4g}" for name, rows in self._history.items() if len(rows)
        )
        line = f"{place}{losses}  {self._last - self._start:.1f} s"
        print(f"\r{line:{self._width}}" if self._width else line, end=end, flush=True)
        self._width = len(line)


monitor: Callable[[History, int, Any], Monitor] = Line  # In a notebook, the extension's curve.
