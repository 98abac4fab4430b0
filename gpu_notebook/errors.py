"""The exceptions and warnings that users see."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


class Error(Exception):
    """Base class of this package's own exceptions."""

    _shows_frames = False  # `gn.debug` sets it.

    @property
    def _render_traceback_(self) -> Callable[[], list[str]]:
        """IPython shows what this gives in place of a traceback, whose frames would all be ours."""
        if self._shows_frames:
            raise AttributeError("_render_traceback_")
        public = next(c for c in type(self).__mro__ if not c.__module__.startswith("gpu_notebook."))
        return lambda: f"\x1b[31m{public.__name__}\x1b[39m: {self}".split("\n")


class CompileError(Error):
    """The source did not compile. `line` counts from 1, or is None when no line is at fault."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class KernelError(Error):
    """A kernel went wrong as it ran.

    `kind` is "out-of-bounds", "race", "uninitialized", "barrier-divergence", "misaligned",
    "assert", "deadlock" or "crash". `line` counts from 1, or is None when the device cannot tell.
    """

    _report: Any = None  # The `backends.faults.FaultReport` that it was made from.
    _status: int | None = None  # The exit status of a whole program that has handled the error.

    def __init__(self, message: str, kind: str = "crash", line: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.line = line


class DeviceError(Error):
    """A device is missing, broken or cannot do what was asked of it."""


class CompileWarning(UserWarning):
    """The compiler accepted the source but has doubts about it."""


class KernelWarning(UserWarning):
    """A fault that was found unasked, such as a race, or a doubt about a launch or a CUDA call."""


class TapeError(Error, RuntimeError):
    """A tape or a gradient was used in a way that cannot work, such as a read while recording."""

    _shows_frames = True  # The user's line explains it.


class FileError(Error, ValueError):
    """A file of a tape or of weights is damaged, of another kind, too new or not trusted."""


# Tracebacks and pickles name them as users do.
for _public in [*Error.__subclasses__(), Error, CompileWarning, KernelWarning]:
    _public.__module__ = "gpu_notebook"
