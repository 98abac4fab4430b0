"""`cupy.ndarray`, which holds a NumPy array that lies in device memory.

Its operators and methods need the ufuncs, which need the class. So other files add them, with
`extends`.
"""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterable
from types import GenericAlias
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.errors import PerformanceWarning, guarded, tidy
from gpu_notebook.standins.runtime import memory, streams
from gpu_notebook.support.tracebacks import warn_user

_T = TypeVar("_T")
_NumPyArray, new = np.ndarray, object.__new__  # Looked up once, as each operation needs them.
_C_CONTIGUOUS, _WRITABLE = 0x1, 0x400  # NumPy's flags.
_WRITABLE_BITS = _WRITABLE | 1 << 31  # With the one that makes a write warn.


def _forwarded(name: str) -> Any:
    return property(operator.attrgetter(f"_array.{name}"), doc=f"The array's `{name}`.")


class ndarray:
    """An array on the emulated GPU. `get()` copies it to the host."""

    __module__ = "cupy"
    __slots__ = ("__weakref__", "_array", "_base")
    __array_priority__ = 100
    __hash__ = None  # type: ignore[assignment]

    _array: NDArray[Any]
    _base: ndarray | None

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __new__(cls, *args: Any, _obj: Any = None, **kwargs: Any) -> Any:
        self = new(cls)
        try:
            self._array, self._base = _allocated(*args, **kwargs), None
        except Exception as error:
            tidy(error)
            raise
        if cls is not ndarray:
            self.__array_finalize__(_obj)
        return self

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """ndarray(shape, dtype=float, memptr=None, strides=None, order='C')"""

    def __array_finalize__(self, obj: Any) -> None:
        """For subclasses, as in NumPy."""

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    dtype, size, ndim = _forwarded("dtype"), _forwarded("size"), _forwarded("ndim")
    strides, itemsize, nbytes = _forwarded("strides"), _forwarded("itemsize"), _forwarded("nbytes")

    @guarded
    def _set_shape(self, shape: Any) -> None:
        shaped = self._array.reshape(shape)
        if shaped.size and not np.may_share_memory(shaped, self._array):
            raise AttributeError("incompatible shape for a non-contiguous array")
        self._array = shaped

    shape = _forwarded("shape").setter(_set_shape)

    base = property(operator.attrgetter("_base"), doc="The array whose memory this one views.")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        stream = streams.current().handle or streams.LEGACY.handle
        interface = {**self._array.__array_interface__, "stream": stream}
        interface["data"] = interface["data"][0] if self.size else 0, False
        return interface

    @guarded
    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError(
            "Implicit conversion to a NumPy array is not allowed. "
            "Please use `.get()` to construct a NumPy array explicitly."
        )

    def __len__(self) -> int:
        try:
            return len(self._array)
        except TypeError as error:
            tidy(error)
            raise


ndarray._memory_view = ndarray._array  # type: ignore[attr-defined, misc]


