"""CuPy's refusals, and tracebacks that end at the user's line."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.allocator import POOL_STEP, Usage
from gpu_notebook.support import emulated
from gpu_notebook.support.integers import round_up
from gpu_notebook.support.tracebacks import drop_frames, user_error

_P = ParamSpec("_P")
_R = TypeVar("_R")
_LIBRARIES = ("gpu_notebook", "numpy", "scipy", "cupy", "cupyx")
_MISTAKES = (
    *(ValueError, TypeError, IndexError, ArithmeticError, MemoryError, BufferError, OSError),
    *(RuntimeError, Warning, np.linalg.LinAlgError),  # NotImplementedError is a RuntimeError.
)


class PerformanceWarning(RuntimeWarning):
    """Something works, but slowly."""


class OutOfMemoryError(MemoryError):
    """The device's memory, or the limit of its pool, does not allow an allocation."""

    __module__ = "cupy.cuda.memory"

    def __init__(self, size: int, total: int, limit: int = 0) -> None:
        self._sizes = size, total, limit
        text = f"Out of memory allocating {size:,} bytes (allocated so far: {total:,} bytes"
        super().__init__(f"{text}, limit set to: {limit:,} bytes)." if limit else f"{text}).")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._sizes


def tidy(error: Exception) -> None:
    """For `except Exception as error: tidy(error); raise`, around NumPy's work for the user."""
    is_numpys = isinstance(error, MemoryError) and not isinstance(error, OutOfMemoryError)
    if is_numpys and (usage := memory.usage(memory.here.device)).refused:
        ours = user_error(_out_of_memory(usage))
        if type(error) is MemoryError:
            raise ours from None
        # Only a bare `raise` leaves no frame of ours, so NumPy's error has to become CuPy's.
        error.__class__, error.args, error.__dict__ = OutOfMemoryError, ours.args, vars(ours)
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    modules = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames}
    if isinstance(error, _MISTAKES) and modules.issubset(_LIBRARIES):  # So not in a callback.
        user_error(error)
    drop_frames(error)


def _out_of_memory(usage: Usage) -> OutOfMemoryError:
    size, usage.refused, gpu = usage.refused, 0, emulated.gpu()
    if usage.used + round_up(size, POOL_STEP) <= usage.limit:
        error = OutOfMemoryError(size, usage.used)
        error.add_note("The emulated GPU has room for it, but this computer's memory does not.")
    elif usage.limit < gpu.memory_bytes:
        error = OutOfMemoryError(size, usage.used, usage.limit)
    else:
        error = OutOfMemoryError(size, usage.used)
        error.add_note(f"The emulated {gpu.name} has {gpu.memory_bytes:,} bytes.")
    return error


def guarded(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Decorate a function that users call, so that its errors are tidied."""

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            tidy(error)
            raise

    return call


def lacking(what: str) -> NotImplementedError:
    """For what CuPy has and the stand-in does not."""
    return user_error(NotImplementedError(f"{what} is not available in the emulated CuPy"))


def not_an_array(value: object, where: str) -> TypeError:
    """`where` is such as "cupy.add" or "`a` of cupy.sum"."""
    text = f"Unsupported type {type(value)} for {where}"
    if isinstance(value, np.ndarray):
        return TypeError(f"{text}: this array is on the host. Move it with `cupy.asarray`.")
    if isinstance(value, list | tuple | range | int | float | complex | np.generic):
        return TypeError(f"{text}: make a cupy.ndarray of it with `cupy.asarray`.")
    return TypeError(text)
