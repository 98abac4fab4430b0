"""Arrays, and xarray's and Dask's objects, to a device and back."""

from __future__ import annotations

import importlib
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from gpu_notebook.backends import optional, transfers
from gpu_notebook.backends.arrays import (
    EmulatedArray,
    as_cupy,
    has_cupy,
    is_cupy,
    is_dask,
    is_from,
    is_labeled,
    is_lazy,
    is_masked,
    is_number,
    is_on_host,
)
from gpu_notebook.backends.interop import as_array
from gpu_notebook.backends.selection import resolve
from gpu_notebook.errors import DeviceError, TapeError
from gpu_notebook.kernels.scalars import described
from gpu_notebook.kernels.visits import Visit
from gpu_notebook.support import emulated
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors.tensor import Tensor
from gpu_notebook.xarray_dask import private

HOST, _GPU = "cpu", "cuda"  # Where `device_of` says that arrays of NumPy and of CuPy are.
NUMBERS = "biufc"  # The kinds of dtype that CuPy has.


@public
def array_module(device: str | None = None) -> ModuleType:
    """`cupy` for the device "cuda" and `numpy` for "cpu", by default for the current one.

    Under emulation "cuda" is the stand-in for CuPy, which is also the default on "cpu".
    """
    if emulated.replaces_libraries() and (device == _GPU or (device is None and _stands_in())):
        return importlib.import_module("cupy")
    found = resolve(device)
    if found.array_library is None:
        raise DeviceError(
            f"xarray and Dask need an array library, and {found.name} has none: only cuda (CuPy) "
            "and cpu (NumPy) do. Use one of those, or keep the data in NumPy and give it to a "
            f"JavaScript ufunc on {found.name}."
        )
    return importlib.import_module(found.array_library)


def _stands_in() -> bool:
    """For a GPU, by the current device. The "cpu" of `gn.compare` is the one beside a GPU."""
    return resolve().uses_numpy and has_cupy(resolve()) and Visit.current is None


@public
def to_device(obj: Any, device: str | None = None) -> Any:
    """A copy of an array, DataArray, Dataset or DataTree, in `gn.array_module(device)`.

    Dask's chunks move when they are computed. Coordinates, and variables of dates or text, stay on
    the host. Masked elements become NaN.
    """
    on_gpu = array_module(device) is not np
    if on_gpu and "xarray" in sys.modules:
        with suppress(DeviceError):
            optional.load("cupy_xarray")  # It registers its accessors.
        with suppress(ImportError):
            private.patch_where()
    return _moved(obj, _to_gpu if on_gpu else _to_cpu)


@public
def to_host(obj: Any) -> Any:
    """A copy with its data in NumPy. Dask's chunks move when they are computed."""
    return _moved(obj, _to_host)


@public
def device_of(obj: Any) -> str:
    """Where an object's data lives, or Dask's chunks will: "cuda" for CuPy, "cpu" for NumPy.

    For a Dataset whose variables differ, it is like "cuda (air, sst) and cpu (height)".
    """
    if is_from(obj, "xarray", "Dataset", "DataTree"):
        places = defaultdict(list)
        for node in getattr(obj, "subtree", [obj]):
            for name, data in node.data_vars.items():
                if _holds_numbers(data):
                    places[device_of(data)].append(str(name))
        if len(places) <= 1:
            return next(iter(places), HOST)
        return " and ".join(f"{place} ({', '.join(names)})" for place, names in places.items())
    if is_labeled(obj):
        data = private.unloaded_data(getattr(obj, "variable", obj))
        return device_of(data) if is_lazy(data) or is_cupy(data) else HOST
    if is_dask(obj):
        return device_of(private.empty_chunk(obj))
    if isinstance(obj, Tensor):
        return obj.device
    return _GPU if is_cupy(_array(obj)) else HOST


def _holds_numbers(variable: Any) -> bool:
    """Of a kind that CuPy has, which pandas's own types are not."""
    return isinstance(variable.dtype, np.dtype) and variable.dtype.kind in NUMBERS


