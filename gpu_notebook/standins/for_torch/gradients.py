"""Autograd makes tensors in C++, so they are placed wherever users' code is handed them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import torch
from torch.autograd.function import BackwardCFunction, Function

from gpu_notebook.standins.for_torch import private, tensors
from gpu_notebook.standins.for_torch.replacing import wrap
from gpu_notebook.standins.for_torch.tensors import GPU_OF, gpu_of, handles, seen_on

_Function = Callable[..., Any]
_MODULE_HOOKS = ("backward_hook", "full_backward_hook", "full_backward_pre_hook")

_roots: ContextVar[Any] = ContextVar("roots", default=())  # Of the backward pass that is running.


@handles(torch.Tensor.backward, torch.autograd.backward)
def _backward(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A graph may span devices."""
    return function(*args, **kwargs)


@handles(torch.autograd.grad)
def _grad(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    gradients = function(*args, **kwargs)
    return tuple(map(seen_on, gradients, map(gpu_of, args[1])))


@handles(torch.Tensor.register_hook)
def _register_hook(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    tensor, hook = *args, *kwargs.values()
    gpu = gpu_of(tensor)
    return function(tensor, lambda gradient: hook(seen_on(gradient, gpu)))


def _run_backward(function: _Function, roots: Any, *args: Any, **kwargs: Any) -> Any:
    outer = _roots.set(roots)
    try:
        with private.as_cuda():
            return function(roots, *args, **kwargs)
    finally:
        _roots.reset(outer)


def _apply(function: _Function, cls: type, *args: Any, **kwargs: Any) -> Any:
    """`Function.apply`. The node remembers where its outputs were."""
    result = function(cls, *args, **kwargs)
    outputs = result if isinstance(result, tuple) else (result,)
    if GPU_OF and any(type(each) in GPU_OF for each in (*args, *outputs)):
        gpus = [gpu_of(tensors.recovered(each)) for each in outputs]
        for output in tensors.among(outputs):
            if isinstance(output.grad_fn, BackwardCFunction):
                output.grad_fn._gpus = gpus
    return result


def _apply_backward(function: _Function, node: Any, *gradients: Any) -> Any:
    gpus = getattr(node, "_gpus", [None] * len(gradients))
    return function(node, *map(seen_on, gradients, gpus))


def _register_module_hook(function: _Function, module: Any, hook: Any, *a: Any, **k: Any) -> Any:
    return function(module, functools.partial(_module_hook, hook), *a, **k)


def _module_hook(hook: _Function, module: Any, *groups: Any) -> Any:
    """A module with no parameters is taken to be where the backward pass has started."""
    gpu = tensors.first_gpu(next(module.parameters(), _roots.get()))
    return hook(module, *(tuple(seen_on(each, gpu) for each in group) for group in groups))


def install() -> None:
    wrap(*private.RUN_BACKWARD, _run_backward)
    apply = vars(Function)["apply"].__func__
    Function.apply = classmethod(
        functools.wraps(apply)(lambda *args, **kwargs: _apply(apply, *args, **kwargs))
    )
    wrap(BackwardCFunction, "apply", _apply_backward)
    saved: Any = BackwardCFunction.saved_tensors
    BackwardCFunction.saved_tensors = property(
        lambda node: tuple(map(tensors.recovered, saved.__get__(node)))
    )
    # Not the device, which a tensor has only once the operation that saves it has returned.
    private.CHECKPOINT_FACTS["default"] = lambda x: {"shape": x.shape, "dtype": x.dtype}
    for name in _MODULE_HOOKS:
        wrap(torch.nn.Module, f"register_{name}", _register_module_hook)
