"""A ufunc's arguments: which it takes, and how they come to have its parameters' types."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_notebook.backends.arrays import HostArray, has_cupy, is_cupy, is_number, is_on_host
from gpu_notebook.backends.interface import Device
from gpu_notebook.backends.interop import as_array
from gpu_notebook.backends.structured import is_bfloat16
from gpu_notebook.graph.primitives import DTYPES
from gpu_notebook.kernels.arguments import check_device
from gpu_notebook.kernels.scalars import BadArgument, bounds, described, to_number
from gpu_notebook.tensors import ops
from gpu_notebook.tensors.arrays import copy_of
from gpu_notebook.tensors.state import state
from gpu_notebook.tensors.storage import Storage
from gpu_notebook.tensors.tensor import Tensor, over
from gpu_notebook.ufuncs.functions import DType, Number, ScalarFunction


def accepted(value: Any, device: Device) -> Any:
    """A number, or an array of NumPy, of CuPy or of ours."""
    if isinstance(value, Tensor):
        check_device(value, device, "is", "ufunc")
        return value
    if is_cupy(value):
        return _on_gpu(value, device)
    if isinstance(value, np.ndarray):
        return np.asarray(value) if value.ndim else value[()]
    if is_number(value):
        return value
    if isinstance(value, list | tuple | range):
        try:
            return np.asarray(value)
        except (ValueError, TypeError):
            raise BadArgument("is not a rectangular list of numbers.", ValueError) from None
    try:
        array = as_array(value)
    except TypeError as error:
        raise BadArgument(f"is no use: {error}") from None
    if array is None:
        if hasattr(value, "to_numpy"):
            raise BadArgument(f"is of type {type(value).__name__}. Pass its `.to_numpy()`.")
        raise BadArgument(f"must be a number or an array, not {described(value)}.")
    if is_on_host(array):
        return array.to_host()
    return over(copy_of(_on_gpu(array, device), device))


def _on_gpu(array: Any, device: Device) -> Any:
    if not has_cupy(device):
        raise BadArgument(
            f"is on cuda, and the ufunc is on {device.name}. Compile it for cuda, or move the data "
            "with `gn.to_host`."
        )
    return array


def check_dtype(given: DType | None, wanted: DType) -> None:
    """Numbers may be rounded to a float, but lose no fraction, sign or NaN."""
    if given is None:
        return
    if given.kind not in "biuf" and not (is_bfloat16(given) and given.names is None):
        raise BadArgument(f"must hold real numbers, not {given}.")
    if given.kind not in "biu" and wanted.kind != "f":
        raise BadArgument(
            f"is {wanted}, but got {given}, whose fractions and NaNs would be lost. "
            f"Declare it `float`, or convert the data with `.astype({wanted.name!r})`."
        )


def checked(array: Any, wanted: DType) -> Any:
    """An array whose values fit a parameter, or a number converted for it."""
    if not isinstance(array, Tensor) and is_number(array):
        try:
            return to_number(array, wanted)
        except BadArgument as refusal:
            raise BadArgument(f"is {wanted}, but {refusal}", refusal.kind) from None
    if wanted.kind != "f" and array.size and not np.can_cast(array.dtype, wanted):
        if isinstance(array, Tensor) and state.recording is not None:
            raise BadArgument(
                f"is {wanted}, and a tape cannot check that a tensor of {array.dtype} fits. "
                f"Convert it with `.astype({wanted.name!r})`, or declare a wider parameter."
            )
        low, high = bounds(wanted)
        for value in array.min().item(), array.max().item():
            if not low <= value <= high:
                raise BadArgument(
                    f"is {wanted}, but got {value}, which does not fit.", OverflowError
                )
    return array


def resident(function: ScalarFunction, array: Any, wanted: DType) -> Tensor | Number:
    """A tensor that broadcasts as `array` does, over the same memory if that can be."""
    if isinstance(array, int | float):
        return array
    device = function.device
    if isinstance(array, Tensor):
        if array.dtype == wanted or function.reads(array.dtype):
            return array
        if array.dtype not in DTYPES:
            raise BadArgument(f"is {wanted}, and a tensor of {array.dtype} cannot be converted.")
        return ops.astype(array, wanted)
    if 0 in array.strides:  # It has been broadcast already.
        array = array[tuple(slice(None if stride else 1) for stride in array.strides)]
    if isinstance(array, np.ndarray):
        return over(copy_of(HostArray(array.astype(wanted, copy=False)), device))
    if array.dtype != wanted and not function.reads(array.dtype):
        array = array.astype(wanted)
    if state.recording is None and (buffer := device.borrow(array, (array.dtype,))):
        return over(Storage(device, array.shape, array.dtype, buffer))
    source = as_array(array)
    assert source is not None
    return over(copy_of(source, device))
