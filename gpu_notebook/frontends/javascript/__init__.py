"""Kernels in the JavaScript of GPU.js."""
