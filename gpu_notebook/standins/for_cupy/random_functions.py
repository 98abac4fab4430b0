"""The functions of `cupy.random`. Most are the methods of the current device's `RandomState`."""

from __future__ import annotations

import functools
import os
import types
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.errors import tidy
from gpu_notebook.standins.for_cupy.random_state import RandomState
from gpu_notebook.standins.for_cupy.signatures import Function, absent
from gpu_notebook.standins.for_cupy.wrapping import lift
from gpu_notebook.standins.runtime.memory import here
from gpu_notebook.support.tracebacks import public

_MODULE = "cupy.random"
_states: dict[int, RandomState] = {}  # By device.


def get_random_state() -> RandomState:
    """The one that the module's functions use on the current device. `CUPY_SEED` seeds it."""
    if here.device not in _states:
        first = os.environ.get("CUPY_SEED")
        _states.setdefault(here.device, RandomState(None if first is None else int(first)))
    return _states[here.device]


@public
def set_random_state(rs: RandomState) -> None:
    """Have the module's functions use this one on the current device."""
    if not isinstance(rs, RandomState):
        raise TypeError(f"Random state must be an instance of RandomState. Actual: {type(rs)}")
    _states[here.device] = rs


def reset_states() -> None:
    """Forget each device's state."""
    _states.clear()


def _of_current_state(name: str) -> Function:
    method = getattr(RandomState, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return method(_states.get(here.device) or get_random_state(), *args, **kwargs)
        except Exception as error:
            tidy(error)
            raise

    functools.update_wrapper(call, types.MethodType(method, RandomState))  # So, with no `self`.
    call.__qualname__ = name
    return call


@public
def random_integers(low: Any, high: Any = None, size: Any = None) -> Any:
    """Integers in [low, high], or in [1, low]."""
    low, high = (1, low) if high is None else (low, high)
    return get_random_state().randint(low, high + 1, size)


_exponential = _of_current_state("exponential")


@public
def exponential(scale: Any, size: Any = None, dtype: Any = float) -> Any:
    """Exponential numbers. CuPy's function, unlike its method, has no default `scale`."""
    return _exponential(scale, size, dtype)


@lift(host="pvals", module=_MODULE)
def multinomial(n: int, pvals: Any, size: Any = None) -> Any:
    """How often each outcome comes in `n` trials."""
    pvals = np.asarray(pvals, float)
    if not np.allclose(pvals.sum(), 1):
        raise ValueError("probabilities do not sum to 1")
    return get_random_state()._source.multinomial(n, pvals / pvals.sum(), size)


def bytes(length: int) -> Any:
    """Random bytes on the host, which CuPy too takes from NumPy's global state."""
    return np.random.bytes(length)


FUNCTIONS: dict[str, Function] = {
    name: _of_current_state(name)
    for name in vars(RandomState)
    if not name.startswith("_") and name != "tomaxint"
}
FUNCTIONS |= dict.fromkeys(["random", "ranf", "sample"], FUNCTIONS["random_sample"])
for _function in get_random_state, set_random_state, reset_states, random_integers, bytes:
    FUNCTIONS[_function.__name__] = _function
FUNCTIONS |= {"exponential": exponential, "multinomial": multinomial}
FUNCTIONS["__getattr__"] = absent("module 'cupy.random'", "NumPy", lambda: np.random)
for _function in FUNCTIONS.values():
    _function.__module__ = _MODULE
