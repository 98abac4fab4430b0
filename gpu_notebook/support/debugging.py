"""The debug switch, for people who work on this package or want to see how it compiles."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from gpu_notebook.errors import Error

_is_on = False


def is_on() -> bool:
    return _is_on


def dump(stage: str, text: Callable[[], str]) -> None:
    """Print what a compiler's stage gave. `text` is called only while the switch is on."""
    if _is_on:
        print(f"==== {stage} ====\n{text().rstrip()}\n")


def _switch(on: bool) -> None:
    global _is_on
    _is_on = Error._shows_frames = on


class _Switch(AbstractContextManager[object]):
    """A setting that is already in force, and that a `with` block undoes at its end."""

    def __init__(self, on: bool) -> None:
        self._previous = _is_on
        _switch(on)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if _is_on and isinstance(error, Error):
            error._shows_frames = True  # IPython shows it only after the block.
        _switch(self._previous)

    def __repr__(self) -> str:
        return f"<debugging is {'on' if _is_on else 'off'}>"


def debug(on: bool = True) -> AbstractContextManager[object]:
    """Show how this package works inside, in all threads, from now on or for one `with` block.

    Errors keep all their frames, and each compiler prints its code after each stage.
    """
    return _Switch(bool(on))
