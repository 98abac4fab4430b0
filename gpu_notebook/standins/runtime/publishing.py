"""Giving our classes and functions a library's name and its exceptions."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn, TypeVar

from gpu_notebook.standins.imports import absence
from gpu_notebook.standins.runtime.errors import CudaError
from gpu_notebook.support.tracebacks import drop_frames, user_error

_T = TypeVar("_T")


def publisher(module: str, translate: Callable[[CudaError], Exception]) -> Callable[[_T], _T]:
    """A decorator for what `module` lists. Mistakes in a call then show none of our frames."""

    def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                try:
                    return function(*args, **kwargs)
                except CudaError as error:
                    raise user_error(translate(error)) from None
            except (Exception, KeyboardInterrupt) as error:
                drop_frames(user_error(error) if _is_bad_argument(error) else error)
                raise

        return call

    def publish(target: Any) -> Any:
        target.__module__ = module
        if not isinstance(target, type):
            return guarded(target)
        for name, value in list(vars(target).items()):
            is_listed = not name.startswith("_") or name.endswith("__")
            if is_listed and isinstance(value, FunctionType) and name != "__del__":
                setattr(target, name, guarded(value))
            elif is_listed and isinstance(value, staticmethod):
                setattr(target, name, staticmethod(guarded(value.__func__)))
            elif is_listed and isinstance(value, property) and value.fget:
                setattr(target, name, value.getter(guarded(value.fget)))
        return target

    return publish


def _is_bad_argument(error: BaseException) -> bool:
    """NumPy checks many for us. An error in a function of the user's keeps its frames."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    packages = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames}
    is_ours = packages <= {"gpu_notebook", "numpy"}
    return is_ours and isinstance(error, ValueError | TypeError | OverflowError)


class _Absent:
    """Importing it does no harm, and any use says what is missing."""

    def __init__(self, problem: str) -> None:
        self._problem = problem

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise user_error(NotImplementedError(self._problem))

    __mro_entries__ = __call__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self()


def refusing(module: str, library: str, names: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, for the `names` that the real one has, between spaces."""

    def __getattr__(name: str) -> Any:
        if name in names.split():
            return _Absent(f"{module}.{name} is not available in the emulated {library}")
        problem = absence(f"{module}.{name}")
        raise AttributeError(problem or f"module {module!r} has no attribute {name!r}")

    return __getattr__
