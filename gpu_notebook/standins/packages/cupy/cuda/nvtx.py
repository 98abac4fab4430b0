"""Marks for NVIDIA's profilers."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.about import Mark, MarkC, RangeEnd, RangePop, RangeStart

available = True
RangePush, RangePushC = Mark, MarkC
