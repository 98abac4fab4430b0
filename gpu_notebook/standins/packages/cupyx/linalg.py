"""Linear algebra that NumPy lacks."""

from gpu_notebook.standins.for_cupy.extras import cho_solve, invh  # noqa: F401
