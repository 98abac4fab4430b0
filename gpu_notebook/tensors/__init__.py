"""Tensors, their operations and their gradients."""

# First, because it and the operations import each other.
import gpu_notebook.tensors.tensor  # noqa: F401
