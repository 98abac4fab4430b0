"""The shape and dtype of each primitive's result."""

from gpu_notebook.graph.primitives import infer as infer
