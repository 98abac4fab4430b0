"""Tracebacks that end in the user's code when the mistake is the user's."""

from __future__ import annotations

import functools
import inspect
import opcode
import sys
from collections.abc import Callable
from types import FrameType
from typing import ParamSpec, TypeVar

from gpu_notebook.support import debugging

_P = ParamSpec("_P")
_R = TypeVar("_R")

_RAISE = opcode.opmap["RAISE_VARARGS"]
_MARK = "_gpu_notebook_refusal"


def drop_frames(error: BaseException) -> None:
    """Forget our frames if a `raise` of ours made `error`. Follow it with a bare `raise`.

    Any other exception is a bug, ours or a library's, and keeps its frames.
    """
    last = error.__traceback__
    if last is None or debugging.is_on():
        return
    while last.tb_next is not None:
        last = last.tb_next
    ours = last.tb_frame.f_globals.get("__name__", "").startswith("gpu_notebook.")
    code = last.tb_frame.f_code
    raised = code.co_code[last.tb_lasti] == _RAISE
    # Python itself refuses arguments that do not fit, in the wrapper that passes them on.
    is_wrapper = code.co_name == "call" and code.co_flags & inspect.CO_VARKEYWORDS
    misfit = is_wrapper and isinstance(error, TypeError)
    if (
        (ours and (raised or misfit))
        or hasattr(error, _MARK)
        or isinstance(error, KeyboardInterrupt)
    ):
        setattr(error, _MARK, True)
        error.__traceback__ = None
        if isinstance(error.__context__, KeyboardInterrupt) and type(error) is KeyboardInterrupt:
            error.__suppress_context__ = True  # One that was held back is sent a second time.


def public(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Decorate a function that users call, so that its refusals show none of our frames."""

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except (Exception, KeyboardInterrupt) as error:
            drop_frames(error)
            raise

    return call


def level_of_user() -> int:
    """The `stacklevel` at which the caller's warning points at the user's code."""
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("gpu_notebook."):
        frame, level = frame.f_back, level + 1
    return level
