"""What each thread is in the middle of: recording a tape, not tracking gradients, a layer."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpu_notebook.tape.recording import Recording


class _State(threading.local):
    recording: Recording | None = None
    tracks_gradients = True
    phase = "forward"  # Or "backward" or "update".
    scope: tuple[str, ...] = ()  # The layers that are being called, outermost first.


state = _State()


@contextmanager
def changed(**values: object) -> Iterator[None]:
    previous = {name: getattr(state, name) for name in values}
    state.__dict__.update(values)
    try:
        yield
    finally:
        state.__dict__.update(previous)


@contextmanager
def no_grad() -> Iterator[None]:
    """Do not track gradients in this `with` block, or in a function that it decorates."""
    with changed(tracks_gradients=False):
        yield
