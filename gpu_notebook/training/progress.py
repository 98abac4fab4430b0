"""A line of progress that rewrites itself."""

from __future__ import annotations

import time

from gpu_notebook.tape.history import History

_SECONDS = 0.25


class Progress:
    def __init__(self, history: History, epochs: int, rows: int, is_shown: bool) -> None:
        self._history, self._epochs, self._rows, self._is_shown = history, epochs, rows, is_shown
        self._start = self._last = time.perf_counter()
        self._width = 0

    def update(self, rows: int) -> None:
        if self._is_shown and time.perf_counter() > self._last + _SECONDS:
            self._show(
                f"epoch {self._history.steps + 1}/{self._epochs}, {rows / self._rows:.0%}", ""
            )

    def finish(self) -> None:
        if self._is_shown:
            self._show(f"{self._history.steps}/{self._epochs} epochs", "\n")

    def _show(self, place: str, end: str) -> None:
        self._last = time.perf_counter()
        losses = "".join(
            f"  {name} {rows[-1]:.4g}" for name, rows in self._history.items() if len(rows)
        )
        line = f"{place}{losses}  {self._last - self._start:.1f} s"
        print("\r" * bool(self._width) + line.ljust(self._width), end=end, flush=True)
        self._width = len(line)
