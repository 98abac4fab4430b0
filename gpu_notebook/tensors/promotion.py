"""Which dtype mixed operands have in common. All of it follows from the table of dtypes."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.graph.primitives import BOOL, DTYPES, FLOAT32, INT64
from gpu_notebook.tensors.storage import TensorBase

COMPUTABLE = frozenset(DTYPES)
# Those that have gradients, each with its largest value.
FLOATS = {dtype: float(np.finfo(dtype).max) for dtype in DTYPES if dtype.kind == "f"}
NUMBERS = {bool: BOOL, int: INT64, float: FLOAT32}  # The dtypes of Python's.

_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2}


def computable(name: str, dtype: DTypeLike) -> np.dtype[Any]:
    try:
        found = np.dtype(dtype)
    except (TypeError, ValueError):
        raise TypeError(f"{name}: {dtype!r} is not a NumPy dtype") from None
    if found not in COMPUTABLE:
        raise TypeError(
            f"{name}: operations take {', '.join(map(str, DTYPES))}, not {found}. "
            "Convert with `gn.tensor(x, dtype)`."
        )
    return found


def common_dtype(values: Sequence[Any]) -> np.dtype[Any]:
    """As in PyTorch: a number, or a tensor with no axes, counts only if it is of a higher kind."""
    tiers: list[np.dtype[Any] | None] = [None, None, None]  # With axes, without, and numbers.
    for value in values:
        if isinstance(value, TensorBase):
            tier, dtype = 0 if value._storage.shape else 1, value._storage.dtype
        else:
            tier, dtype = 2, NUMBERS[type(value)]
        found = tiers[tier]
        tiers[tier] = dtype if found is None else _promote(found, dtype)
    return max((dtype for dtype in tiers if dtype is not None), key=_category)


def _category(dtype: np.dtype[Any]) -> int:
    return _CATEGORIES[dtype.kind]


@functools.cache
def _promote(a: np.dtype[Any], b: np.dtype[Any]) -> np.dtype[Any]:
    """That of the higher kind, or else the first in the table that holds all values of both."""
    if _category(a) != _category(b):
        return max(a, b, key=_category)
    return next(dtype for dtype in DTYPES if np.can_cast(a, dtype) and np.can_cast(b, dtype))
