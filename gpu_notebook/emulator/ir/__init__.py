"""The scalar IR: what one thread does, in SSA form, with pointers as integers."""

from gpu_notebook.emulator.ir.nodes import Region as Region
from gpu_notebook.emulator.ir.nodes import Space as Space
