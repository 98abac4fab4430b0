"""`GPUArray`: its memory, its views and its copies. `arithmetic.py` has what computes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import transfers
from gpu_notebook.standins.for_pycuda import copies
from gpu_notebook.standins.for_pycuda.allocations import mem_alloc, pagelocked_empty
from gpu_notebook.standins.for_pycuda.errors import no_textures, published, refusal
from gpu_notebook.standins.for_pycuda.streams import check_stream
from gpu_notebook.standins.runtime import memory, pointers
from gpu_notebook.support.tracebacks import warn_user

GPUARRAY = "pycuda.gpuarray"
Allocator = Callable[[int], Any]
_BASIC_INDICES = (slice, int, np.integer, type(...), type(None))


def _forwarded(name: str) -> Any:
    return property(operator.attrgetter(f"_memory_view.{name}"))


class _Memory:
    """These need no wrapper, and are read often."""

    _memory_view: NDArray[Any]

    shape, dtype, strides, ndim = map(_forwarded, ("shape", "dtype", "strides", "ndim"))
    size, nbytes, itemsize, flags = map(_forwarded, ("size", "nbytes", "itemsize", "flags"))
    mem_size = size


@published(GPUARRAY, "GPUArray")
class GPUArray(_Memory):
    """An array on the emulated GPU. `get()` copies it to the host."""

    __array_priority__ = 100
    __hash__ = None  # type: ignore[assignment]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(
        self,
        shape: Any,
        dtype: Any,
        allocator: Allocator = mem_alloc,
        base: Any = None,
        gpudata: Any = None,
        strides: Any = None,
        order: Any = "C",
    ) -> None:
        shape, dtype = np.empty(shape, np.dtype([])).shape, np.dtype(dtype)
        if order not in ("C", "F"):
            raise ValueError(f"invalid order: {order}")
        if dtype.hasobject:
            raise TypeError("a GPUArray cannot hold Python objects")
        self.allocator, self.base = allocator, base
        nbytes = math.prod(shape) * dtype.itemsize
        if gpudata is None and nbytes:
            gpudata = allocator(nbytes)
            if isinstance(gpudata, pointers.Pointer) and dtype.kind in "iufc":
                gpudata._holds = dtype
        elif strides is not None and nbytes:
            steps = zip(strides, shape, strict=True)
            nbytes = dtype.itemsize + sum(stride * (length - 1) for stride, length in steps)
        self.gpudata = gpudata
        data = copies.device_bytes(gpudata, nbytes, "`gpudata`") if nbytes else None
        self._memory_view = np.ndarray(shape, dtype, data, 0, strides, order)

    @property
    def ptr(self) -> int:
        return memory.address_of(self._memory_view) if self.size else 0

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        interface = self._memory_view.__array_interface__
        return {**interface, "strides": self.strides, "data": (self.ptr, False), "stream": None}

    def set(self, ary: Any, async_: bool = False, stream: Any = None) -> None:
        if ary.size != self.size:
            raise ValueError("ary and self must be the same size")
        if ary.dtype != self.dtype:
            raise ValueError(f"ary and self must have the same dtype: {ary.dtype}, {self.dtype}")
        if ary.shape != self.shape:
            warn_user("Setting array from one with different shape.", UserWarning)
        check_stream(stream)
        copy_into(self, ary.reshape(self.shape))
        if isinstance(self.gpudata, pointers.Pointer):
            self.gpudata._holds = copies.number_type(self)

    def set_async(self, ary: Any, stream: Any = None) -> None:
        self.set(ary, stream=stream)

    def get(
        self, ary: Any = None, pagelocked: bool = False, async_: bool = False, stream: Any = None
    ) -> Any:
        if ary is None:
            ary = np.empty_like(self._memory_view)
            if pagelocked:
                ary = pagelocked_empty(self.shape, self.dtype, "F" if ary.flags.fnc else "C")
        elif ary.size != self.size:
            raise ValueError("self and ary must be the same size")
        elif ary.shape != self.shape:
            ary = ary.reshape(self.shape)
        check_stream(stream)
        copy_into(ary, self)
        if self.base is None:
            copies.doubt_contents(self.gpudata, ary)
        return ary

    def get_async(self, stream: Any = None, ary: Any = None) -> Any:
        return self.get(ary, stream=stream)

    def copy(self) -> GPUArray:
        copy_into(made := like(self), self)
        return made

    def reshape(self, *shape: Any, order: Any = "C") -> GPUArray:
        """It gives the same memory a new shape, whichever order that was in."""
        return self._view(flat(self).reshape(*shape, order=order))

    def ravel(self) -> GPUArray:
        return self.reshape(-1)

    def view(self, dtype: Any = None) -> GPUArray:
        dtype, elements = self.dtype if dtype is None else dtype, self._memory_view
        return self._view(elements.T.view(dtype).T if self.flags.fnc else elements.view(dtype))

    def squeeze(self) -> GPUArray:
        return self._view(self._memory_view.squeeze())

    def transpose(self, axes: Any = None) -> GPUArray:
        return self._view(self._memory_view.transpose(axes))

    T = property(transpose)

    def bind_to_texref(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise no_textures("bind_to_texref")

    bind_to_texref_ext = bind_to_texref

    def __getitem__(self, index: Any) -> GPUArray:
        entries = index if isinstance(index, tuple) else (index,)
        for axis, entry in enumerate(entries):
            if isinstance(entry, bool) or not isinstance(entry, _BASIC_INDICES):
                raise IndexError(f"invalid subindex in axis {axis}: only ints and slices can index")
        has_ellipsis = any(entry is ... for entry in entries)
        try:
            return self._view(self._memory_view[entries if has_ellipsis else (*entries, ...)])
        except IndexError as error:
            raise IndexError(str(error)) from None

    def __setitem__(self, index: Any, value: Any) -> None:
        if np.isscalar(value):
            self[index].fill(value)
        else:
            copy_into(self[index], value)

    def __len__(self) -> int:
        return len(self._memory_view)

    def __bool__(self) -> bool:
        return bool(self.get())

    def __str__(self) -> str:
        return str(self.get())

    def __repr__(self) -> str:
        return repr(self.get())

    def __reduce__(self) -> tuple[Any, ...]:
        return to_gpu, (self.get(),)

    def _view(self, elements: NDArray[Any]) -> GPUArray:
        made = object.__new__(GPUArray)
        made._memory_view, made.allocator, made.base = elements, self.allocator, self
        made.gpudata = made.ptr
        return made


def flat(array: Any) -> NDArray[Any]:
    """The elements as kernels see them: in the order of memory."""
    if not isinstance(array, GPUArray):
        raise TypeError(f"a GPUArray is needed, not a {type(array).__name__}: use `to_gpu`")
    if not array.flags.forc:
        raise refusal("only contiguous arrays may be used as arguments to this operation")
    return array._memory_view.ravel("K")


def like(array: Any, dtype: Any = None, allocator: Allocator | None = None) -> GPUArray:
    """With no gaps, and its axes in the same order in memory."""
    dtype = np.dtype(array.dtype if dtype is None else dtype)
    strides, step = [0] * array.ndim, dtype.itemsize
    for axis in sorted(range(array.ndim), key=lambda axis: (abs(array.strides[axis]), -axis)):
        strides[axis], step = step, step * array.shape[axis]
    allocator = allocator or getattr(array, "allocator", mem_alloc)
    is_usual = array.flags.c_contiguous
    return GPUArray(array.shape, dtype, allocator, strides=None if is_usual else strides)


def check_same_order(first: Any, second: Any) -> None:
    orders = {(x.flags.c_contiguous, x.flags.f_contiguous) for x in (first, second)}
    if orders == {(True, False), (False, True)}:
        raise ValueError(
            "one array is in C order, and the other in Fortran's, as a transpose is. PyCUDA would "
            "pair their elements by their places in memory, and give garbage."
        )


def copy_into(target: Any, source: Any) -> None:
    """Each is a GPUArray or a NumPy array."""
    for array in target, source:
        if not isinstance(array, GPUArray | np.ndarray):
            raise TypeError(f"src must be GPUArray or ndarray, not {type(array).__name__}")
        if any(s < 0 and length > 1 for s, length in zip(array.strides, array.shape, strict=True)):
            raise ValueError("PyCUDA cannot copy an array with a negative step")
    if target.shape != source.shape:
        raise ValueError(f"src and dst must be same shape: {source.shape}, {target.shape}")
    if target.dtype != source.dtype:
        raise TypeError(f"src and dst must have same dtype: {source.dtype}, {target.dtype}")
    check_same_order(target, source)
    np.copyto(getattr(target, "_memory_view", target), getattr(source, "_memory_view", source))
    if isinstance(source, np.ndarray) or isinstance(target, np.ndarray):
        transfers.note("to_device" if isinstance(source, np.ndarray) else "to_host", source.nbytes)


@published(GPUARRAY)
def to_gpu(ary: Any, allocator: Allocator = mem_alloc) -> GPUArray:
    if not isinstance(ary, np.ndarray | GPUArray):
        raise TypeError(f"to_gpu takes a NumPy array, not a {type(ary).__name__}")
    copy_into(made := like(ary, allocator=allocator), ary)
    return made


@published(GPUARRAY)
def to_gpu_async(ary: Any, allocator: Allocator = mem_alloc, stream: Any = None) -> GPUArray:
    check_stream(stream)
    return to_gpu(ary, allocator)
