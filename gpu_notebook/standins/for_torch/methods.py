"""What is done with cuda tensors that is no ordinary operation, such as printing one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from gpu_notebook.standins.for_torch import operations, private, storages, tensors
from gpu_notebook.standins.for_torch.replacing import names
from gpu_notebook.standins.for_torch.tensors import BASE_OF, device_for, gpu_of, handles

_Args = tuple[Any, ...]
_Keywords = dict[str, Any]
_Tensor: Any = torch.Tensor
_FACTS = names("shape dtype ndim requires_grad is_leaf grad_fn layout is_sparse is_nested")
_QUERIES = names("""
    size dim numel stride is_contiguous is_floating_point is_complex element_size item tolist
    storage_offset untyped_storage __len__ __bool__ __int__ __float__ __index__ __hash__
""")


def _answer(functions: list[Any], value: Callable[[int], Any]) -> None:
    """`value` is given the tensor's GPU."""
    handles(*functions)(lambda _, args, kwargs: value(tensors.GPU_OF[type(args[0])]))


_answer([_Tensor.device.__get__], device_for)
_answer([_Tensor.is_cuda.__get__], lambda gpu: True)
_answer([_Tensor.is_cpu.__get__], lambda gpu: False)
_answer([_Tensor.is_shared], lambda gpu: True)
_answer([_Tensor.get_device, torch.get_device], lambda gpu: gpu)
_answer([_Tensor.record_stream], lambda gpu: None)  # Work has ended when its call returns.


@handles(*(getattr(_Tensor, x).__get__ for x in _FACTS), *(getattr(_Tensor, x) for x in _QUERIES))
def _as_on_cpu(function: Any, args: _Args, kwargs: _Keywords) -> Any:
    return function(*args, **kwargs)


@handles(_Tensor.share_memory_)
def _share_memory(_: Any, args: _Args, kwargs: _Keywords) -> Any:
    return args[0]


@handles(_Tensor.numpy, _Tensor.__array__)
def _numpy(function: Any, args: _Args, kwargs: _Keywords) -> Any:
    if kwargs.get("force"):
        return function(args[0].detach().clone(), force=True)
    raise TypeError(
        f"can't convert {device_for(gpu_of(args[0]))} device type tensor to numpy. "
        "Use Tensor.cpu() to copy the tensor to host memory first."
    )


@handles(_Tensor.apply_, _Tensor.map_, _Tensor.map2_)
def _only_for_cpu(function: Any, args: _Args, kwargs: _Keywords) -> Any:
    raise TypeError(f"{function.__name__} is only implemented on CPU tensors")


@handles(_Tensor.__repr__)
def _repr(_: Any, args: _Args, kwargs: _Keywords) -> Any:
    (tensor,) = args
    with private.as_cuda():
        if isinstance(tensor, torch.nn.Parameter):  # It has written its own first line.
            tensor = tensor.detach().requires_grad_(tensor.requires_grad)
        text: str = private.tensor_text(tensor, **kwargs)
    return f"t{text[1:]}" if text.startswith("Tensor(") else text  # It is taken for a subclass.


@handles(_Tensor.__format__)
def _format(_: Any, args: _Args, kwargs: _Keywords) -> Any:
    tensor, spec = args
    if not tensor.dim() and BASE_OF[type(tensor)] is torch.Tensor:
        return format(tensor.detach().item(), spec)
    with private.as_cuda():
        return object.__format__(tensor, spec)


@handles(_Tensor.__reduce_ex__)
def _reduce(_: Any, args: _Args, kwargs: _Keywords) -> Any:
    """Its storage is saved with its device, so the file is what a GPU would write."""
    return private.reduced(*args)


@handles(_Tensor.__deepcopy__)
def _deepcopy(function: Any, args: _Args, kwargs: _Keywords) -> Any:
    tensor, memo = args
    gpu = gpu_of(tensor)
    tensors.place(tensor, None)  # PyTorch wants a copy of the same class.
    try:
        return tensors.place(function(tensor, memo), gpu)
    finally:
        tensors.place(tensor, gpu)


@handles(torch.nn.functional.scaled_dot_product_attention)
def _attention(function: Any, args: _Args, kwargs: _Keywords) -> Any:
    """The backend that `sdpa_kernel` has chosen may be one that only a GPU has."""
    before = torch.backends.cuda.math_sdp_enabled()
    try:
        torch.backends.cuda.enable_math_sdp(True)
        return operations.operate(function, args, kwargs)
    finally:
        torch.backends.cuda.enable_math_sdp(before)


@handles(_Tensor.resize_, _Tensor.resize_as_)
def _resize(function: Any, args: _Args, kwargs: _Keywords) -> Any:
    tensor, *sizes = args
    storage = tensor.untyped_storage()
    shapes = (each.to("meta") if torch.is_tensor(each) and each.dim() else each for each in sizes)
    count = function(torch.empty(0, device="meta"), *shapes, **kwargs).numel()
    if (tensor.storage_offset() + count) * tensor.element_size() <= storage.nbytes():
        return operations.operate(function, args, kwargs)
    storages.unshare(storage)
    result = operations.operate(function, args, kwargs)
    storages.recount(storage)
    return result
