"""The names that `ir` has too."""

from gpu_notebook.codegen.ir.routine import *  # noqa: F403
from gpu_notebook.codegen.ir.routine import Instruction

Statement = Instruction
