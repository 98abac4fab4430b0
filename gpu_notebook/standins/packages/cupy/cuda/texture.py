"""Textures and surfaces."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.kernels.textures import (
    ChannelFormatDescriptor,
    CUDAarray,
    ResourceDescriptor,
    SurfaceObject,
    TextureDescriptor,
    TextureObject,
)
