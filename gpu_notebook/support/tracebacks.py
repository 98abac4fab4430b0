"""Tracebacks that end in the user's code when the mistake is the user's.

Users' mistakes are told by type: an exception loses our frames only if a `raise` of ours made it
and it is one of `_USER_ERRORS`. So what "cannot happen" raises AssertionError or
NotImplementedError, and a KeyError from a lookup of ours is seen as the bug that it is. Under
`gn.debug()` nothing is hidden.
"""

from __future__ import annotations

import functools
import inspect
import opcode
import sys
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType
from typing import ParamSpec, TypeVar

from gpu_notebook.errors import Error
from gpu_notebook.support import debugging

_P = ParamSpec("_P")
_R = TypeVar("_R")
_E = TypeVar("_E", bound=BaseException)

_USER_ERRORS = (
    Error,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    BufferError,
    MemoryError,
    OSError,
)
_RAISE = opcode.opmap["RAISE_VARARGS"]
_MARK = "_gpu_notebook_user_error"

# A thread of ours has no frame of the user's, so it may hand its warnings to the one that has.
warnings_go_to: ContextVar[Callable[[str, type[Warning]], None] | None] = ContextVar(
    "warnings_go_to", default=None
)


def user_error(error: _E) -> _E:
    """Mark one of another type as the user's, such as the AssertionError of a failed `verify`."""
    setattr(error, _MARK, True)
    return error


def hides_frames(error: BaseException) -> bool:
    """Whether an exception that was caught is to be shown without our frames."""
    last = error.__traceback__
    if last is None or debugging.is_on():
        return False
    if hasattr(error, _MARK) or isinstance(error, KeyboardInterrupt):
        return True
    while last.tb_next is not None:
        last = last.tb_next
    if not (isinstance(error, _USER_ERRORS) and _is_ours(last.tb_frame)):
        return False
    code = last.tb_frame.f_code
    # Python itself refuses arguments that do not fit, in the wrapper that passes them on.
    is_wrapper = code.co_name == "call" and bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return code.co_code[last.tb_lasti] == _RAISE or (is_wrapper and isinstance(error, TypeError))


def drop_frames(error: BaseException) -> None:
    """Forget our frames if `error` is the user's. Follow it with a bare `raise`."""
    if hides_frames(error):
        user_error(error).__traceback__ = None
        if isinstance(error.__context__, KeyboardInterrupt) and type(error) is KeyboardInterrupt:
            error.__suppress_context__ = True  # One that was held back is sent a second time.
    elif debugging.is_on():
        link: BaseException | None = error
        while link is not None:  # What `raise ... from None` has replaced shows where it began.
            link.__suppress_context__, link = False, link.__context__


def public(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Decorate a function that users call, so that their mistakes show none of our frames."""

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
    while frame is not None and _is_ours(frame):
        frame, level = frame.f_back, level + 1
    return level


def warn_user(text: str, category: type[Warning]) -> None:
    """A warning that points at the user's code."""
    if forward := warnings_go_to.get():
        forward(text, category)
        return
    try:
        warnings.warn(text, category, stacklevel=level_of_user())
    except category as warning:  # A filter has made an error of it.
        user_error(warning)
        raise


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("gpu_notebook.")
