"""The single numbers that users give to views."""

from __future__ import annotations

from typing import Any

from gpu_notebook.errors import Error


def as_float(value: Any) -> float | None:
    """Of a number, or of any library's array with one element. None for anything else."""
    if isinstance(value, str | bytes):
        return None
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except Error:  # It says why a tensor has no value yet.
        raise
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None
