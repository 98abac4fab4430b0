"""Putting functions of ours in place of PyTorch's, so that code which uses no GPU cannot tell."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, NoReturn, TypeVar

from gpu_notebook.errors import Error
from gpu_notebook.support import debugging
from gpu_notebook.support.tracebacks import drop_frames

_F = TypeVar("_F", bound=Callable[..., Any])


class Replacement(functools.partial):  # type: ignore[type-arg]
    """For a built-in function. It equals that, since libraries keep tables of them."""

    __wrapped__: Callable[..., Any]

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        is_method = instance is not None and hasattr(self.__wrapped__, "__get__")
        return MethodType(self, instance) if is_method else self

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> Any:
        return self.__wrapped__.__reduce__()


def replace(owner: Any, name: str, function: Callable[..., Any]) -> Replacement:
    """`function` is given the built-in function, and then the arguments."""
    original = getattr(owner, name)
    replacement = Replacement(function, original)
    functools.update_wrapper(replacement, original)
    setattr(owner, name, replacement)
    return replacement


def wrap(owner: Any, name: str, function: Callable[..., Any]) -> None:
    """The same for a function or a method that is written in Python."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(original, *args, **kwargs)
        except Exception as error:
            drop_our_frames(error)
            raise

    setattr(owner, name, wrapper)


def provide(module: Any, **members: Any) -> None:
    """Each takes its public name. A function is wrapped anew, as Dynamo wants one for each name."""
    for name, given in members.items():
        member = users(given) if isinstance(given, FunctionType) else given
        member.__module__, member.__name__, member.__qualname__ = module.__name__, name, name
        setattr(module, name, member)


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def constant(value: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: value


def refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"the emulated GPU has no {name}: it needs a real one")

    return refuse


def drop_our_frames(error: BaseException) -> None:
    """Those of PyTorch and of the user's hooks stay. Follow it with a bare `raise`."""
    if isinstance(error, Error | KeyboardInterrupt):
        drop_frames(error)
    link = error.__traceback__
    while link and link.tb_frame.f_globals.get("__package__") == __package__:
        link = link.tb_next
    if not debugging.is_on():
        error.__traceback__ = link


def users(function: _F) -> _F:
    """Decorate a function that users call."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            drop_our_frames(error)
            raise

    return call  # type: ignore[return-value]
