"""Power series, with the lowest power's coefficient first."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.series import (
    polycompanion,
    polyval,
    polyvalfromroots,
    polyvander,
)
