"""Making arrays, and copying them between the host and the device."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import adopted, extends, hold, ndarray, view
from gpu_notebook.standins.for_cupy.errors import guarded, tidy
from gpu_notebook.standins.for_cupy.wrapping import unwrap
from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.memory import here, other_devices

_SEQUENCES = (list, tuple)


def array(
    obj: Any,
    dtype: Any = None,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    blocking: bool = False,
) -> ndarray:
    """An array on the current device, from one on a device or from anything that NumPy takes."""
    try:
        if subok:
            raise NotImplementedError("cupy.array does not take subok=True")
        if type(obj) is not np.ndarray and (source := adopted(obj)) is not None:
            return _from_device(source, dtype, copy, order or "K", ndmin)
        return hold(_from_host(obj, dtype, order or "K", ndmin))
    except Exception as error:
        tidy(error)
        raise


def asarray(
    a: Any,
    dtype: Any = None,
    order: Any = None,
    *,
    copy: bool | None = None,
    blocking: bool = False,
) -> ndarray:
    """As `array`, but one that is on the device already is not copied."""
    if type(a) is ndarray and dtype is order is copy is None and not other_devices:
        return a
    try:
        return array(a, dtype, copy, order)
    except Exception as error:
        tidy(error)
        raise


@guarded
def asanyarray(
    a: Any,
    dtype: Any = None,
    order: Any = None,
    *,
    copy: bool | None = None,
    blocking: bool = False,
) -> ndarray:
    """The same as `asarray`."""
    return array(a, dtype, copy, order)


def _from_device(source: ndarray, dtype: Any, copy: Any, order: Any, ndmin: int) -> ndarray:
    given = source._array
    if memory.is_elsewhere(given):
        copy = True
    dtype = None if dtype is None else dtypes.checked(dtype)
    made = memory.run(np.array, given, dtype, copy=copy, order=order, ndmin=ndmin)
    if made is given:
        return source
    return view(source, made) if memory.owner_of(made) is memory.owner_of(given) else hold(made)


def _from_host(value: Any, dtype: Any, order: Any, ndmin: int) -> Any:
    if type(value) is np.ndarray and dtype is None and not ndmin and value.dtype in dtypes.NUMERIC:
        return here.context.copy().run(value.copy, "A" if order in "Kk" else order)
    if order in ("K", "A", "k", "a"):
        order = "F" if isinstance(value, np.ndarray) and value.flags.fnc else "C"
    if isinstance(value, _SEQUENCES):
        value = unwrap(value) if _is_all_on_device(value) else value
    elif not isinstance(value, np.ndarray):
        value = np.asarray(value, dtype)  # What its `__array__` loads and keeps stays on the host.
    made = here.context.copy().run(np.array, value, dtype, order=order, ndmin=ndmin)
    if made.dtype not in dtypes.NUMERIC:
        made = memory.run(made.astype, dtypes.checked(made.dtype.newbyteorder("=")), copy=False)
    return made


def _is_all_on_device(value: Any) -> bool:
    if isinstance(value, _SEQUENCES):
        return bool(value) and all(map(_is_all_on_device, value))
    return adopted(value) is not None


def empty(shape: Any, dtype: Any = float, order: Any = "C") -> ndarray:
    """An array whose elements are not set."""
    try:
        dtype = dtypes.checked(dtype)
        return hold(here.poisoning.copy().run(np.empty, shape, dtype, order))
    except Exception as error:
        tidy(error)
        raise


def zeros(shape: Any, dtype: Any = float, order: Any = "C") -> ndarray:
    """An array of zeros."""
    try:
        dtype = dtypes.checked(dtype)
        return hold(here.context.copy().run(np.zeros, shape, dtype, order))
    except Exception as error:
        tidy(error)
        raise


@guarded
def asnumpy(
    a: Any, stream: Any = None, order: Any = "C", out: Any = None, *, blocking: bool = True
) -> Any:
    """A NumPy array on the host, from any array or value."""
    if (source := adopted(a)) is not None:
        return _Transfers.get(source, order=order, out=out)
    host = np.asarray(a, order=order)
    if out is None:
        return host
    out[...] = host
    return np.asarray(out)


@extends(ndarray)
class _Transfers:
    @guarded
    def get(
        self: Any, stream: Any = None, order: Any = "C", out: Any = None, blocking: bool = True
    ) -> Any:
        """A copy on the host, as a NumPy array."""
        if out is None:
            if order.upper() not in ("C", "F", "A"):
                raise ValueError(f"unsupported order: {order}")
            return self._array.copy(order)
        if not isinstance(out, np.ndarray):
            raise TypeError("Only numpy.ndarray can be obtained from cupy.ndarray")
        if out.dtype != self.dtype:
            raise TypeError(f"{out.dtype} array cannot be obtained from {self.dtype} array")
        if out.shape != self.shape:
            raise ValueError(
                f"Shape mismatch. Expected shape: {self.shape}, actual shape: {out.shape}"
            )
        if not out.flags.forc:
            raise RuntimeError("`out` cannot be specified when copying to non-contiguous ndarray")
        np.copyto(out, self._array)
        return out

    @guarded
    def set(self: Any, arr: Any, stream: Any = None) -> None:
        """Copy a NumPy array of the same shape and dtype into this one."""
        if not isinstance(arr, np.ndarray):
            raise TypeError("Only numpy.ndarray can be set to cupy.ndarray")
        if arr.dtype != self.dtype:
            raise TypeError(f"{arr.dtype} array cannot be set to {self.dtype} array")
        if arr.shape != self.shape:
            raise ValueError(f"Shape mismatch. Old shape: {self.shape}, new shape: {arr.shape}")
        if not self._array.flags.forc:
            raise RuntimeError("Cannot set to non-contiguous array")
        np.copyto(self._array, arr)

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return array, (self.get(order="A"),)

    def __repr__(self: Any) -> str:
        return repr(self._array)

    def __str__(self: Any) -> str:
        return str(self._array)

    def __format__(self: Any, format_spec: str) -> str:
        return format(self._array, format_spec)


for _public in array, asarray, asanyarray, empty, zeros, asnumpy:
    _public.__module__ = "cupy"
