"""Matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import extends, ndarray
from gpu_notebook.standins.for_cupy.wrapping import lift, method


@lift(arrays="x1 x2")
def matmul(x1: Any, x2: Any, /, out: Any = None, **options: Any) -> Any:
    """The matrix product, as `@` gives it."""
    if not (x1.ndim and x2.ndim):
        raise ValueError("Scalar operands are not allowed, use '*' instead")
    if out is None and not options and x1.dtype == x2.dtype and dtypes.is_half(x1.dtype):
        # NumPy has no quick loop for halves, and cuBLAS too adds them up in single precision.
        return np.matmul(x1.astype(np.float32), x2.astype(np.float32)).astype(x1.dtype)
    return np.matmul(x1, x2, out, **options)


@extends(ndarray)
class _Products:
    @method(arrays="b")
    def dot(self: Any, b: Any, out: Any = None) -> Any:
        """The dot product with another array."""
        if out is None:
            return np.dot(self, b)
        if out.dtype != np.result_type(self, b):
            raise ValueError("Not supported dtype combination.")
        if not out.flags.c_contiguous:
            raise ValueError("Output array must be C-contiguous")
        np.dot(self, b, out)
        return out
