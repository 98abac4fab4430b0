"""The parts of SciPy that CuPy has. Each is imported at first use, and needs the real SciPy."""

from gpu_notebook.standins.for_cupy.scipy_modules import get_array_module  # noqa: F401
from gpu_notebook.standins.for_cupy.scipy_modules import submodule as __getattr__  # noqa: F401
