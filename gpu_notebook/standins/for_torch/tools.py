"""PyTorch's tools that would go to a real GPU: its profiler, its compiler and cuDNN."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from gpu_notebook.standins.for_torch import storages, tensors
from gpu_notebook.standins.for_torch.replacing import constant, provide, wrap
from gpu_notebook.support.tracebacks import warn_user

_Function = Callable[..., Any]
_NOT_COMPILED = "torch.compile leaves code for the emulated GPU as it is. The results are the same."


def _profile(function: _Function, profile: Any, *args: Any, **kwargs: Any) -> None:
    """The GPU's operations are the CPU's, and are listed as those."""
    if kwargs.pop("use_cuda", False) or kwargs.get("use_device") == "cuda":
        kwargs |= {"use_device": None, "use_cpu": True}
    function(profile, *args, **kwargs)


def _compile(function: _Function, model: Any = None, **options: Any) -> Any:
    if model is None:
        return functools.partial(_compile, function, **options)
    compiled = function(model, **options)
    if not isinstance(compiled, torch.nn.Module):
        return functools.wraps(compiled)(_unless_on_gpu(compiled, model))
    compiled.forward = _unless_on_gpu(compiled.forward, model)
    return compiled


def _unless_on_gpu(compiled: _Function, plain: _Function) -> _Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        given = tensors.among((*args, *kwargs.values()))
        is_on_gpu = any(tensors.gpu_of(each) is not None for each in given)
        if is_on_gpu or (not given and storages.is_any_allocated()):
            warn_user(_NOT_COMPILED, UserWarning)
            return plain(*args, **kwargs)
        return compiled(*args, **kwargs)

    return call


def install() -> None:
    wrap(torch.autograd.profiler.profile, "__init__", _profile)
    wrap(torch, "compile", _compile)
    provide(torch.backends.cudnn.m, is_acceptable=constant(False))  # type: ignore[attr-defined]
