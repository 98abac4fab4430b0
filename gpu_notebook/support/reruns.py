"""A cell that runs again loses its output, and with it each warning that is given only once."""

from __future__ import annotations

from collections.abc import Callable

_running: str | None = None  # The id of the cell. Only a notebook's front end sends one.
_waiting: dict[str, list[Callable[[], object]]] = {}


def before_rerun(action: Callable[[], object]) -> None:
    """Call it when the cell that is running next starts."""
    if _running is not None:
        _waiting.setdefault(_running, []).append(action)


def start_cell(cell_id: str | None) -> None:
    global _running
    _running = cell_id
    for action in _waiting.pop(cell_id or "", ()):
        action()
