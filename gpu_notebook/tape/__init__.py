"""Tensors, their operations and gradients, and the tapes that record them."""

# First, because it and the operations import each other.
import gpu_notebook.tape.tensor  # noqa: F401
