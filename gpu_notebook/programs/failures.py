"""What follows a kernel's fault: the program gets CUDA's sticky error, and the user the report.

A program that takes no notice of the error is stopped, since all that it would print is wrong. One
that does runs to its end, and if its status is then 0, the report is only a warning.
"""

from __future__ import annotations

import time

from gpu_notebook.errors import KernelError, KernelWarning
from gpu_notebook.programs.link import Attention, Code, Request
from gpu_notebook.support.tracebacks import warn_user

# The checker's other findings have no code, since no GPU gives one.
CODES = {
    "out-of-bounds": Code.cudaErrorIllegalAddress,
    "misaligned": Code.cudaErrorMisalignedAddress,
    "assert": Code.cudaErrorAssert,
    "crash": Code.cudaErrorLaunchFailure,
}
_GRACE_SECONDS = 2  # For a program to reach a call that waits, or to stop when it is told to.
_NOTICE_SECONDS = 10  # The same, for one that has a test of an error ahead of it.
_MAX_REFUSALS = 10_000  # A program that makes more calls than this is waiting for one to succeed.


class Failures:
    def __init__(self) -> None:
        self.error: KernelError | None = None  # Of the device, until it is reset.
        self.is_sticky = False  # A call has returned its code, so all later ones do.
        self.is_noticed = False
        self.is_fatal = False  # The program must stop.
        self.is_closed = False  # The run is over, and launches fail because they are ended.
        self.attention: int = Attention.LATER  # At the program's latest call.
        self._survived: list[KernelError] = []
        self._refusals = 0
        self._since = 0.0

    def add(self, error: KernelError) -> None:
        """Only the first counts: the others are of launches that it has ended."""
        if self.error is None and not self.is_closed:
            self.error, self._since = error, time.monotonic()

    def refuse(self, request: Request) -> Code | None:
        """The code for a call that has met the error, or None if the program must stop."""
        assert self.error is not None
        code, self.is_sticky = CODES.get(self.error.kind), True
        self.is_noticed |= request.attention == Attention.NOW
        self._refusals += 1
        is_ignored = request.attention == Attention.NEVER and not self.is_noticed
        if code is None or is_ignored or self._refusals > _MAX_REFUSALS:
            self.make_fatal()
        return None if self.is_fatal else code

    def make_fatal(self) -> None:
        if not self.is_fatal:
            self.is_fatal, self._since = True, time.monotonic()

    def reset(self) -> None:
        """For cudaDeviceReset, which does not hide an error that the program has not seen."""
        if self.error and self.is_noticed and not self.is_fatal:
            self._survived.append(self.error)
            self.error, self.is_sticky, self.is_noticed, self._refusals = None, False, False, 0
        elif self.error:
            self.make_fatal()

    def is_overdue(self) -> bool:
        if self.error is None or (self.is_noticed and not self.is_fatal):
            return False
        may_notice = self.attention != Attention.NEVER and self.error.kind in CODES
        seconds = _NOTICE_SECONDS if may_notice and not self.is_fatal else _GRACE_SECONDS
        return time.monotonic() - self._since > seconds

    def conclude(self, status: int) -> None:
        """For a program that has ended with a status, or has been stopped."""
        self.reset()
        report_noticed(self._survived, 0 if self.error else status)
        if self.error:
            raise self.error

    def warn_of_all(self) -> None:
        """For a run that is interrupted."""
        report_noticed([*self._survived, self.error] if self.error else self._survived, 0)


def report_noticed(errors: list[KernelError], status: int) -> None:
    """Warn of errors that a program has handled. If it then failed, the last is raised instead."""
    for text in dict.fromkeys(map(str, errors[:-1] if status else errors)):
        warn_user(text, KernelWarning)
    if errors and status:
        errors[-1]._status = status
        raise errors[-1]
