"""Names for type annotations."""

# ruff: noqa: F401

from typing import Any as _Any
from typing import TypeVar as _TypeVar

import numpy as _np
from numpy.typing import ArrayLike, DTypeLike

from gpu_notebook.standins.for_cupy.array import ndarray as _ndarray

_Scalar = _TypeVar("_Scalar", bound=_np.generic, covariant=True)
NDArray = _ndarray[_Any, _np.dtype[_Scalar]]  # type: ignore[type-arg]
