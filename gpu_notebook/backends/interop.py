"""Taking what users pass as an Array: NumPy's, xarray's, and whatever DLPack can share."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from gpu_notebook.backends.arrays import Array, HostArray, unlabeled
from gpu_notebook.backends.structured import bfloat16

_DLPACK_CUDA = (2, 13)  # Device and managed memory.


def as_array(value: Any) -> Array | None:
    """`value` as an Array, or None if it is not one. TypeError if it cannot be shared."""
    if not isinstance(value, np.ndarray):
        value = unlabeled(value)
    if isinstance(value, np.ndarray):
        if hasattr(value, "_mask"):
            raise TypeError("a masked array would lose its mask; pass `.filled(value)`")
        return HostArray(np.asarray(value))
    if isinstance(value, type) or not hasattr(value, "__dlpack_device__"):
        return None
    try:
        return _from_dlpack(value)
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
    if value.__dlpack_device__()[0] in _DLPACK_CUDA:
        from gpu_notebook.backends.cuda.arrays import CudaArray

        return CudaArray(value)
    return HostArray(np.from_dlpack(value))
