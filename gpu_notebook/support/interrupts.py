"""Cleaning up in ways that an interrupt can neither skip nor get lost in.

Python raises KeyboardInterrupt when a function starts, when a loop goes round, and after a call of
a built-in function. So a `__del__` or an `__exit__` that is written in Python may be cut off before
its first line, and in a `__del__` or a weak reference's callback the exception is then ignored.
Built-in functions are not cut off, which is what everything here rests on.

So a `@contextmanager` is not safe if it holds a lock or changes some state: its `finally` may run
only when the traceback is freed, cells later. For locks, see `locks.py`.
"""

from __future__ import annotations

import _thread
import functools
import operator
import sys
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class Finalizer:
    """Calls a built-in function when it is freed. Keep it in an attribute of its owner.

    `Finalizer(os.close, descriptor)` and `Finalizer(queue.append, item)` run no Python code then.
    """

    _action: Callable[[], object] = type(None)
    __del__: Any = property(operator.attrgetter("_action"))

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._action = functools.partial(function, *arguments)


class RestoringExit:
    """An `__exit__` method. If it or `__enter__` is cut off, a dict is put back as it was.

    A `with` statement looks `__exit__` up before it enters, and drops it however it ends. So what
    it gets here is a finaliser, which has nothing left to do if the method has returned.
    """

    def __init__(self, namespace: Callable[[], dict[str, Any]], method: Callable[..., Any]) -> None:
        self._namespace, self._method = namespace, method

    def __get__(self, manager: object, owner: type | None = None) -> Callable[..., Any]:
        if manager is None:
            return self._method
        namespace = self._namespace()
        saved = namespace.copy()
        # Never in a variable, where a traceback would keep it alive.
        return _BoundExit(
            functools.partial(self._leave, manager, saved),
            functools.partial(namespace.update, saved),
        )

    def _leave(self, manager: object, saved: dict[str, Any], *exception: object) -> Any:
        result = self._method(manager, *exception)
        saved.clear()
        return result


class Cleanup(Generic[_T]):
    """`with Cleanup(function, value) as value:` is a `finally` that an interrupt cannot cut short.

    It calls the function at the block's end, and again if that was interrupted.
    """

    def __init__(self, function: Callable[[], object], value: _T) -> None:
        self._function, self._value = function, value

    def __enter__(self) -> _T:
        return self._value

    @property
    def __exit__(self) -> Callable[..., None]:
        pending = [self._function]
        return _BoundExit(
            functools.partial(_call_once, pending),
            functools.partial(deque, map(operator.call, pending)),  # It calls what is left.
        )


def _call_once(pending: list[Callable[[], object]], *exception: object) -> None:
    try:
        pending[0]()
    except Exception:
        pending.clear()
        raise
    pending.clear()


class _BoundExit(Finalizer):
    __call__: Any = property(operator.attrgetter("_call"))

    def __init__(self, call: Callable[..., Any], action: Callable[[], object]) -> None:
        self._call, self._action = call, action


@functools.cache
def resend_ignored() -> None:
    """From now on, an interrupt that lands in another library's finaliser is sent again."""
    previous = sys.unraisablehook

    def hook(unraisable: Any) -> Any:
        is_main = threading.get_ident() == threading.main_thread().ident
        if is_main and unraisable.exc_type is KeyboardInterrupt:
            return Finalizer(_thread.interrupt_main)  # Any sooner, and it would land in this hook.
        return previous(unraisable)

    sys.unraisablehook = hook
