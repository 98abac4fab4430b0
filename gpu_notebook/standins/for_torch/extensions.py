"""What is changed in the real module once it has loaded."""

from __future__ import annotations

from types import ModuleType


def adapt(module: ModuleType) -> None:
    """`imports.py` calls this."""
