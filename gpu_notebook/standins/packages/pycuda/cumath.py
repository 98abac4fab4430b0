"""Mathematical functions of arrays."""

from gpu_notebook.standins.for_pycuda.routines import OF_CUMATH as _ROUTINES

globals().update(_ROUTINES)
