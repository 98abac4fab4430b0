"""Starting and stopping NVIDIA's profilers."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.about import RangePop as start
from gpu_notebook.standins.for_cupy.cuda.about import RangePop as stop
