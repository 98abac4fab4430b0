"""How any stage says that it cannot compile something."""

from __future__ import annotations


class Refusal(Exception):
    """Becomes a CompileError, which quotes the line."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def unsupported(construct: str, line: int | None = None) -> Refusal:
    return Refusal(f"the cpu device cannot run {construct}: that needs the cuda device", line)
