"""Pinned memory and its pool."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.pinned import (
    PinnedMemory,
    PinnedMemoryPointer,
    PinnedMemoryPool,
    alloc_pinned_memory,
    set_pinned_memory_allocator,
)
