"""The methods of `cupy.ndarray` that view it, copy it, or give its values to Python."""

from __future__ import annotations

import pickle
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import check_device, extends, hold, ndarray, view, wrap
from gpu_notebook.standins.for_cupy.errors import guarded, lacking, tidy
from gpu_notebook.standins.for_cupy.ufuncs import BY_NAME
from gpu_notebook.standins.for_cupy.wrapping import method
from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.memory import here, other_devices
from gpu_notebook.support.tracebacks import warn_user


@extends(ndarray)
class _Views:
    @property
    def T(self: Any) -> Any:
        return self if self._array.ndim < 2 else view(self, self._array.T)

    @property
    @guarded
    def mT(self: Any) -> Any:
        return view(self, self._array.mT)

    def reshape(self: Any, *shape: Any, order: Any = "C", copy: Any = None) -> Any:
        """The same elements in another shape: a view if that is possible."""
        array = self._array
        try:
            if copy is None and order == "C" and array.flags.c_contiguous:
                return view(self, array.reshape(*shape))
            return wrap(memory.run(array.reshape, *shape, order=order, copy=copy), [self])
        except Exception as error:
            tidy(error)
            raise

    @guarded
    def transpose(self: Any, *axes: Any) -> Any:
        """A view with the axes in another order."""
        return view(self, self._array.transpose(*axes))

    @guarded
    def swapaxes(self: Any, axis1: int, axis2: int) -> Any:
        """A view with two axes exchanged."""
        return view(self, self._array.swapaxes(axis1, axis2))

    @guarded
    def ravel(self: Any, order: Any = "C") -> Any:
        """The elements in one contiguous axis: a view if that is possible."""
        if order == "C" and self._array.flags.c_contiguous:
            return view(self, self._array.ravel())
        return wrap(memory.run(self._array.ravel, order), [self])

    @method()
    def squeeze(self: Any, axis: Any = None) -> Any:
        """A view without axes of length 1."""
        return self.squeeze(axis)

    @method()
    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
        """A view of a diagonal, which unlike NumPy's can be written."""
        return self.diagonal(offset, axis1, axis2)

    @guarded
    def view(self: Any, dtype: Any = None, type: Any = None) -> Any:
        """The same memory as another dtype, or as a subclass."""
        if _is_array_class(dtype):
            if type is not None:
                raise ValueError("Cannot specify output type twice.")
            dtype, type = None, dtype
        if type is not None and not _is_array_class(type):
            raise ValueError("Type must be a sub-type of ndarray type")
        return view(self, self._array.view(self.dtype if dtype is None else np.dtype(dtype)), type)

    def reduced_view(self: Any) -> Any:
        """A view with one axis if the array is C-contiguous, and otherwise the array."""
        return self.ravel() if self.ndim > 1 and self._c_contiguous else self

    @property
    def real(self: Any) -> Any:
        return view(self, self._array.real) if self.dtype.kind == "c" else self

    @real.setter
    def real(self: Any, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self: Any) -> Any:
        if self.dtype.kind == "c":
            return view(self, self._array.imag)
        return hold(memory.run(np.zeros, self.shape, self.dtype))

    @imag.setter
    def imag(self: Any, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError("cupy.ndarray does not have imaginary part to set")
        self.imag[...] = value

    def conj(self: Any) -> Any:
        """The complex conjugate. A real array gives itself."""
        return BY_NAME["conjugate"](self) if self.dtype.kind == "c" else self

    conjugate = conj

    def mdspan(self: Any, *, index_type: Any, allow_unsafe: bool = False) -> Any:
        raise lacking("cupy.ndarray.mdspan")


def _is_array_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, ndarray)


@extends(ndarray)
class _Copies:
    def copy(self: Any, order: Any = "C") -> Any:
        """A copy on the current device."""
        try:
            return hold(here.context.copy().run(self._array.copy, order or "K"))
        except Exception as error:
            tidy(error)
            raise

    def __copy__(self: Any) -> Any:
        return self.copy()

    def __deepcopy__(self: Any, memo: Any) -> Any:
        return self.copy()

    @guarded
    def astype(
        self: Any,
        dtype: Any,
        order: Any = "K",
        casting: Any = None,
        subok: Any = None,
        copy: bool = True,
    ) -> Any:
        """The elements as another dtype."""
        if casting is not None or subok is not None:
            raise TypeError(f"{'subok' if casting is None else 'casting'} is not supported yet")
        cast = self._array.astype
        made = here.context.copy().run(cast, dtypes.checked(dtype), order or "K", copy=bool(copy))
        if made is self._array:
            return self
        if other_devices:
            check_device(self)
        return hold(made)

    @method()
    def flatten(self: Any, order: Any = "C") -> Any:
        """A copy with one axis."""
        return self.flatten(order)

    @method()
    def byteswap(self: Any, inplace: bool = False) -> Any:
        """The elements with their bytes reversed."""
        if self.dtype.names is not None:
            raise TypeError("byteswap is not supported for structured dtypes")
        return self.byteswap(inplace)


@extends(ndarray)
class _Values:
    @guarded
    def item(self: Any) -> Any:
        """The one element, as a Python number."""
        return self._array.item()

    def tolist(self: Any) -> Any:
        """The elements, as nested lists of Python numbers."""
        return self._array.tolist()

    def tobytes(self: Any, order: Any = "C") -> Any:
        """The elements' bytes."""
        return self._array.tobytes("C" if order == "A" else order)

    def tofile(self: Any, fid: Any, sep: str = "", format: str = "%s") -> None:
        """Write the elements to a file, as NumPy does."""
        self._array.tofile(fid, sep, format)

    def dump(self: Any, file: Any) -> None:
        """Pickle it to an open file."""
        pickle.dump(self, file, pickle.HIGHEST_PROTOCOL)

    def dumps(self: Any) -> bytes:
        """Its pickle."""
        return pickle.dumps(self, pickle.HIGHEST_PROTOCOL)

    @guarded
    def __bool__(self: Any) -> bool:
        if not self._array.size:
            text = "The truth value of an empty array is ambiguous. Use `array.size > 0`."
            warn_user(text, DeprecationWarning)
            return False
        return bool(self._array)

    __int__ = guarded(lambda self: int(self._array))
    __float__ = guarded(lambda self: float(self._array))
    __complex__ = guarded(lambda self: complex(self._array))
    __bytes__ = guarded(lambda self: bytes(self._array))
