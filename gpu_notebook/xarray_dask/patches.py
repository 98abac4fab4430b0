"""The one correction that xarray needs to work on Dask's chunks of CuPy."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from gpu_notebook.ufuncs.operands import is_cupy


def mend_where() -> None:
    """Make Dask's `where` give CuPy chunks NumPy's scalars in place of arrays with no axes.

    xarray turns the 0 of `fillna(0)` into such an array, in `rolling` and `weighted` too, and CuPy
    refuses it. Only calls that would fail are changed.
    """
    import dask.array

    original: Any = dask.array.where
    if hasattr(original, "_takes_scalars"):
        return

    @functools.wraps(original)
    def where(*arguments: Any, **named: Any) -> Any:
        if any(is_cupy(getattr(x, "_meta", None)) for x in arguments):
            arguments = (*arguments[:1], *map(_as_scalar, arguments[1:]))
        return original(*arguments, **named)

    vars(where)["_takes_scalars"] = True
    vars(dask.array)["where"] = where


def _as_scalar(value: Any) -> Any:
    return value[()] if type(value) is np.ndarray and not value.ndim else value
