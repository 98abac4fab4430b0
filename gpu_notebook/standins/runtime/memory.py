"""The emulated GPU's memory: NumPy arrays that lie in the heap of the `cpu` device."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpu_notebook.backends.selection import resolve


def empty(shape: tuple[int, ...], dtype: DTypeLike, order: Literal["C", "F"] = "C") -> NDArray[Any]:
    dtype = np.dtype(dtype)
    buffer = resolve("cpu").allocate(math.prod(shape) * dtype.itemsize)
    return np.ndarray(shape, dtype, buffer.owner, order=order)


def view_of(value: Any) -> NDArray[Any] | None:
    """The memory of any library's array on the emulated GPU, or None for another value."""
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None:
        return None
    return np.asarray(SimpleNamespace(__array_interface__={**interface, "version": 3}, owner=value))
