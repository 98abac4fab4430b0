"""The only uses of private names of Dask and xarray, and the one patch of theirs.

Each is left out for a later release than is known. `tests/xarray_dask/test_private_names.py` fails
when one is no longer needed.
"""

from __future__ import annotations

import functools
import importlib
import sys
import traceback
from typing import Any

import numpy as np

from gpu_notebook.backends.arrays import is_cupy

_FIRST_UNKNOWN = "2028"  # Their versions start with the year. Those of 2026 were read.


def is_known(library: str) -> bool:
    return str(sys.modules[library].__version__) < _FIRST_UNKNOWN


def unloaded_data(variable: Any) -> Any:
    """What an xarray Variable holds. `.data` would read all of a file."""
    return variable._data if is_known("xarray") else variable.data


def empty_chunk(array: Any) -> Any:
    """One of the type that a Dask array's chunks will have: its `_meta`, by a public call."""
    return sys.modules["dask.array"].utils.meta_from_array(array)


def scheduler_folder(scheduler: Any) -> Any:
    """What to `release()` before removing it, or Dask would later log that it is missing."""
    return scheduler._workdir if is_known("distributed") else None


def runs_local_tasks() -> bool:
    """Whether any thread is in a task of Dask's threaded scheduler."""
    frames = (x for top in sys._current_frames().values() for x in traceback.walk_stack(top))
    return any(frame.f_globals.get("__name__") == "dask.local" for frame, _ in frames)


def introduce_cupy() -> None:
    """xarray and Dask look for CuPy once, and may have done so before its stand-in was there."""
    if (types := sys.modules.get("xarray.namedarray.pycompat")) and is_known("xarray"):
        types._cached_duck_array_modules.pop("cupy", None)
    if dask_array := sys.modules.get("dask.array"):
        dask_array.register_chunk_type(importlib.import_module("cupy").ndarray)


def patch_where() -> None:
    """Make Dask's `where` give CuPy chunks NumPy's scalars in place of arrays with no axes.

    xarray turns the 0 of `fillna(0)` into such an array, in `rolling` and `weighted` too, and CuPy
    refuses it. Neither library has a hook on the way. Only calls that would fail are changed.
    """
    import dask.array

    original: Any = dask.array.where
    if hasattr(original, "_takes_scalars") or not is_known("dask"):
        return

    @functools.wraps(original)
    def where(*arguments: Any, **named: Any) -> Any:
        chunks = [empty_chunk(x) for x in arguments if isinstance(x, dask.array.Array)]
        if any(map(is_cupy, chunks)):
            arguments = (arguments[0], *map(_as_scalar, arguments[1:]))
        return original(*arguments, **named)

    vars(where)["_takes_scalars"] = True
    vars(dask.array)["where"] = where


def _as_scalar(value: Any) -> Any:
    return value[()] if type(value) is np.ndarray and not value.ndim else value
