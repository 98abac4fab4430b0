"""Showing what kernels and programs print. A cell gets only so much, or its page would freeze.

A terminal, a file or any other stream gets everything.
"""

from __future__ import annotations

import collections
from dataclasses import dataclass
from typing import TextIO

from gpu_notebook.support.locks import new_lock

MAX_LINES, MAX_CHARACTERS = 10_000, 500_000  # Of each stream, in one run of a cell.
_ENDING_LINES, _ENDING_CHARACTERS = 20, 2000
_MAX_ENDINGS = 10
_MAX_REMEMBERED = 64
_NOTICE = (
    f"[Output is cut here: a cell shows {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters. "
    "The code runs on.]\n"
)


@dataclass
class _Room:
    """What a stream of a cell may still show."""

    lines: int = MAX_LINES
    characters: int = MAX_CHARACTERS
    endings: int = _MAX_ENDINGS
    is_cut: bool = False

    def take(self, text: str) -> str:
        """The start of `text` that fits."""
        start = text[: self.characters]
        if start.count("\n") >= self.lines:
            start = start.removesuffix(start.split("\n", self.lines)[-1])
        self.lines -= start.count("\n")
        self.characters -= len(start)
        return start


_rooms: collections.OrderedDict[tuple[str, str], _Room] = collections.OrderedDict()
_lock = new_lock()


def show(text: str, stream: TextIO) -> str:
    """Write as much of `text` as there is room for. Gives the rest."""
    with _lock:
        room = _room(stream)
        shown = text if room is None else room.take(text)
        notice = ""
        if room and len(shown) < len(text) and not room.is_cut:
            room.is_cut, notice = True, _NOTICE if room.lines == 0 else f"\n{_NOTICE}"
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
            room = _room(self._stream)
        if room and room.endings and self._hidden:
            room.endings -= 1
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


def _room(stream: TextIO) -> _Room | None:
    if not (cell := _cell(stream)):
        return None
    room = _rooms.setdefault(key := (cell, stream.name), _Room())
    _rooms.move_to_end(key)
    if len(_rooms) > _MAX_REMEMBERED:
        _rooms.popitem(last=False)
    return room
