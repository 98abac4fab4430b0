"""A warning of a fault in Numba's CUDA ufuncs, which give wrong values silently on a GPU.

To broadcast an argument with fewer axes than the result, Numba adds axes on the left, but chooses
the ones to repeat by counting from the left too. NumPy and Numba's other targets do not do that.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_notebook.errors import KernelWarning

Shape = tuple[int, ...]


def check(arguments: Sequence[object], level: int) -> None:
    """The user's call is `level` frames above the caller."""
    shapes = [_shape(argument) for argument in arguments]
    if len(set(map(len, shapes)) - {0}) < 2:
        return
    result = np.broadcast_shapes(*shapes)
    for number, shape in enumerate(shapes, 1):
        if is_misread(shape, result):
            padded = (1,) * (len(result) - len(shape)) + shape
            warnings.warn(
                f"Numba's CUDA ufuncs broadcast argument {number} wrongly from {shape} to "
                f"{result}, on a GPU too, and the values differ from NumPy's. Give it as many axes "
                f"as the result, with `.reshape{padded}`.",
                KernelWarning,
                stacklevel=level + 2,
            )


def is_misread(shape: Shape, result: Shape) -> bool:
    for axis, length in enumerate(shape, len(result) - len(shape)):
        is_repeated = axis >= len(shape) or shape[axis] != result[axis]
        if result[axis] > 1 and is_repeated != (length == 1):
            return True
    return False


def _shape(argument: Any) -> Shape:
    interface = getattr(argument, "__cuda_array_interface__", None)
    return tuple(interface["shape"]) if interface else np.shape(argument)
