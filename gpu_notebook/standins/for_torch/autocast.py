"""An operation within CUDA's `autocast`. The CPU's does it, but for those listed here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from gpu_notebook.standins.for_torch.replacing import names

# CUDA's autocast does these in float32, and the CPU's does not.
_IN_FLOAT32 = names("""
    __pow__ __rpow__ __rdiv__ __rtruediv__ acos asin cosh cosine_similarity cumprod cumsum dist
    erfinv exp expm1 group_norm layer_norm log log10 log1p log2 log_softmax logsumexp norm normalize
    pdist pow reciprocal renorm rsqrt sinh softmax softmin softplus sum tan
""")
# Most CPUs do these ten times as slowly in 16 bits. A GPU, too, sums their products in float32.
_PRODUCTS = names("""
    __matmul__ addmm baddbmm bmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d
    conv_transpose3d einsum linear matmul mm multi_head_attention_forward
    scaled_dot_product_attention
""")
_CAST = (torch.float32, torch.half, torch.bfloat16)


def run(name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    narrow = torch.get_autocast_dtype("cuda")
    if name == "binary_cross_entropy":
        raise RuntimeError(
            "torch.nn.functional.binary_cross_entropy and torch.nn.BCELoss are unsafe to autocast. "
            "Drop the sigmoid, and use binary_cross_entropy_with_logits or BCEWithLogitsLoss."
        )
    if kwargs.get("out") is not None:
        return function(*args, **kwargs)
    if name in _IN_FLOAT32:
        return function(*_cast(args, torch.float32), **kwargs)
    if name in _PRODUCTS:
        args, kwargs = _cast(_cast((args, kwargs), narrow), torch.float32)
        return _cast(function(*args, **kwargs), narrow)
    was_enabled, dtype = torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")
    try:
        torch.set_autocast_enabled("cpu", True)
        torch.set_autocast_dtype("cpu", narrow)
        return function(*args, **kwargs)
    finally:
        torch.set_autocast_enabled("cpu", was_enabled)
        torch.set_autocast_dtype("cpu", dtype)


def _cast(value: Any, dtype: torch.dtype) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_cast(each, dtype) for each in value)
    if type(value) is dict:
        return {key: _cast(each, dtype) for key, each in value.items()}
    return value.to(dtype) if isinstance(value, torch.Tensor) and value.dtype in _CAST else value
