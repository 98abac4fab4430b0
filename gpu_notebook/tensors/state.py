"""What each thread is in the middle of: recording a tape, not tracking gradients, a layer."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from gpu_notebook.graph.layout import Layout
from gpu_notebook.support.interrupts import RestoringExit
from gpu_notebook.tensors.recording import Labels, Recording
from gpu_notebook.tensors.storage import Elements, Storage

_P = ParamSpec("_P")
_R = TypeVar("_R")


class _State(Labels):
    def __init__(self) -> None:
        super().__init__()
        self.recording: Recording | None = None
        self.tracks_gradients = True
        # Those of the custom operations that are being called, with copies of what was written.
        self.inputs: dict[Storage, dict[Layout | None, tuple[Elements, Storage]]] = {}


state = _State()


def restores_state(method: Callable[..., None]) -> RestoringExit:
    """Decorates the `__exit__` of whatever changes `state`, so that no interrupt leaves it so."""
    return RestoringExit(lambda: state.__dict__, method)


class changed:
    """Some of `state` changed for a `with` block, or for each call of a decorated function."""

    def __init__(self, **values: object) -> None:
        self._values = values

    def __enter__(self) -> None:
        current = state.__dict__
        self._previous = {name: current[name] for name in self._values}
        current.update(self._values)

    @restores_state
    def __exit__(self, *exception: object) -> None:
        state.__dict__.update(self._previous)

    def __call__(self, function: Callable[_P, _R]) -> Callable[_P, _R]:
        @functools.wraps(function)
        def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            with changed(**self._values):
                return function(*args, **kwargs)

        return call


def no_grad() -> changed:
    """Do not track gradients in this `with` block, or in a function that it decorates."""
    return changed(tracks_gradients=False)
