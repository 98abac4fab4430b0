"""CuPy's extensions, computed on the CPU."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.pinned import (
    empty_like_pinned,
    empty_pinned,
    zeros_like_pinned,
    zeros_pinned,
)

from . import profiler
