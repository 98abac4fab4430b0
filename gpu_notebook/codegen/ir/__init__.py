"""The loop IR. A Kernel describes work, and a Routine is the imperative code that does it.

All of its names are used as `ir.Name`.
"""

from gpu_notebook.codegen.ir.builder import *  # noqa: F403
from gpu_notebook.codegen.ir.kernel import *  # noqa: F403
from gpu_notebook.codegen.ir.routine import *  # noqa: F403
from gpu_notebook.codegen.ir.text import *  # noqa: F403
from gpu_notebook.codegen.ir.values import *  # noqa: F403
