"""What a kernel takes, as its compiler sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class ValueType:
    """The type of a scalar or struct parameter, or of what a pointer points at.

    `size` and `alignment` are in bytes; `size` is 0 for `void`. `dtype` is None for anything that
    is not a number NumPy has.
    """

    size: int
    alignment: int
    dtype: np.dtype[Any] | None


@dataclass(frozen=True)
class Parameter:
    name: str
    declared: str  # The type as the user wrote it: `const float*`.
    type: ValueType
    is_pointer: bool = False
    is_const: bool = False  # A pointer to const.


@dataclass(frozen=True)
class Signature:
    name: str  # The kernel as the user knows it: `sum<float, 256>`.
    parameters: tuple[Parameter, ...]
