"""A running count of the arrays that this process has moved between the host and a device."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from gpu_notebook.support.locks import new_lock

_lock = new_lock()
_totals: Counter[str] = Counter()


def note(direction: Literal["to_device", "to_host"], nbytes: int) -> None:
    if nbytes:  # Dask calls functions on empty arrays to learn their types.
        with _lock:
            _totals[direction] += 1
            _totals[f"bytes_{direction}"] += nbytes


def totals() -> dict[str, int]:
    with _lock:
        return dict(_totals)
