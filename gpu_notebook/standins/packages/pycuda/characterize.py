"""What the device can do."""

# ruff: noqa: F401

from gpu_notebook.standins.for_pycuda.tools import has_double_support, platform_bits, sizeof
from gpu_notebook.standins.for_pycuda.tools import has_double_support as has_stack
