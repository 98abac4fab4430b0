"""Source text with indented blocks."""

from collections.abc import Iterator
from contextlib import contextmanager

_WIDTH = 100


class Lines:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._indent = ""

    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def line(self, text: str) -> None:
        self.lines += [self._indent + line for line in text.splitlines()]

    @contextmanager
    def nested(self, opening: str, closing: str = "}") -> Iterator[None]:
        """A body of one short line stays beside its braces."""
        self.line(opening)
        first, outer = len(self.lines) - 1, self._indent
        self._indent += "  "
        yield
        self._indent = outer
        self.line(closing)
        if closing == "}" and len(self.lines) == first + 3:
            joined = f"{self.lines[first]} {self.lines[first + 1].lstrip()} }}"
            if len(joined) <= _WIDTH:
                self.lines[first:] = [joined]
