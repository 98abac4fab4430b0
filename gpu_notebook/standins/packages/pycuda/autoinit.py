"""Importing it starts the driver, and makes a context for this thread."""

from gpu_notebook.standins.for_pycuda import contexts as _contexts

from . import driver, tools  # noqa: F401  # Programs use these with no import of their own.

_contexts.init()
context = _contexts.make_default_context()
device = context.get_device()
