"""The driver's copies and fills. They move bytes, so a change of type is named where it shows."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import transfers
from gpu_notebook.errors import KernelWarning
from gpu_notebook.standins.for_pycuda import contexts
from gpu_notebook.standins.for_pycuda.allocations import DeviceAllocation, mem_alloc
from gpu_notebook.standins.for_pycuda.errors import no_textures, published
from gpu_notebook.standins.for_pycuda.streams import check_stream
from gpu_notebook.standins.runtime import pointers
from gpu_notebook.standins.runtime.errors import INVALID_VALUE, CudaError
from gpu_notebook.standins.runtime.pointers import Bytes, Pointer
from gpu_notebook.support.tracebacks import warn_user


def host_bytes(value: Any, is_written: bool = False) -> Bytes:
    """In the order in which they lie in memory."""
    if not isinstance(value, np.ndarray):
        try:
            value = np.asarray(memoryview(value))
        except TypeError:
            kind = type(value).__name__
            raise TypeError(f"a bytes-like object is required on the host, not {kind!r}") from None
    if not value.flags.forc:
        raise ValueError("ndarray is not contiguous: pass `numpy.ascontiguousarray` of it")
    if is_written and not value.flags.writeable:
        raise ValueError("the host's buffer is read-only")
    data: Bytes = np.asarray(value).ravel("K").view(np.uint8)
    return data


def device_bytes(pointer: Any, nbytes: int, role: str) -> Bytes:
    contexts.current("cuMemcpy")
    if not hasattr(pointer, "__index__") or (isinstance(pointer, np.ndarray) and pointer.ndim):
        cure = "pass its `.gpudata`" if hasattr(pointer, "gpudata") else "the target comes first"
        raise TypeError(f"{role} must be device memory, not a {type(pointer).__name__}: {cure}")
    return pointers.span(pointer, operator.index(nbytes), role)


def number_type(value: Any) -> np.dtype[Any] | None:
    """Bytes and structs may stand for anything."""
    dtype = getattr(value, "dtype", None)
    return dtype if dtype is not None and dtype.kind in "iufc" and dtype.itemsize > 1 else None


def _note_contents(pointer: Any, nbytes: int, dtype: np.dtype[Any] | None) -> None:
    if isinstance(pointer, Pointer):
        pointer._is_scratch = False
        pointer._holds = dtype if nbytes == pointer._bytes().size else None


def doubt_contents(pointer: Any, target: Any) -> None:
    """Before its bytes are read as the elements of `target`."""
    held, wanted = getattr(pointer, "_holds", None), number_type(target)
    if held is None or wanted is None or held.itemsize == 1:
        return
    kinds = {
        np.finfo(x).dtype if x.kind in "fc" else x.itemsize  # Signs and pairs do not matter.
        for x in (held, wanted)
    }
    if len(kinds) > 1 and pointer._bytes().any():
        warn_user(
            f"this device memory holds {held}, and is copied to an array of {wanted}. Nothing is "
            f"converted, so the values are garbage. Make the array with `dtype=np.{held}`.",
            KernelWarning,
        )


@published(routine="cuMemcpyHtoD")
def memcpy_htod(dest: Any, src: Any) -> None:
    if isinstance(src, Pointer):
        raise TypeError("memcpy_htod(dest, src) takes the device's memory first")
    data = host_bytes(src)
    device_bytes(dest, data.size, "the target")[:] = data
    _note_contents(dest, data.size, number_type(src))
    transfers.note("to_device", data.size)


@published(routine="cuMemcpyDtoH")
def memcpy_dtoh(dest: Any, src: Any) -> None:
    if isinstance(dest, Pointer):
        raise TypeError("memcpy_dtoh(dest, src) takes the host's array first")
    data = host_bytes(dest, is_written=True)
    data[:] = device_bytes(src, data.size, "the source")
    transfers.note("to_host", data.size)
    doubt_contents(src, dest)


@published(routine="cuMemcpyDtoD")
def memcpy_dtod(dest: Any, src: Any, size: int) -> None:
    device_bytes(dest, size, "the target")[:] = device_bytes(src, size, "the source")
    _note_contents(dest, size, getattr(src, "_holds", None))


@published()
def memcpy_peer(
    dest: Any, src: Any, size: int, dest_context: Any = None, src_context: Any = None
) -> None:
    memcpy_dtod(dest, src, size)


def _filler(dtype: Any) -> Callable[..., None]:
    @published(routine="cuMemset")
    def memset(dest: Any, data: int, size: int) -> None:
        """`size` counts elements."""
        value = dtype(operator.index(data))
        device_bytes(dest, size * value.nbytes, "the target").view(dtype)[:] = value
        _note_contents(dest, 0, None)

    return memset


def _on_stream(function: Callable[..., None], count: int) -> Callable[..., None]:
    """The stream follows `count` arguments."""

    @published()
    def in_turn(*args: Any, stream: Any = None, **kwargs: Any) -> None:
        check_stream(args[count] if len(args) > count else stream)
        function(*args[:count], **kwargs)

    return in_turn


memset_d8, memset_d16, memset_d32 = map(_filler, (np.uint8, np.uint16, np.uint32))
memset_d8_async, memset_d16_async, memset_d32_async = (
    _on_stream(function, 3) for function in (memset_d8, memset_d16, memset_d32)
)
memcpy_htod_async, memcpy_dtoh_async = _on_stream(memcpy_htod, 2), _on_stream(memcpy_dtoh, 2)
memcpy_dtod_async, memcpy_peer_async = _on_stream(memcpy_dtod, 3), _on_stream(memcpy_peer, 5)


@published()
def to_device(bf_obj: Any) -> DeviceAllocation:
    """In C order."""
    data = np.ascontiguousarray(bf_obj if isinstance(bf_obj, np.ndarray) else memoryview(bf_obj))
    memcpy_htod(made := mem_alloc(data.nbytes), data)
    return made


@published()
def from_device(devptr: Any, shape: Any, dtype: Any, order: Any = "C") -> NDArray[Any]:
    memcpy_dtoh(made := np.empty(shape, dtype, order), devptr)
    return made


@published()
def from_device_like(devptr: Any, other_ary: NDArray[Any]) -> NDArray[Any]:
    memcpy_dtoh(made := np.empty_like(other_ary), devptr)
    return made


@published(routine="cuMemcpy2D")
class Memcpy2D:
    """A copy of a box of bytes. Set its attributes, and call it."""

    width_in_bytes = height = 0
    depth = 1
    src_x_in_bytes = src_y = src_z = src_pitch = src_height = 0
    dst_x_in_bytes = dst_y = dst_z = dst_pitch = dst_height = 0

    def __init__(self) -> None:
        self._ends: dict[str, Callable[[int], Bytes]] = {}  # Each takes a number of bytes.

    def set_src_host(self, buffer: Any) -> None:
        self._ends["src"] = lambda nbytes: host_bytes(buffer)

    def set_dst_host(self, buffer: Any) -> None:
        self._ends["dst"] = lambda nbytes: host_bytes(buffer, is_written=True)

    def set_src_device(self, pointer: Any) -> None:
        self._ends["src"] = lambda nbytes: device_bytes(pointer, nbytes, "the source")

    def set_dst_device(self, pointer: Any) -> None:
        self._ends["dst"] = lambda nbytes: device_bytes(pointer, nbytes, "the target")
        if isinstance(pointer, Pointer):
            pointer._holds = None

    def set_src_array(self, array: Any) -> None:
        raise no_textures("A copy of a CUDA array")

    set_dst_array = set_src_array

    def __call__(self, stream: Any = None, aligned: bool = False) -> None:
        if self.width_in_bytes and self.height and self.depth:
            self._box("dst")[...] = self._box("src")

    def _box(self, end: str) -> Bytes:
        names = ("x_in_bytes", "y", "z", "pitch", "height")
        x, y, z, pitch, rows = (getattr(self, f"{end}_{name}") for name in names)
        pitch, rows = pitch or x + self.width_in_bytes, rows or y + self.height
        if end not in self._ends or pitch < self.width_in_bytes:
            raise CudaError(INVALID_VALUE, f"{end} is not set, or its pitch is less than the width")
        shape, strides = (self.depth, self.height, self.width_in_bytes), (pitch * rows, pitch, 1)
        start = (z * rows + y) * pitch + x
        needed = start + ((self.depth - 1) * rows + self.height - 1) * pitch + self.width_in_bytes
        if (data := self._ends[end](needed)).size < needed:
            raise CudaError(INVALID_VALUE, f"{end} has {data.size:,} bytes, and not {needed:,}")
        return np.ndarray(shape, np.uint8, data, start, strides)


@published()
class Memcpy3D(Memcpy2D):
    pass
