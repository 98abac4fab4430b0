"""The part of NVIDIA's `cuda.core` that compiles and launches kernels."""
