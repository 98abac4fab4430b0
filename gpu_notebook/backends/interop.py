"""Taking what users pass as an Array: NumPy's, xarray's, and whatever DLPack can share."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from gpu_notebook.backends.arrays import Array, EmulatedArray, HostArray, interface_view, unlabeled
from gpu_notebook.backends.selection import resolve
from gpu_notebook.backends.structured import bfloat16
from gpu_notebook.support import emulated

_DLPACK_CUDA = (2, 13)  # Device and managed memory.


def as_array(value: Any) -> Array | None:
    """`value` as an Array, or None if it is not one. TypeError if it cannot be shared."""
    if not isinstance(value, np.ndarray):
        value = unlabeled(value)
    if isinstance(value, np.ndarray):
        if hasattr(value, "_mask"):
            raise TypeError("a masked array would lose its mask; pass `.filled(value)`")
        return HostArray(np.asarray(value))
    if isinstance(value, type):
        return None
    try:
        return _from_dlpack(value) if hasattr(value, "__dlpack_device__") else _emulated(value)
    except (BufferError, RuntimeError, ValueError, ImportError) as error:
        raise TypeError(f"this {type(value).__name__} cannot be shared: {error}") from None


def _from_dlpack(value: Any) -> Array:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        if value.requires_grad and not torch.is_grad_enabled():  # As in an `autograd.Function`.
            value = value.detach()
        if value.is_neg():  # DLPack would drop the sign.
            raise BufferError("its negation is pending; pass `.resolve_neg()`")
        if value.dtype == torch.bfloat16 and not value.requires_grad:
            bits = _from_dlpack(value.view(torch.uint16))  # NumPy cannot import bfloat16.
            bits.dtype = bfloat16()
            return bits
    if array := _emulated(value):
        return array
    if value.__dlpack_device__()[0] in _DLPACK_CUDA:
        from gpu_notebook.backends.cuda.arrays import CudaArray

        return CudaArray(value)
    return HostArray(np.from_dlpack(value))


def _emulated(value: Any) -> Array | None:
    """With `--force`, a library that has no stand-in may still have a real GPU's memory."""
    if not emulated.replaces_libraries() or (view := interface_view(value)) is None:
        return None
    array = EmulatedArray(view)
    return array if not array.nbytes or resolve("cpu").holds(array.address) else None
