"""`cupy.memoize`, which also keeps compiled modules."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from gpu_notebook.standins.runtime import devices

_memos: list[dict[Any, Any]] = []


def memoize(for_each_device: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a function, so that it is called once for the same arguments."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        memo: dict[Any, Any] = {}
        _memos.append(memo)

        @functools.wraps(function)
        def remembered(*args: Any, **kwargs: Any) -> Any:
            key = devices.current() if for_each_device else None, args, frozenset(kwargs.items())
            try:
                return memo[key]
            except KeyError:
                pass
            return memo.setdefault(key, function(*args, **kwargs))

        return remembered

    return decorate


def clear_memo() -> None:
    """Forget the results of all functions that `memoize` has decorated."""
    for memo in _memos:
        memo.clear()


memoize.__module__ = clear_memo.__module__ = "cupy"
