"""A user's source text, with what we add around it for a compiler."""

from __future__ import annotations

import itertools
import json
import re
from dataclasses import dataclass
from typing import NamedTuple

USER_FILE = "cell"
APPENDED_FILE = "appended"
_QUOTE_WIDTH = 200


def quoted(text: str) -> str:
    """As a string of C++."""
    return json.dumps(text, ensure_ascii=False)


class Part(NamedTuple):
    """One of the files that a text is made of."""

    start: int  # Its first line in that text.
    name: str  # Empty if messages need not say it.


@dataclass(frozen=True)
class Source:
    """One translation unit.

    `text` is the user's own, with `\\n` line ends. `before` and `after` are ours and shift none of
    its lines. `expressions` name kernels in C++ (`ns::sum<float, 256>`) whose symbols are wanted.
    `options` are spelled as for NVRTC.
    """

    text: str
    before: str = ""
    after: str = ""
    expressions: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    # Whether its kernels run under the checker; None for a trial of their first launches. Code
    # that we generate needs neither.
    check: bool | None = False
    is_program: bool = False  # Whether it has host code, which launches its kernels.
    file: str = USER_FILE  # What `__FILE__` is in a program.
    parts: tuple[Part, ...] = ()  # With none, it is one file with no name.
    # If `text` is Python: the LLVM IR that Numba has made of it, which may call what `before` has.
    python_ir: str = ""
    header: str = ""  # It precedes `before`. Many sources share it, so it may be precompiled.

    def joined(self, file: str = USER_FILE) -> str:
        """What the compiler reads. It reports lines of `text` as those of `file`."""
        return (
            f"{self.header}{self.before}\n#line 1 {quoted(file)}\n{self.text}\n\n"
            f'#line 1 "{APPENDED_FILE}"\n{self.after}\n'
        )

    def line(self, number: int | None) -> str:
        """Of `text`; empty if there is no such line."""
        lines = self.text.split("\n")
        return lines[number - 1] if number and number <= len(lines) else ""

    def place(self, line: int) -> tuple[str, int]:
        """The file that a line of `text` is from, and its number there."""
        start, name = max((part for part in self.parts if part.start <= line), default=(1, ""))
        return name, line - start + 1

    def label(self, *lines: int) -> str:
        """What follows "line" or "lines" in a message: `7`, or `7 and 9 of kernels.cuh`."""
        files = itertools.groupby(map(self.place, lines), lambda place: place[0])
        return " and ".join(
            " and ".join(str(number) for _, number in places) + (f" of {name}" if name else "")
            for name, places in files
        )

    def with_labels(self, words: str) -> str:
        """For a message of ours that has lines of `text` by their numbers."""
        return re.sub(r"(?<=\bline )\d+", lambda line: self.label(int(line[0])), words)

    def column(self, line: int, byte: int) -> int:
        """In characters, for clang's column in bytes. All count from 1."""
        before = self.line(line).encode()[: byte - 1]
        return len(before.decode(errors="ignore")) + 1

    def quote(self, line: int | None, column: int | None = None) -> str:
        """A line of `text` for a message, each row after a newline; empty if there is no such line.

        `column` counts characters from 1 and draws a caret.
        """
        lines = self.text.split("\n")
        if line is None or not 1 <= line <= len(lines):
            return ""
        text = lines[line - 1].rstrip()
        start = max(0, (column or 0) - _QUOTE_WIDTH // 2) if len(text) > _QUOTE_WIDTH else 0
        quoted = f"\n{self.place(line)[1]:5} | {text[start : start + _QUOTE_WIDTH].expandtabs(4)}"
        if column is None:
            return quoted
        return f"{quoted}\n      | {' ' * len(text[start : column - 1].expandtabs(4))}^"