def _moved(obj: Any, move: Callable[[Any], Any]) -> Any:
    if is_from(obj, "xarray", "DataTree"):
        return obj.map_over_datasets(lambda node: _labeled(node, move))
    if is_from(obj, "xarray", "Dataset", "DataArray"):
        return _labeled(obj, move)
    if is_from(obj, "xarray", "Variable"):
        return obj.to_base_variable().copy(deep=True, data=_moved(obj.data, move))
    if is_dask(obj):
        return _lazy(obj, move)
    if isinstance(obj, Tensor) and obj.requires_grad:
        raise TapeError(
            "this gives an array, which would lose the tensor's gradient: move it with "
            "`.to(device)`, or pass its `.detach()`"
        )
    if isinstance(obj, Tensor):
        device = resolve(obj.device)
        if move is _to_host and (has_cupy(device) or not device.uses_numpy):
            return obj.numpy()  # It counts the transfer.
        if move is _to_gpu and has_cupy(device):
            return move(as_cupy(obj._readable().view()))
        return move(obj.numpy())
    return move(obj)


def _labeled(obj: Any, move: Callable[[Any], Any]) -> Any:
    if hasattr(obj, "data_vars"):
        variables = {name: obj.variables[name] for name in obj.data_vars}
        data = {
            name: _moved(x.data, move) if _holds_numbers(x) else x.copy(deep=True)
            for name, x in variables.items()
        }
        result = obj.copy(deep=True, data=data)
    else:
        moved = _moved(obj.variable, move)
        # `obj.copy` would keep a coordinate's IndexVariable, which holds only pandas's arrays.
        result = type(obj)(moved, obj.coords, name=obj.name).copy(deep=True, data=moved)
        result.encoding = moved.encoding
    if move is not _to_gpu:
        for variable in result.coords.variables.values():
            if device_of(variable) == _GPU:
                variable.data = _moved(variable.data, _to_host)
    return result


def _lazy(array: Any, move: Callable[[Any], Any]) -> Any:
    meta = move(np.empty_like(private.empty_chunk(array), shape=(0,)))
    meta = np.empty_like(meta, shape=(0,) * array.ndim)
    label = "to-host" if move is _to_host else "to-device"
    name = f"{label}-{sys.modules['dask'].base.tokenize(array, move)}"
    return array.map_blocks(move, name=name, dtype=meta.dtype, meta=meta)


def _array(obj: Any) -> Any:
    """As an array of NumPy or of CuPy, where it is."""
    if isinstance(obj, np.ndarray) or is_cupy(obj):
        return obj
    if isinstance(obj, list | tuple) and not all(map(_is_bare, obj)):
        raise TypeError(
            f"a {type(obj).__name__} of arrays would become one bare array: pass each on its own"
        )
    if is_number(obj) or isinstance(obj, list | tuple | range):
        return np.asarray(obj)
    if isinstance(obj, Tensor):
        return obj._readable().view()
    array = as_array(obj)
    if array is None:
        if hasattr(obj, "to_xarray"):
            raise TypeError(f"a {type(obj).__name__} cannot be moved; pass its `.to_xarray()`")
        raise TypeError(f"an array, a DataArray or a Dataset is needed, not {described(obj)}")
    if isinstance(array, EmulatedArray):
        return importlib.import_module("cupy").asarray(obj)
    return array.to_host() if is_on_host(array) else sys.modules["cupy"].from_dlpack(obj)


def _is_bare(item: Any) -> bool:
    return isinstance(item, np.generic) or not hasattr(item, "shape")


def filled(array: Any) -> Any:
    """With NaN for its masked elements, if it is a masked array."""
    if is_masked(array):
        return array.astype(np.result_type(array.dtype, np.float32)).filled(np.nan)
    return array


def _to_gpu(array: Any) -> Any:
    array = _array(array)
    return array.copy("K") if is_cupy(array) else _from_host(array, array_module(_GPU))


def _to_cpu(array: Any) -> Any:
    array = _array(array)
    return _to_host(array) if is_cupy(array) else _from_host(array, np)


def _from_host(array: Any, library: ModuleType) -> Any:
    """`cpu` takes only what CuPy can hold, so that a notebook behaves alike on both."""
    if array.dtype.kind not in NUMBERS:
        raise TypeError(f"a device holds only numbers, not {array.dtype}")
    array = filled(array)
    array = np.asarray(array, array.dtype.newbyteorder("="))
    moved = array.copy("K") if library is np else library.asarray(array)
    transfers.note("to_device", array.nbytes)
    return moved


def _to_host(array: Any) -> Any:
    array = _array(array)
    if is_cupy(array):
        source = as_array(array)
        assert source is not None
        return source.to_host()
    if resolve().uses_numpy and not _stands_in():  # In place of the transfer from a GPU.
        transfers.note("to_host", array.nbytes)
    return array.copy("K")
