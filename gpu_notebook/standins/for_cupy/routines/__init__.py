"""CuPy's top-level functions that are not ufuncs. Each file adds its own to `PUBLIC`."""

from gpu_notebook.standins.for_cupy.routines import (  # noqa: F401
    creation,
    files,
    indexing,
    inspection,
    manipulation,
    maths,
    methods,
    searching,
    skipping_nan,
    statistics,
)
from gpu_notebook.standins.for_cupy.routines.declaring import PUBLIC

__all__ = ["PUBLIC"]
