"""Other libraries' arrays behind one interface, and the tests that tell their kinds apart.

`interop.as_array` chooses the class for one.
"""

from __future__ import annotations

import importlib
import math
import numbers
import sys
from abc import ABC, abstractmethod
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import transfers
from gpu_notebook.backends.interface import Buffer, Device
from gpu_notebook.support import emulated

_FAR = 1 << 51  # No array is so long.
MAX_OVERLAP_WORK: Any = 1_000_000  # NumPy's annotations allow only its own constants.


class Array(ABC):
    """Elements at any strides, in the host's memory or a device's."""

    def __init__(
        self,
        address: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None,
        dtype: np.dtype[Any],
        writable: bool = True,
    ) -> None:
        self.address = address
        self.shape = shape
        self.strides = strides  # None for C order with no gaps.
        self.dtype = dtype
        self.writable = writable
        self.nbytes = math.prod(shape) * dtype.itemsize

    def in_place(self, device: Device) -> Buffer | None:
        """The array's own memory, if `device` can use it as it is."""
        return None

    @abstractmethod
    def to_host(self) -> NDArray[Any]:
        """The elements in NumPy: a copy, or the array itself."""

    @abstractmethod
    def copy_to(self, device: Device, buffer: Buffer) -> None: ...

    @abstractmethod
    def copy_from(self, device: Device, buffer: Buffer) -> None: ...

    def needs_wait(self) -> bool:
        """Whether its owner could touch it too early unless we wait for the device."""
        return False

    def identity(self) -> tuple[object, ...]:
        """Equal for arrays that hold the same bytes in the same order."""
        if self.strides is None:
            return (self.address, self.nbytes)
        return (self.address, self.shape, self.strides, self.dtype.itemsize)

    def overlaps(self, other: Array) -> bool:
        if not (self.nbytes and other.nbytes):
            return False
        if self.strides is None and other.strides is None:
            return -self.nbytes < self.address - other.address < other.nbytes
        if abs(distance := other.address - self.address) >= _FAR:
            return False
        try:  # NumPy reads no element to answer, so only the distance matters.
            a = outline(2 * _FAR, self.shape, self.strides, self.dtype.itemsize)
            b = outline(2 * _FAR + distance, other.shape, other.strides, other.dtype.itemsize)
            return np.shares_memory(a, b, max_work=MAX_OVERLAP_WORK)
        except np.exceptions.TooHardError:
            return True

    def repeats_elements(self) -> bool:
        if self.strides is None or not self.nbytes:
            return False
        return repeats(self.shape, self.strides, self.dtype.itemsize)


def repeats(shape: tuple[int, ...], strides: tuple[int, ...], itemsize: int) -> bool:
    """Whether two indices may lead to the same memory, as in a broadcast array."""
    extent = itemsize
    for stride, length in sorted(zip(map(abs, strides), shape, strict=True)):
        if length > 1 and stride < extent:
            return True
        extent += stride * (length - 1)
    return False


def outline(
    address: int, shape: tuple[int, ...], strides: tuple[int, ...] | None, itemsize: int
) -> NDArray[Any]:
    """An array with these addresses, which does not keep the memory there alive."""
    interface = {
        "version": 3,
        "data": (address, True),
        "shape": shape,
        "strides": strides,
        "typestr": f"|V{itemsize}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


class HostArray(Array):
    def __init__(self, array: NDArray[Any]) -> None:
        strides = None if array.flags.c_contiguous else array.strides
        # NumPy warns about the flag of `broadcast_arrays` results; the interface does not.
        address, read_only = array.__array_interface__["data"]
        super().__init__(address, array.shape, strides, array.dtype, not read_only)
        self._array = array

    def to_host(self) -> NDArray[Any]:
        return self._array.view(self.dtype)

    def copy_to(self, device: Device, buffer: Buffer) -> None:
        device.upload(buffer, self._array)
        if self._crosses_to(device):
            transfers.note("to_device", self.nbytes)

    def copy_from(self, device: Device, buffer: Buffer) -> None:
        device.download(buffer, self._array)
        if self._crosses_to(device):
            transfers.note("to_host", self.nbytes)

    def needs_wait(self) -> bool:
        return True

    def _crosses_to(self, device: Device) -> bool:
        """Whether a copy counts as a transfer."""
        return not device.uses_numpy or emulated.replaces_libraries()


class EmulatedArray(HostArray):
    """An array of CuPy or its kin under emulation. It lies in the heap of the `cpu` device."""

    def in_place(self, device: Device) -> Buffer | None:
        if self.strides is not None or not self.nbytes or not device.holds(self.address):
            return None
        return Buffer(self.address, self.nbytes, self._array.reshape(-1).view(np.uint8))

    def to_host(self) -> NDArray[Any]:
        transfers.note("to_host", self.nbytes)
        return super().to_host().copy()

    def _crosses_to(self, device: Device) -> bool:
        return not device.uses_numpy


def is_on_host(array: Array) -> bool:
    """Whether reading it is no transfer."""
    return type(array) is HostArray


def has_cupy(device: Device) -> bool:
    """Whether CuPy's arrays lie in its memory, as they do in that of `cpu` under emulation."""
    return device.array_library == "cupy" or (device.uses_numpy and emulated.replaces_libraries())


def as_cupy(view: Any) -> Any:
    """A `view` of a device that `has_cupy`, with no copy."""
    if is_cupy(view):
        return view
    interface = SimpleNamespace(__cuda_array_interface__=view.__array_interface__, owner=view)
    return importlib.import_module("cupy").asarray(interface)


def interface_view(value: Any) -> NDArray[Any] | None:
    """What `__cuda_array_interface__` describes. Do not read it unless the host can."""
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None or isinstance(value, type):
        return None
    return np.asarray(SimpleNamespace(__array_interface__={**interface, "version": 3}, owner=value))


def is_from(value: object, library: str, *classes: str) -> bool:
    """Whether `value` is of one of a library's classes. It imports nothing."""
    loaded = sys.modules.get(library)
    return any(isinstance(value, getattr(loaded, name, ())) for name in classes)


def is_number(value: object) -> bool:
    return isinstance(value, float | int | np.generic | numbers.Number)


def is_cupy(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def is_masked(value: object) -> bool:
    return is_from(value, "numpy.ma", "MaskedArray")


def is_dask(value: object) -> bool:
    return is_from(value, "dask.array", "Array")


def is_labeled(value: object) -> bool:
    """Whether it is one array of xarray's, which a Dataset is not."""
    return is_from(value, "xarray", "DataArray", "Variable")


def is_lazy(value: Any) -> bool:
    """Whether it is a Dask array, or a DataArray of one."""
    return value.chunks is not None if is_labeled(value) else is_dask(value)


def unlabeled(value: Any) -> Any:
    """The array that an in-memory DataArray holds. Any other value stays as it is."""
    if not is_labeled(value) or is_lazy(value):
        return value
    variable = getattr(value, "variable", value)
    if is_from(variable, "xarray", "IndexVariable"):
        return np.broadcast_to(variable.values, variable.shape)  # Read-only, as an index is.
    return variable.load().data  # Or what is read from a file might not be kept.
