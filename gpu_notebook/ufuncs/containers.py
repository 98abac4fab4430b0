"""A ufunc on the arrays that hold other arrays: xarray's, Dask's and masked ones."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpu_notebook.backends.arrays import is_cupy, is_dask, is_from, is_masked, is_number
from gpu_notebook.kernels.module import Ufunc
from gpu_notebook.tensors.tensor import Tensor

_PLAIN = frozenset({Tensor, np.ndarray, float, int})


Handler = Callable[[Ufunc, Sequence[Any]], Any]


def handler(arguments: Sequence[Any]) -> Handler | None:
    """For the outermost kind of container among the arguments."""
    others = [x for x in arguments if type(x) not in _PLAIN and not is_cupy(x)]
    if not others:
        return None
    if any(is_from(x, "xarray", "DataArray", "Variable", "Dataset", "DataTree") for x in others):
        return _labeled
    if any(map(is_dask, others)):
        return _lazy
    return _masked if any(map(is_masked, others)) else None


def _refuse_tensors(ufunc: Ufunc, arguments: Sequence[Any], others: str) -> None:
    if any(isinstance(x, Tensor) for x in arguments):
        raise TypeError(
            f"{ufunc._name} cannot mix tensors with {others}: `gn.to_device(tensor)` gives an array"
        )


def _labeled(ufunc: Ufunc, arguments: Sequence[Any]) -> Any:
    """The result is another quantity, so of all attributes it loses those of the data."""
    _refuse_tensors(ufunc, arguments, "xarray's objects")
    xarray = sys.modules["xarray"]
    join = xarray.get_options()["arithmetic_join"]

    def call(*arrays: Any) -> Any:
        result = ufunc(*arrays)
        return result.filled(np.nan) if is_masked(result) and result.dtype.kind == "f" else result

    result = xarray.apply_ufunc(
        call, *arguments, dask="allowed", join=join, dataset_join=join, keep_attrs="drop_conflicts"
    )
    if isinstance(result, xarray.DataArray):
        result.name = ufunc.__name__
    nodes = result.subtree if is_from(result, "xarray", "DataTree") else [result]
    for node in nodes:
        for data in node.data_vars.values() if hasattr(node, "data_vars") else [node]:
            data.attrs = {}
    return result


def _lazy(ufunc: Ufunc, arguments: Sequence[Any]) -> Any:
    import dask.array as da
    from dask.array.core import broadcast_shapes
    from dask.array.utils import meta_from_array

    _refuse_tensors(ufunc, arguments, "Dask's arrays")
    given = [x if is_number(x) else da.asanyarray(x) for x in arguments]  # type: ignore[no-untyped-call]
    rank = len(ufunc._broadcast(given, broadcast_shapes))
    # With no elements a call checks the arguments, and compiles and copies nothing.
    empty = ufunc(*(x if is_number(x) else meta_from_array(x, ndim=1) for x in given))  # type: ignore[no-untyped-call]
    axes = tuple(range(rank))
    indexed = [(x, None if is_number(x) else axes[rank - x.ndim :]) for x in given]
    return da.blockwise(  # type: ignore[no-untyped-call]
        ufunc._frozen(),
        axes,
        *(item for pair in indexed for item in pair),
        dtype=empty.dtype,
        meta=meta_from_array(empty, ndim=rank),  # type: ignore[no-untyped-call]
    )


def _masked(ufunc: Ufunc, arguments: Sequence[Any]) -> Any:
    """The function never sees what lies under a mask."""
    _refuse_tensors(ufunc, arguments, "masked arrays")
    if any(map(is_cupy, arguments)):
        raise TypeError(f"{ufunc._name}: CuPy has no masks; `gn.to_device` turns them into NaN")
    arguments = [x if is_number(x) else np.asanyarray(x) for x in arguments]
    shape = ufunc._broadcast(arguments)
    mask = np.zeros(shape, bool)
    for array in filter(is_masked, arguments):
        mask |= np.ma.getmaskarray(array)
    kept = ~mask
    found = ufunc(*(x if is_number(x) else np.broadcast_to(x, shape)[kept] for x in arguments))
    result = np.full(shape, np.nan if found.dtype.kind == "f" else 0, found.dtype)
    result[kept] = found
    return np.ma.MaskedArray(result, mask)
