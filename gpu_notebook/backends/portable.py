"""Its importers are moving to `grids.py`."""

from gpu_notebook.backends.grids import MAX_BUFFERS, Bound, PortableDevice, PortableProgram

__all__ = ["MAX_BUFFERS", "Bound", "PortableDevice", "PortableProgram"]
