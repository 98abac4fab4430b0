"""Sharing a cuda tensor's memory with the other libraries, and theirs with PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gpu_notebook.standins.for_torch import private, storages, tensors
from gpu_notebook.standins.for_torch.replacing import wrap
from gpu_notebook.standins.runtime import dlpack, memory


def share(tensor: torch.Tensor) -> None:
    """From now on, kernels can use a cuda tensor's address."""
    gpu, storage = tensors.gpu_of(tensor), storages.storage_of(tensor)
    if gpu is not None and storage is not None:
        storages.share(storage, gpu)


def adopted(value: Any) -> Any:
    """Another library's device array becomes a tensor on its memory. Other values stay."""
    if isinstance(value, torch.Tensor | np.ndarray | list | tuple | int | float):
        return value
    view = memory.view_of(value)
    return value if view is None else _tensor_on(view)


def _tensor_on(view: NDArray[Any]) -> torch.Tensor:
    tensor, gpu = torch.from_numpy(view), memory.device_of(view)
    if view.size:
        storages.claim(tensor.untyped_storage(), gpu, memory.buffer_of(view))
    return tensors.place(tensor, gpu)


@tensors.handles(torch.Tensor.data_ptr)
def _data_ptr(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    share(args[0])
    return function(*args, **kwargs)


@tensors.handles(torch.Tensor.__cuda_array_interface__.__get__)
def _interface(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    (tensor,) = args
    if tensor.layout != torch.strided:
        raise AttributeError("Can't get __cuda_array_interface__ on a sparse tensor")
    if tensor.requires_grad:
        raise RuntimeError(
            "Can't get __cuda_array_interface__ on Variable that requires grad. Use var.detach()."
        )
    share(tensor)
    size = tensor.element_size()
    name = str(tensor.dtype).removeprefix("torch.")
    return {
        "typestr": "<V2" if tensor.dtype == torch.bfloat16 else np.dtype(name).str,
        "shape": tuple(tensor.shape),
        "strides": None if tensor.is_contiguous() else tuple(n * size for n in tensor.stride()),
        "data": (tensor.data_ptr() if tensor.numel() else 0, False),
        "version": 2,
    }


@tensors.handles(torch.Tensor.__dlpack_device__)
def _dlpack_device(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return dlpack.CUDA, tensors.gpu_of(args[0])


@tensors.handles(torch.Tensor.__dlpack__)
def _dlpack(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    share(args[0])
    kept = {key: value for key, value in kwargs.items() if key not in ("stream", "dl_device")}
    capsule = function(args[0], **kept)
    return dlpack.on_device(capsule, tensors.GPU_OF[type(args[0])])


def _to_dlpack(function: Callable[..., Any], tensor: torch.Tensor, **kwargs: Any) -> Any:
    return (
        function(tensor, **kwargs)
        if tensors.gpu_of(tensor) is None
        else tensor.detach().__dlpack__()
    )


def _from_dlpack(function: Callable[..., Any], value: Any, **kwargs: Any) -> Any:
    if isinstance(value, torch.Tensor) and tensors.gpu_of(value) is not None:
        with private.as_cpu():
            tensor = tensors.recovered(value.detach())
    elif hasattr(value, "__cuda_array_interface__"):
        tensor = adopted(value)
    elif type(value).__name__ == "PyCapsule" and (view := dlpack.view_in(value)) is not None:
        tensor = _tensor_on(view)
    else:
        return function(value, **kwargs)
    return tensor.to(kwargs.get("device") or tensor.device, copy=bool(kwargs.get("copy")))


def install() -> None:
    wrap(torch.utils.dlpack, "from_dlpack", _from_dlpack)
    wrap(torch.utils.dlpack, "to_dlpack", _to_dlpack)
    torch.from_dlpack = torch.utils.dlpack.from_dlpack
    torch.to_dlpack = torch.utils.dlpack.to_dlpack
