"""Graphs of primitive operations, and the compiler that makes kernels of them."""
