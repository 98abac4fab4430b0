"""Reading a program's output: it is shown as it comes, and its start and its end are kept."""

from __future__ import annotations

import codecs
import collections
import contextvars
import io
import sys
import threading
import time
from contextlib import suppress
from typing import IO, TextIO

from gpu_notebook.backends.cell_output import Echo

MAX_KEPT = 16_000_000  # Characters of each stream: half from its start, and half from its end.
# Reading many small pieces takes a whole core. But a pipe on Windows holds too little to wait.
_GATHER_SECONDS = 0 if sys.platform == "win32" else 0.005
_MIN_PIECE = 1024  # Or the strings' own overhead would outweigh their text.
_DRAIN_SECONDS = 5  # A process that has left its group may hold the pipe open.


class Excerpt:
    """A text of any length, less its middle."""

    def __init__(self) -> None:
        self._start = io.StringIO(newline="")
        self._end: collections.deque[str] = collections.deque()
        self._length = self._end_length = 0

    @property
    def left_out(self) -> int:
        return max(0, self._length - MAX_KEPT)

    def add(self, text: str) -> None:
        room = max(0, MAX_KEPT // 2 - self._length)
        self._length += len(text)
        self._start.write(text[:room])
        if rest := text[room:]:
            self._end_length += len(rest)
            if self._end and len(self._end[-1]) < _MIN_PIECE:
                rest = self._end.pop() + rest
            self._end.append(rest)
            while self._end_length - len(self._end[0]) >= MAX_KEPT // 2:
                self._end_length -= len(self._end.popleft())

    def __str__(self) -> str:
        gap = f"\n[{self.left_out:,} characters are left out here.]\n" if self.left_out else ""
        return self._start.getvalue() + gap + "".join(self._end)[-(MAX_KEPT // 2) :]


class Output:
    """One stream of a program. With no `pipe`, the program writes to `stream` by itself."""

    def __init__(self, pipe: IO[bytes] | None, stream: TextIO) -> None:
        self.kept = Excerpt()
        self._echo = Echo(stream)
        self._reader: threading.Thread | None = None
        if pipe:
            context = contextvars.copy_context()  # It tells ipykernel which cell prints.
            self._reader = threading.Thread(
                target=context.run, args=(self._read, pipe), daemon=True
            )
            self._reader.start()

    def finish(self, last_words: str = "") -> None:
        """Once the program has ended."""
        if self._reader:
            self._reader.join(_DRAIN_SECONDS)
        with suppress(OSError):
            self._add(last_words)
            self._echo.finish()

    def _read(self, pipe: IO[bytes]) -> None:
        utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        decoder = io.IncrementalNewlineDecoder(utf8, translate=sys.platform == "win32")
        # If the stream closes, as after `| head`, so does the pipe, and that stops the program.
        with pipe, suppress(OSError):
            while data := pipe.read(1 << 16):
                self._add(decoder.decode(data))
                time.sleep(_GATHER_SECONDS)
            self._add(decoder.decode(b"", final=True))

    def _add(self, text: str) -> None:
        self.kept.add(text)
        self._echo.write(text)