def _allocated(
    shape: Any, dtype: Any = float, memptr: Any = None, strides: Any = None, order: Any = "C"
) -> NDArray[Any]:
    shape = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if min(shape, default=0) < 0:
        raise ValueError("Negative dimensions are not allowed")
    if (order := order or "C") not in ("C", "F", "c", "f"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    if memptr is None and strides is None:
        return memory.empty(shape, dtypes.checked(dtype), order)
    if strides is not None and len(strides) != len(shape):
        raise ValueError("len(shape) != len(strides)")
    if memptr is None:
        whole = memory.empty(shape, dtypes.checked(dtype))
        strided = memory.over(
            start := memory.address_of(whole), shape, dtype, whole, tuple(strides)
        )
        low, high = np.lib.array_utils.byte_bounds(strided)
        if whole.size and (low < start or high > start + whole.nbytes):
            raise ValueError(
                f"ndarray() with strides must stay within the {whole.nbytes} bytes of a contiguous "
                "array, and allows no negative stride"
            )
        return strided
    if strides is None and order in "Ff":
        return _at(memptr, shape[::-1], dtype, None).T
    return _at(memptr, shape, dtype, None if strides is None else tuple(strides))


def _at(pointer: Any, shape: tuple[int, ...], dtype: Any, strides: Any) -> NDArray[Any]:
    view = memory.over(pointer.ptr, shape, dtype, pointer, strides)
    start, end = np.lib.array_utils.byte_bounds(view)
    block = memory.block_at(pointer.ptr)
    if view.size and block and (start < block.address or end > block.address + block.pooled):
        raise ValueError(
            f"an array of shape {shape} and dtype {view.dtype} at this pointer would reach outside "
            f"its allocation of {block.memory.size:,} bytes"
        )
    return view


def extends(target: type) -> Callable[[type[_T]], type[_T]]:
    """Decorate a class, to give its methods and properties to `target`."""

    def add(source: type[_T]) -> type[_T]:
        for name, value in vars(source).items():
            if callable(value) or isinstance(value, property):
                if hasattr(value, "__code__"):
                    value.__module__, value.__name__ = target.__module__, name
                    value.__qualname__ = f"{target.__name__}.{name}"
                    inspect.unwrap(value).__qualname__ = value.__qualname__  # For a TypeError.
                setattr(target, name, value)
        return source

    return add


def hold(array: NDArray[Any]) -> ndarray:
    """Around an array that is known to be in device memory, with no checks."""
    made = new(ndarray)
    made._array, made._base = array, None
    return made


def view(source: ndarray, array: NDArray[Any], kind: type[ndarray] | None = None) -> ndarray:
    """Around a NumPy view of `source`'s memory. It has `source`'s class unless `kind` is given."""
    made = new(kind := kind or type(source))
    made._array, made._base = array, source if source._base is None else source._base
    if kind is not ndarray:
        made.__array_finalize__(source)
    return made


def wrap(value: Any, sources: Iterable[ndarray] = (), order: Any = "K") -> ndarray:
    """Of any NumPy array or scalar. It is copied only if it is not in device memory.

    If it is one of `sources`, that one is given back, and if it is a view of one, so is the result.
    Otherwise it has the layout `order`.
    """
    if type(value) is not _NumPyArray:
        if type(value) in dtypes.NUMPY_SCALARS:
            return hold(memory.here.context.copy().run(np.array, value))
        value = memory.run(np.asarray, value)
    for source in sources:
        if source._array is value:
            return source
    if value.base is not None:
        owner = memory.owner_of(value)
        for source in sources:
            if source._array is owner or memory.owner_of(source._array) is owner:
                return view(source, _writable(value))
    if value.dtype not in dtypes.NUMERIC:
        value = value.astype(dtypes.checked(value.dtype.newbyteorder("=")), copy=False)
    flags = value.flags.num
    if not (memory.is_ours(value) and (flags & _C_CONTIGUOUS or order != "C")):
        return hold(memory.run(value.copy, order))
    return hold(value if flags & _WRITABLE_BITS == _WRITABLE else _writable(value))


def _writable(array: NDArray[Any]) -> NDArray[Any]:
    """CuPy has no read-only arrays, where NumPy's diagonals and broadcasts are."""
    if array.flags.num & _WRITABLE_BITS == _WRITABLE:
        return array
    return memory.over(memory.address_of(array), array.shape, array.dtype, array, array.strides)


def check_device(array: ndarray) -> None:
    """Emulated GPUs are peers, so CuPy only warns of an operand on another."""
    if memory.is_elsewhere(array._array):
        warn_user(
            f"The device where the array resides ({memory.device_of(array._array)}) is different "
            f"from the current device ({memory.here.device}). Peer access has been activated "
            "automatically.",
            PerformanceWarning,
        )


def adopted(value: Any) -> ndarray | None:
    """Any library's array on the device as a CuPy one, with no copy. None for other values."""
    if isinstance(value, ndarray):
        return value
    if hasattr(value, "__cupy_get_ndarray__"):
        found: ndarray = value.__cupy_get_ndarray__()
        return found
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None or isinstance(value, type):
        return None
    if interface.get("mask") is not None:
        raise ValueError("CuPy currently does not support masked arrays.")
    array = memory.view_of(value)
    assert array is not None
    if array.dtype.hasobject or array.dtype.byteorder == ">":  # Any other can at least be viewed.
        dtypes.checked(array.dtype)
    return hold(_writable(array))
