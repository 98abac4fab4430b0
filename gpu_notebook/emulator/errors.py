"""How any stage says that it cannot compile something."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gpu_notebook.toolchain.diagnostics import Diagnostic, compile_error
from gpu_notebook.toolchain.source import Source


class CannotCompile(Exception):
    """Becomes a CompileError, which quotes the line."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def unsupported(construct: str, line: int | None = None) -> CannotCompile:
    return CannotCompile(f"the cpu device cannot run {construct}: that needs the cuda device", line)


@contextmanager
def explained(source: Source) -> Iterator[None]:
    """Turns a CannotCompile into the CompileError that users see."""
    try:
        yield
    except CannotCompile as refusal:
        raise compile_error([Diagnostic(str(refusal), refusal.line)], source) from None
