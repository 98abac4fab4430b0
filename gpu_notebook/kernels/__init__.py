"""Modules, kernels and their argument checks."""
