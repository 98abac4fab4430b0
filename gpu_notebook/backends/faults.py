"""What went wrong in a kernel, as plain data, and the one place that puts it into words.

A device, the checker or a front end fills in a `FaultReport`, in the user's own names:

    out-of-bounds write in saxpy, line 4                                  title, kernel, lines
        4 |   y[i] = a * x[i] + y[i];                                     source
      thread (232, 0, 0) of block (3, 0, 0) wrote y[1000], but y has ...  who, what
      4 blocks of 256 are 1024 threads: guard the access with ...         advice

What it does not know it leaves out. The KernelError that a report gives keeps it as `_report`.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpu_notebook.backends.python_words import in_python
from gpu_notebook.errors import KernelError, KernelWarning
from gpu_notebook.support import reruns
from gpu_notebook.support.tracebacks import warn_user
from gpu_notebook.toolchain.source import Source


class Thread(NamedTuple):
    position: tuple[int, ...]  # In its block.
    block: tuple[int, ...] | None = None  # None if the report has named it already.

    def __str__(self) -> str:
        return f"thread {self.position}" + (f" of block {self.block}" if self.block else "")


@dataclass(frozen=True)
class FaultReport:
    kind: str  # A KernelError's.
    title: str
    kernel: str = ""
    lines: Sequence[int | None] = ()  # The first is the one at fault. None is one not known.
    who: Thread | str = ""  # Words, where threads have no blocks or cannot be told apart.
    what: str = ""  # It follows `who`.
    advice: Sequence[str] = ()  # Rows of text.
    source: Source = Source("")  # noqa: RUF009
    column: int | None = None
    launch_line: int | None = None  # In a whole program.
    aftermath: str = ""  # What has become of the device.

    @property
    def headline(self) -> str:
        text = f"{self.title} in {self.kernel}" if self.kernel else self.title
        if known := self._known_lines():
            noun = "line" if len(known) == 1 else "lines"
            text += f", {noun} {self.source.label(*known)}"
        return text

    def __str__(self) -> str:
        quotes = "".join(self.source.quote(line, self.column) for line in self._known_lines())
        sentence = f"{self.who} {self.what}" if self.who else self.what
        rows = [self.headline + quotes]
        words = map(self.source.with_labels, [*sentence.splitlines(), *self.advice])
        rows += map(in_python, words) if self.source.python_ir else words
        if line := self.launch_line:
            rows.append(
                f"It was launched on line {self.source.label(line)}.{self.source.quote(line)}"
            )
        text = "\n  ".join(rows)
        return f"{text}\n{self.aftermath}" if self.aftermath else text

    def error(self) -> KernelError:
        line = self.lines[0] if self.lines else None
        error = KernelError(str(self), self.kind, line and self.source.place(line)[1])
        error._report = self
        return error

    def warn(self, shown: set[str]) -> None:
        """Once for each place: `shown` has the headlines of earlier warnings, and gets this one."""
        if self.headline not in shown:
            warn_user(str(self), KernelWarning)  # If this raises, it will do so again.
            shown.add(self.headline)
            reruns.before_rerun(functools.partial(shown.discard, self.headline))

    def _known_lines(self) -> list[int]:
        return sorted({line for line in self.lines if line})


def crash(kernel: str, cause: str, advice: str) -> FaultReport:
    """The worker process has ended, and nothing is known of where."""
    return FaultReport("crash", f"{kernel} crashed, or its process was killed ({cause}). {advice}")


def elements(shape: Sequence[int]) -> str:
    """As in "3 x 4 elements"."""
    noun = "element" if tuple(shape) == (1,) else "elements"
    return f"{' x '.join(map(str, shape))} {noun}"
