"""Tensor: an array that stays on a device."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpu_notebook.devices.arrays import Array, HostArray, as_array
from gpu_notebook.devices.dtypes import is_bfloat16
from gpu_notebook.devices.interface import Buffer, Device
from gpu_notebook.devices.selection import resolve
from gpu_notebook.devices.tracebacks import public
from gpu_notebook.errors import Error
from gpu_notebook.tape.conversion import cast, from_python

_MOST_SHOWN_BYTES = 64 << 20


class Tensor:
    """An array in a device's memory, which kernels use with no copy. Make one with `gn.tensor`."""

    __module__ = "gpu_notebook"
    __slots__ = ("__weakref__", "_buffer", "_device", "_dtype", "_name", "_shape", "_writable")

    _buffer: Buffer
    _device: Device
    _dtype: np.dtype[Any]
    _name: str | None
    _shape: tuple[int, ...]
    _writable: bool

    @public
    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("make a tensor with `gn.tensor(data)`, `gn.zeros` or `gn.empty`")

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype of the elements."""
        return self._dtype

    @property
    def device(self) -> str:
        """The name of the device that holds it."""
        return self._device.name

    @property
    def name(self) -> str | None:
        """The name that it was given, if any."""
        return self._name

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._shape)

    @public
    def numpy(self) -> NDArray[Any]:
        """A copy in NumPy, made after all earlier launches have finished."""
        array = np.empty(self._shape, self._dtype)
        self._device.download(self._buffer, array)
        return array

    @public
    def item(self) -> Any:
        """The only element, as a Python value."""
        if self.size != 1:
            raise ValueError(f"item() needs a tensor of one element, not of shape {self._shape}")
        return self.numpy().item()

    @public
    def assign(self, data: Any) -> None:
        """Overwrite the elements in place, from data of the same shape or from one number."""
        if not self._writable:
            raise ValueError(f"cannot assign to `{self._name}`, which is declared const")
        source = source_of(data)
        if source is not None and (source.shape, source.dtype) == (self._shape, self._dtype):
            own = TensorArray(self)
            if not source.overlaps(own):
                source.copy_to(self._device, self._buffer)
                return
        array = from_python(data, self._dtype) if source is None else source.to_host().copy()
        if self._dtype.kind in "biu" and array.size:
            _check_whole(array.dtype, self._dtype)
        array = cast(array, self._dtype)
        if array.shape not in (self._shape, ()):
            raise ValueError(
                f"cannot assign data of shape {array.shape} to a tensor of shape {self._shape}"
            )
        self._device.upload(self._buffer, np.broadcast_to(array, self._shape))

    @public
    def to(self, device: str) -> Tensor:
        """This tensor if it is on that device already, else a copy there."""
        target = resolve(device)
        return self if target is self._device else copy_of(TensorArray(self), target, self._name)

    @public
    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a tensor with no axes has no len()")
        return self._shape[0]

    @public
    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"a tensor of shape {self._shape} is neither true nor false")
        return bool(self.item())

    @public
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tensor becomes a NumPy array only by a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        if not self._writable:
            raise BufferError(f"`{self._name}` is declared const; `.numpy()` gives a copy")
        return self._device.view(self._buffer, self._shape, self._dtype).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        view = self._device.view(self._buffer, self._shape, self._dtype)
        kind, index = view.__dlpack_device__()
        return kind, index

    def __copy__(self) -> Tensor:
        return copy_of(TensorArray(self), self._device, self._name)

    def __deepcopy__(self, memo: object) -> Tensor:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.numpy(), self.device, self._name)

    def __repr__(self) -> str:
        details = f"dtype={self._dtype}, device={self.device!r}"
        if self._name is not None:
            details += f", name={self._name!r}"
        if 0 < self._buffer.nbytes <= _MOST_SHOWN_BYTES:
            try:
                values = np.array2string(self.numpy(), separator=", ", prefix="tensor(")
            except Error:  # A broken device must not break debuggers and tracebacks too.
                values = "..."
            if "..." not in values:
                return f"tensor({values}, {details})"
            return f"tensor({values}, shape={self._shape}, {details})"
        return f"tensor(..., shape={self._shape}, {details})"


class TensorArray(Array):
    """A tensor among other libraries' arrays."""

    def __init__(self, tensor: Tensor) -> None:
        address = tensor._buffer.address
        super().__init__(address, tensor._shape, None, tensor._dtype, tensor._writable)
        self._tensor = tensor

    def in_place(self, device: Device) -> Buffer | None:
        return self._tensor._buffer if device is self._tensor._device else None

    def to_host(self) -> NDArray[Any]:
        return self._tensor.numpy()

    def copy_to(self, device: Device, buffer: Buffer) -> None:
        if device is self._tensor._device:
            device.copy(buffer, self._tensor._buffer)
        else:
            device.upload(buffer, self.to_host())

    def copy_from(self, device: Device, buffer: Buffer) -> None:
        device.copy(self._tensor._buffer, buffer)


def source_of(data: object) -> Array | None:
    """A tensor or any other library's array as an Array; None for anything else."""
    return TensorArray(data) if isinstance(data, Tensor) else as_array(data)


def wrap(
    device: Device,
    buffer: Buffer,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    name: str | None,
    writable: bool = True,
) -> Tensor:
    """A tensor over the whole of a buffer."""
    if not isinstance(name, str | None):
        raise TypeError(f"a tensor's name is a string, not {type(name).__name__}")
    tensor = object.__new__(Tensor)
    tensor._device, tensor._buffer, tensor._shape, tensor._dtype = device, buffer, shape, dtype
    tensor._name, tensor._writable = name, writable
    return tensor


def copy_of(source: Array, device: Device, name: str | None) -> Tensor:
    tensor = wrap(device, device.allocate(source.nbytes), source.shape, source.dtype, name)
    source.copy_to(device, tensor._buffer)
    return tensor


def _check_whole(source: np.dtype[Any], target: np.dtype[Any]) -> None:
    if source.kind == "f" or is_bfloat16(source) or (target.kind == "b" and source.kind != "b"):
        raise TypeError(
            f"assigning {source} data to a tensor of {target} would lose information; "
            f"convert it first with `.astype(np.{target})`"
        )


def _unpickle(array: NDArray[Any], device: str, name: str | None) -> Tensor:
    return copy_of(HostArray(array), resolve(device), name)
