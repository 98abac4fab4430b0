"""CUDA's driver library, as far as Numba's host side calls it. What is above it is Numba's own."""
