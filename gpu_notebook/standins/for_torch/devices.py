"""`torch.device(0)`. A build of PyTorch without CUDA does not take a number for a GPU."""

from __future__ import annotations

from typing import Any

import torch

from gpu_notebook.standins.for_torch import private
from gpu_notebook.standins.for_torch.replacing import provide, users

_Device = torch.device


class _LikeDevice(type):
    """PyTorch's class can have no subclass. This one equals it, and makes its objects."""

    @users
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and type(args[0]) is int and not kwargs:
            return _Device("cuda", *args)
        return _Device(*args, **kwargs)

    def __instancecheck__(cls, value: object) -> bool:
        return type(value) is _Device

    def __subclasscheck__(cls, other: type) -> bool:
        return cls == other

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is _Device

    def __hash__(cls) -> int:
        return hash(_Device)

    def __getattr__(cls, name: str) -> Any:
        return getattr(_Device, name)


def install() -> None:
    if not torch.backends.cuda.is_built():
        provide(torch, device=_LikeDevice("device", (), {"__doc__": _Device.__doc__}))
        private.register_script_builtin(torch.device, "aten::device")
