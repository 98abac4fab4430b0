"""Showing what kernels and programs print. A cell gets only so much, or its page would freeze.

A terminal, a file or any other stream gets everything.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TextIO

from gpu_notebook.support.locks import new_lock

MAX_LINES, MAX_CHARACTERS = 10_000, 500_000  # Of each stream, in one run of a cell.
_ENDING_LINES, _ENDING_CHARACTERS = 20, 2000
_MAX_ENDINGS = 10  # A loop may run many programs in a cell.
_MAX_REMEMBERED = 64  # Streams of cells whose threads may still print.
_NOTICE = (
    f"[Output is cut here: a cell shows {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters. "
    "The code runs on.]\n"
)


@dataclass
class _Budget:
    """What a stream of a cell may still show."""

    lines: int = MAX_LINES
    characters: int = MAX_CHARACTERS
    endings: int = _MAX_ENDINGS
    is_truncated: bool = False

    def take(self, text: str) -> str:
        """The start of `text` that fits."""
        start = text[: self.characters]
        if start.count("\n") >= self.lines:
            start = start.removesuffix(start.split("\n", self.lines)[-1])
        self.lines -= start.count("\n")
        self.characters -= len(start)
        return start


_lock = new_lock()


def show(text: str, stream: TextIO) -> str:
    """Write as much of `text` as there is room for. Gives the rest."""
    with _lock:
        budget = _budget(stream)
        shown = text if budget is None else budget.take(text)
        notice = ""
        if budget and len(shown) < len(text) and not budget.is_truncated:
            budget.is_truncated = True
            notice = _NOTICE if budget.lines == 0 else f"\n{_NOTICE}"
    if shown or notice:
        _write(shown + notice, stream)
    return text[len(shown) :]


class Echo:
    """One stream of a program, as it comes. If that is cut, its last lines follow at the end."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._hidden = stream, ""

    def write(self, text: str) -> None:
        self._hidden = (self._hidden + show(text, self._stream))[-_ENDING_CHARACTERS:]
        if not _cell(self._stream):  # ipykernel gathers text, and sends it five times a second.
            self._stream.flush()

    def finish(self) -> None:
        with _lock:
            budget = _budget(self._stream)
        if budget and budget.endings and self._hidden:
            budget.endings -= 1
            lines = self._hidden.removesuffix("\n").split("\n")[-_ENDING_LINES:]
            _write("\n".join(["[The program's output ends:]", *lines, ""]), self._stream)
        self._stream.flush()


def _write(text: str, stream: TextIO) -> None:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    stream.write(text.encode(encoding, "replace").decode(encoding))


def _cell(stream: TextIO) -> str | None:
    """ipykernel's streams know the request that they print for."""
    request: dict[str, str] = getattr(stream, "parent_header", None) or {}
    return request.get("msg_id")


def _budget(stream: TextIO) -> _Budget | None:
    cell = _cell(stream)
    return _budget_in(cell, stream.name) if cell else None


@functools.lru_cache(_MAX_REMEMBERED)
def _budget_in(cell: str, stream_name: str) -> _Budget:
    return _Budget()
