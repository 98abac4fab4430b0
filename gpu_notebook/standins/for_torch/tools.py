"""PyTorch's tools that would go to a real GPU: its profiler, compilers and transforms."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from gpu_notebook.standins.for_torch import private, storages, tensors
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
        is_on_gpu = tensors.first_gpu(args, kwargs) is not None
        if is_on_gpu or (not tensors.among((args, kwargs)) and storages.is_any_allocated()):
            warn_user(_NOT_COMPILED, UserWarning)
            return plain(*args, **kwargs)
        return compiled(*args, **kwargs)

    return call


def _make_fake(function: _Function, converter: Any, mode: Any, t: Any, *a: Any, **k: Any) -> Any:
    """A backward pass through a fake cuda tensor would abort the process."""
    if tensors.gpu_of(t) is not None:
        raise NotImplementedError(
            "PyTorch cannot trace tensors of the emulated GPU, as torch.export and "
            "torch.library.opcheck do: give it CPU tensors"
        )
    return function(converter, mode, t, *a, **k)


def _placing(function: _Function, /, *args: Any, **kwargs: Any) -> Any:
    """For `torch.func`, within which tensors are of its own class."""
    result = function(*args, **kwargs)
    if (gpu := tensors.first_gpu(args, kwargs)) is not None:
        tensors.place_all(result, gpu, but=tensors.among((args, kwargs)))
    return result


def _transform(function: _Function, *args: Any, **kwargs: Any) -> Any:
    transformed = function(*args, **kwargs)
    return functools.wraps(transformed)(lambda *a, **k: _placing(transformed, *a, **k))


def _vjp(function: _Function, *args: Any, **kwargs: Any) -> Any:
    output, backward, *more = _placing(function, *args, **kwargs)
    return output, functools.partial(_placing, backward), *more


def _data_parallel(_: _Function, parallel: Any, *args: Any, **kwargs: Any) -> Any:
    """The first GPU takes the whole batch."""

    def moved(value: Any) -> Any:
        if type(value) is dict:
            return {key: moved(item) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(moved, value))
        return value.cuda(parallel.device_ids[0]) if torch.is_tensor(value) else value

    return parallel.module(*moved(args), **moved(kwargs))


def install() -> None:
    wrap(*private.MAKE_FAKE, _make_fake)
    wrap(torch.nn.DataParallel, "forward", _data_parallel)
    for name in "vmap", "grad", "grad_and_value", "jacrev", "jacfwd", "hessian":
        wrap(torch.func, name, _transform)
    torch.vmap = torch.func.vmap
    wrap(torch.func, "jvp", _placing)
    wrap(torch.func, "vjp", _vjp)
    wrap(torch.autograd.profiler.profile, "__init__", _profile)
    wrap(torch, "compile", _compile)
    provide(torch.backends.cudnn.m, is_acceptable=constant(False))
