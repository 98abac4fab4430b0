"""Autograd makes tensors in C++, so they are placed wherever users' code is handed them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd.function import BackwardCFunction, Function

from gpu_notebook.standins.for_torch import private, tensors
from gpu_notebook.standins.for_torch.replacing import wrap
from gpu_notebook.standins.for_torch.tensors import GPU_OF, gpu_of, handles, seen_on

_Function = Callable[..., Any]
_MODULE_HOOKS = ("backward_hook", "full_backward_hook", "full_backward_pre_hook")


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


def _run_backward(function: _Function, *args: Any, **kwargs: Any) -> Any:
    with private.as_cuda():
        return function(*args, **kwargs)


def _apply(function: _Function, cls: type, *args: Any, **kwargs: Any) -> Any:
    """`Function.apply`. The node remembers where its outputs were."""
    result = function(cls, *args, **kwargs)
    outputs = result if isinstance(result, tuple) else (result,)
    if GPU_OF and any(type(each) in GPU_OF for each in (*args, *outputs)):
        gpus = [gpu_of(tensors.recovered(each)) for each in outputs]
        for output in tensors.among(outputs):
            if isinstance(output.grad_fn, BackwardCFunction):
                output.grad_fn._gpus = gpus  # type: ignore[attr-defined]
    return result


def _apply_backward(function: _Function, node: Any, *gradients: Any) -> Any:
    gpus = getattr(node, "_gpus", [None] * len(gradients))
    return function(node, *map(seen_on, gradients, gpus))


def _register_module_hook(function: _Function, module: Any, hook: Any, *a: Any, **k: Any) -> Any:
    return function(module, functools.partial(_module_hook, hook, _note_gpu(module)), *a, **k)


def _note_gpu(module: torch.nn.Module) -> list[int | None]:
    """A list whose item says where the module's latest output was."""
    latest: list[int | None] = [None]
    module.register_forward_hook(functools.partial(_note_output, latest))
    return latest


def _note_output(latest: list[int | None], module: Any, args: Any, output: Any) -> None:
    latest[:] = [gpu_of(each) for each in tensors.among([output])[:1]] or [None]


def _module_hook(hook: _Function, latest: list[int | None], module: Any, *groups: Any) -> Any:
    return hook(module, *(tuple(seen_on(each, latest[0]) for each in group) for group in groups))


def install() -> None:
    wrap(*private.RUN_BACKWARD, _run_backward)
    apply = vars(Function)["apply"].__func__
    Function.apply = classmethod(  # type: ignore[assignment,method-assign]
        functools.wraps(apply)(lambda *args, **kwargs: _apply(apply, *args, **kwargs))
    )
    wrap(BackwardCFunction, "apply", _apply_backward)
    saved: Any = BackwardCFunction.saved_tensors
    BackwardCFunction.saved_tensors = property(  # type: ignore[assignment,misc]
        lambda node: tuple(map(tensors.recovered, saved.__get__(node)))
    )
    for name in _MODULE_HOOKS:
        wrap(torch.nn.Module, f"register_{name}", _register_module_hook)
