"""Timing."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.timing import (
    benchmark,
    load_ipython_extension,
    profile,
    time_range,
)
