"""Whether an array that is shared through DLPack may be written. CuPy does not ask."""

from __future__ import annotations

import ctypes
from typing import Any

_VERSIONED = b"dltensor_versioned"
_FLAGS_OFFSET = 24  # In DLManagedTensorVersioned, after its version and two pointers.
_READ_ONLY, _IS_COPIED = 1, 2

_is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Export:
    """Stands for an array in a call of `from_dlpack`, after which `is_writable` is known.

    DLPack before 1.0, as in JAX, cannot say. That counts as read-only, as it does in NumPy.
    """

    is_writable = False

    def __init__(self, array: Any) -> None:
        self._array = array

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._array.__dlpack__(**options)
        if _is_valid(capsule, _VERSIONED):
            flags = ctypes.c_uint64.from_address(_pointer(capsule, _VERSIONED) + _FLAGS_OFFSET)
            self.is_writable = not flags.value & (_READ_ONLY | _IS_COPIED)
        return capsule
