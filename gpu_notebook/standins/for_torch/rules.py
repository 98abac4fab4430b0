"""What PyTorch refuses on a GPU, though the CPU that does the work would allow it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from gpu_notebook.standins.for_torch import private, tensors
from gpu_notebook.standins.for_torch.replacing import names
from gpu_notebook.standins.for_torch.tensors import device_for, gpu_of

# The first tensor decides where the result is. The others give a shape, or are copied.
_FOLLOW_THE_FIRST = names("""
    copy_ view_as expand_as reshape_as resize_as_ is_same_size is_set_to result_type new_tensor
    _has_compatible_shallow_copy_type _foreach_copy_ module_load tensor_split ctc_loss
    _pack_padded_sequence _pad_packed_sequence register_post_accumulate_grad_hook
""")
# A tensor with no axes may stand for an integer in these, on any device.
_TAKE_INTEGERS = names("""
    __getitem__ __setitem__ view reshape expand repeat narrow select split chunk topk roll unfold
    new_zeros new_ones new_empty new_full one_hot pad
""")
_INDEXING = ("__getitem__", "__setitem__", "index_put", "index_put_")
_RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu")  # Their batch sizes stay on the CPU.
_IN_PLACE = {f"__i{name}__" for name in names("add sub mul truediv floordiv mod pow and or xor")}
# By the name of the kernel that is missing.
PRODUCTS = {
    **dict.fromkeys(("mm", "matmul", "__matmul__", "addmm", "linear"), "addmm_cuda"),
    **dict.fromkeys(("bmm", "baddbmm"), "baddbmm_cuda"),
    "mv": "addmv_impl_cuda",
    "dot": "dot",
}
TYPE_NAMES = {
    torch.uint8: "Byte",
    torch.int8: "Char",
    torch.int16: "Short",
    torch.int32: "Int",
    torch.int64: "Long",
    torch.bool: "Bool",
    torch.float16: "Half",
    torch.bfloat16: "BFloat16",
    torch.float32: "Float",
    torch.float64: "Double",
}


def gpu_of_result(name: str, args: Sequence[Any], operands: list[torch.Tensor]) -> int | None:
    """For operands whose classes differ. Raises RuntimeError unless they may be mixed."""
    first = tensors.recovered(operands[0])
    if name in _FOLLOW_THE_FIRST:
        return gpu_of(first)
    if "." in name:  # An overload in `torch.ops`, which a dispatch mode calls with C++'s tensors.
        return tensors.first_gpu(operands)
    if name in _RECURRENT:
        operands = [each for each in operands if each.is_floating_point()]
    operands = [tensors.recovered(each) for each in operands if not private.is_transformed(each)]
    if name in _TAKE_INTEGERS:
        operands = [each for each in operands if each is first or not _is_integer(each)]
    if name in _INDEXING:
        return _indexed(name, args, operands)
    is_in_place = name in _IN_PLACE or (name.endswith("_") and not name.endswith("__"))
    written = first if is_in_place else None
    counted = (each for each in operands if not _is_scalar(each) or each is written)
    return _common(counted)


def check_product(name: str, operand: torch.Tensor) -> None:
    """cuBLAS multiplies no integers."""
    if not (operand.is_floating_point() or operand.is_complex()):
        dtype = TYPE_NAMES.get(operand.dtype, operand.dtype)
        raise NotImplementedError(f"\"{PRODUCTS[name]}\" not implemented for '{dtype}'")


def _indexed(name: str, args: Sequence[Any], operands: list[torch.Tensor]) -> int | None:
    gpu = gpu_of(args[0])
    indices = [each for each in tensors.among(args[1:2]) if any(each is x for x in operands)]
    if any(gpu_of(index) not in (None, gpu) for index in indices):
        raise RuntimeError(
            "indices should be either on cpu or on the same device as the indexed tensor "
            f"({device_for(gpu)})"
        )
    values = tensors.among(args[2:3])
    if indices and values and values[0].dim():  # With slices alone, the assignment is a copy.
        _common([args[0], *values])
    return gpu


def _common(operands: Any) -> int | None:
    first, *others = dict.fromkeys(map(gpu_of, operands)) or [None]
    if others:
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices, "
            f"{device_for(first)} and {device_for(others[0])}!"
        )
    return first


def _is_scalar(tensor: torch.Tensor) -> bool:
    return gpu_of(tensor) is None and not tensor.dim()


def _is_integer(tensor: torch.Tensor) -> bool:
    return not tensor.dim() and not tensor.is_floating_point()
