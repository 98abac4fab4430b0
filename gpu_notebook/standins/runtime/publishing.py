"""Giving our classes and functions a library's name and its exceptions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn, TypeVar

from gpu_notebook.standins.runtime.errors import CudaError
from gpu_notebook.support.tracebacks import drop_frames, user_error

_T = TypeVar("_T")


def publisher(module: str, translate: Callable[[CudaError], Exception]) -> Callable[[_T], _T]:
    """A decorator for what `module` lists. Mistakes in a call then show none of our frames."""

    def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except CudaError as error:
                failure = translate(error)
            except (Exception, KeyboardInterrupt) as error:
                drop_frames(error)
                raise
            raise user_error(failure)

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


def refusing(module: str, names: str, library: str) -> Callable[[str], NoReturn]:
    """A module's `__getattr__`. `names` are those that the real one has, between spaces."""

    def __getattr__(name: str) -> NoReturn:
        if name in names.split():
            raise AttributeError(f"{module}.{name} is not available in the emulated {library}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return __getattr__
