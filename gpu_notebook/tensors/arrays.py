"""A tensor among other libraries' arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.arrays import Array, HostArray
from gpu_notebook.backends.interface import Buffer, Device
from gpu_notebook.backends.interop import as_array
from gpu_notebook.backends.selection import resolve
from gpu_notebook.codegen.dialects import CUDA
from gpu_notebook.tensors import dispatch
from gpu_notebook.tensors.conversion import cast, from_python, storage_dtype
from gpu_notebook.tensors.storage import Elements, Storage
from gpu_notebook.tensors.tensor import Tensor

_APART = 52  # Made-up addresses differ by 2**52 or more, so no two storages seem to overlap.


class TensorArray(Array):
    """One whose tape has not run has a made-up address, which serves to check a recorded launch."""

    def __init__(self, tensor: Tensor) -> None:
        elements = self.elements = tensor._storage
        base, layout, size = elements.base, elements.layout, elements.dtype.itemsize
        address = -(id(base) << _APART) if base.buffer is None else base.buffer.address
        strides = None if layout.is_contiguous else tuple(size * n for n in layout.strides)
        address += size * layout.offset
        super().__init__(address, elements.shape, strides, elements.dtype, base.writable)
        self.tensor = tensor

    def in_place(self, device: Device) -> Buffer | None:
        return buffer_of(self.elements) if device is self.elements.device else None

    def to_host(self) -> NDArray[Any]:
        return self.tensor.numpy()

    def copy_to(self, device: Device, buffer: Buffer) -> None:
        if device is self.elements.device:
            target = Storage(device, self.shape, self.dtype, buffer)
            dispatch.overwrite(target, self.tensor._readable())
        else:
            device.upload(buffer, self.to_host())

    def copy_from(self, device: Device, buffer: Buffer) -> None:
        dispatch.overwrite(self.elements, Storage(device, self.shape, self.dtype, buffer))


def buffer_of(elements: Elements) -> Buffer | None:
    """Their own memory, if a kernel can take it. Only CUDA C++ takes a pointer into a buffer."""
    if elements.is_whole:
        return elements.base.memory()
    is_usable = elements.layout.is_contiguous and elements.device.dialect is CUDA
    return elements.span() if is_usable else None


def source_of(data: object) -> Array | None:
    """A tensor or any other library's array as an Array; None for anything else."""
    return TensorArray(data) if isinstance(data, Tensor) else as_array(data)


def copy_of(source: Array, device: Device) -> Storage:
    buffer = device.allocate(source.nbytes)
    source.copy_to(device, buffer)
    return Storage(device, source.shape, source.dtype, buffer)


def stored(data: Any, dtype: np.dtype[Any] | None, device: str | None) -> Storage:
    """A copy of any data on a device. It is made at once, even in a tape."""
    source = source_of(data) or HostArray(from_python(data, dtype))
    dtype = storage_dtype(source.dtype) if dtype is None else dtype
    if source.dtype != dtype:
        source = HostArray(cast(source.to_host(), dtype))
    return copy_of(source, resolve(device))
