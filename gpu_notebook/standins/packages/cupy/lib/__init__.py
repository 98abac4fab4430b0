"""Less common routines."""

from . import stride_tricks  # noqa: F401
