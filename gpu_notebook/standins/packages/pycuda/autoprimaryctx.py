"""As `autoinit`, with the device's primary context, which other libraries share."""

from . import driver as cuda
from .tools import make_default_context

cuda.init()
context = make_default_context(cuda.Device.retain_primary_context)
context.push()
device = context.get_device()
