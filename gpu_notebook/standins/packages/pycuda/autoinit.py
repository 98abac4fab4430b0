"""Importing it starts the driver, and makes a context for this thread."""

from . import driver as cuda
from .tools import make_default_context

cuda.init()
context = make_default_context()
device = context.get_device()
