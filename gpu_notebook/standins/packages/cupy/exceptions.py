"""The exceptions and warnings that CuPy shares with NumPy."""

# ruff: noqa: F401

from numpy.exceptions import (
    AxisError,
    ComplexWarning,
    ModuleDeprecationWarning,
    RankWarning,
    TooHardError,
    VisibleDeprecationWarning,
)
