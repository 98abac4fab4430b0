"""Views with strides of one's own choice."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.routines.manipulation import as_strided, sliding_window_view
