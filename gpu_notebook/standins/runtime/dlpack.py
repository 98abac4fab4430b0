"""DLPack for device memory. NumPy makes and reads the capsules; we change the device in them."""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.selection import resolve
from gpu_notebook.standins.runtime import memory

CPU, CUDA = 1, 2
# By a capsule's name, where the DLTensor lies in what it points to.
_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    """The start of a DLTensor."""

    _fields_ = [("data", ctypes.c_void_p), ("kind", ctypes.c_int32), ("number", ctypes.c_int32)]


def _tensor_in(capsule: Any) -> _Tensor:
    name = _name_of(capsule)
    if name not in _OFFSETS:
        raise ValueError("A DLPack tensor object cannot be consumed multiple times")
    return _Tensor.from_address(_pointer_of(capsule, name) + _OFFSETS[name])


def capsule_of(array: NDArray[Any], max_version: tuple[int, int] | None = None) -> Any:
    """One that says that the memory is a GPU's, so that NumPy refuses it."""
    return on_device(array.__dlpack__(max_version=max_version), memory.device_of(array))


def on_device(capsule: Any, number: int) -> Any:
    """The same for another library's capsule of device memory."""
    tensor = _tensor_in(capsule)
    tensor.kind, tensor.number = CUDA, number
    return capsule


def view_in(capsule: Any) -> NDArray[Any] | None:
    """Consume a capsule of device memory, whichever device it names. None for the host's memory."""
    tensor = _tensor_in(capsule)
    if tensor.kind == CPU and not resolve("cpu").holds(tensor.data or 0):
        return None
    tensor.kind, tensor.number = CPU, 0
    array = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    return memory.over(memory.address_of(array), array.shape, array.dtype, array, array.strides)
