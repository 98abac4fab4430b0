"""Assertions that compare arrays on the device or the host."""

# ruff: noqa: F403

from gpu_notebook.standins.for_cupy import testing as _testing
from gpu_notebook.standins.for_cupy.errors import lacking as _lacking
from gpu_notebook.standins.for_cupy.testing import *


def __getattr__(name: str) -> object:
    if name in _testing.LACKING.split() or name.startswith(_testing.LACKING_PREFIXES):
        raise _lacking(f"cupy.testing.{name}")
    raise AttributeError(f"module 'cupy.testing' has no attribute {name!r}")
