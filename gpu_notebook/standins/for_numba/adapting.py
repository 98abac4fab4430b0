"""What is changed in the real module once it has loaded."""

from __future__ import annotations

from types import ModuleType


def adapt(module: ModuleType) -> None:
    """`imports.py` calls this."""
    from numba.core import config

    if config.ENABLE_CUDASIM:
        return
    from gpu_notebook.standins.for_numba import private
    from gpu_notebook.standins.for_numba.driver import calls, contexts, memory  # noqa: F401

    private.replace_driver(calls.FUNCTIONS, contexts.VERSION)
