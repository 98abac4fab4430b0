"""A ufunc's result in C order, as CuPy gives it, from large operands that may be transposed.

NumPy would read those across their rows, which is up to 40 times as slow as along them. A tile
stays in the cache between being computed in their order and being stored in C's.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SIDE = 248  # Not a power of two, at which a tile's rows would compete for the cache's sets.


def in_c_order(function: Callable[..., Any], *values: Any) -> Any:
    axis = next(filter(None, map(_crossed_axis, values)), None)
    if axis is None:
        return function(*values, order="C")
    shape = np.broadcast_shapes(*map(np.shape, values))
    whole = [np.broadcast_to(x, shape) if isinstance(x, np.ndarray) else x for x in values]
    parts: list[Any] = [range(length) for length in shape]
    for each in axis, -1:
        parts[each] = [slice(start, start + _SIDE) for start in range(0, shape[each], _SIDE)]
    result: NDArray[Any] | None = None
    for index in itertools.product(*parts):
        tile = function(*[x[index] if isinstance(x, np.ndarray) else x for x in whole])
        result = np.empty(shape, tile.dtype) if result is None else result
        result[index] = tile
    return function(*values, order="C") if result is None else result


def _crossed_axis(value: Any) -> int | None:
    """From the end: the one along which its elements are adjacent, if tiles would pay."""
    if isinstance(value, np.ndarray) and not value.flags.c_contiguous and value.strides[-1]:
        for axis in range(-value.ndim, -1):
            is_long = min(value.shape[axis], value.shape[-1]) >= _SIDE // 2
            if is_long and abs(value.strides[axis]) == value.itemsize:
                return axis
    return None
