"""Custom operators, from `torch.library` in Python and from TORCH_LIBRARY in an extension.

To PyTorch's dispatcher every tensor is the CPU's. So an operator's kernel for the CPU is wrapped,
and hands cuda tensors to the one that was registered for CUDA.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import torch

from gpu_notebook.standins.for_torch import private, tensors
from gpu_notebook.standins.for_torch.replacing import wrap

_Function = Callable[..., Any]
_FOR_ANY_DEVICE = ("CompositeExplicitAutograd", "CompositeImplicitAutograd")
_PYTORCHS_OWN = ("aten", "prims")

# By operator. The dispatcher holds each kernel for as long as it is registered.
_for_cuda: WeakValueDictionary[str, _Function] = WeakValueDictionary()
_placeholders: WeakValueDictionary[str, Any] = WeakValueDictionary()


def _impl(
    function: _Function, library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **more: Any
) -> None:
    key = dispatch_key or library.dispatch_key or _FOR_ANY_DEVICE[1]
    is_ordinary = isinstance(op_name, str) and fn is not torch.library.fallthrough_kernel
    if is_ordinary and library.ns not in _PYTORCHS_OWN and callable(fn):
        name = f"{library.ns}::{op_name.rpartition('::')[2]}"
        if key == "CUDA":
            _for_cuda[name] = fn = functools.partial(_seeing_cuda, fn)
            _hold_place(function, library, name, more)
        elif key == "CPU":
            if placeholder := _placeholders.pop(name, None):
                private.destroy(placeholder)
            fn = functools.partial(_by_device, name, fn)
        elif key in _FOR_ANY_DEVICE:
            fn = functools.partial(_on_any_device, name, fn)
    function(library, op_name, fn, dispatch_key, **more)


def _hold_place(impl: _Function, library: Any, name: str, more: dict[str, Any]) -> None:
    """If the operator has no kernel for the CPU, or none yet."""
    if not any(private.has_kernel(name, key) for key in ("CPU", *_FOR_ANY_DEVICE)):
        _placeholders[name] = placeholder = torch.library.Library(library.ns, "IMPL")
        impl(placeholder, name, functools.partial(_by_device, name, None), "CPU", **more)
        vars(library).setdefault("_placeholders", []).append(placeholder)


def _seeing_cuda(kernel: _Function, /, *args: Any, **kwargs: Any) -> Any:
    with private.as_cuda():
        return kernel(*args, **kwargs)


def _by_device(name: str, for_cpu: _Function | None, /, *args: Any, **kwargs: Any) -> Any:
    backend = "CPU" if tensors.first_gpu(args, kwargs) is None else "CUDA"
    if (kernel := _for_cuda.get(name) if backend == "CUDA" else for_cpu) is None:
        raise NotImplementedError(
            f"Could not run '{name}' with arguments from the '{backend}' backend: no kernel has "
            "been registered for that."
        )
    return kernel(*args, **kwargs)


def _on_any_device(name: str, kernel: _Function, /, *args: Any, **kwargs: Any) -> Any:
    if tensors.first_gpu(args, kwargs) is None:
        return kernel(*args, **kwargs)
    return _seeing_cuda(_for_cuda.get(name, kernel), *args, **kwargs)


def install() -> None:
    wrap(torch.library.Library, "impl", _impl)
