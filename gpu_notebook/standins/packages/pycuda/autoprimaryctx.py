"""As `autoinit`, with the device's primary context, which other libraries share."""

from gpu_notebook.standins.for_pycuda import contexts as _contexts

from . import driver, tools  # noqa: F401  # Programs use these with no import of their own.

_contexts.init()
context = _contexts.make_default_context(_contexts.Device.retain_primary_context)
context.push()
device = context.get_device()
