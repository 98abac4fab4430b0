"""The operations that an extension's C++ asks for. PyTorch does them, through its Python API.

programs/include/torch_api/names.h lists them. Here is where the two APIs differ.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from gpu_notebook.standins.for_torch import operations, private
from gpu_notebook.standins.for_torch.wire import Options
from gpu_notebook.support.tracebacks import warn_user

# The arguments from some place on are keywords in Python.
_KEYWORDS = {
    **dict.fromkeys(("add", "sub"), (2, ["alpha"])),
    **dict.fromkeys(("addmm", "baddbmm"), (3, ["beta", "alpha"])),
    **dict.fromkeys(("addcmul", "addcdiv"), (3, ["value"])),
    "div": (2, ["rounding_mode"]),
    "gelu": (1, ["approximate"]),
    "index_add": (4, ["alpha"]),
    "repeat_interleave": (3, ["output_size"]),
    "round": (1, ["decimals"]),
    "scaled_dot_product_attention": (6, ["scale", "enable_gqa"]),
    "scatter": (4, ["reduce"]),
}
# By type, wherever they stand.
_BY_TYPE = {torch.dtype: "dtype", torch.device: "device", torch.memory_format: "memory_format"}
# The place of a shape, for which `{}` comes as None, and `{x.sizes()}` in a second list.
_SHAPES = {
    **dict.fromkeys(("empty", "zeros", "ones", "full", "rand", "randn"), 0),
    **dict.fromkeys(("view", "reshape", "new_empty", "new_zeros", "new_ones", "new_full"), 1),
}


def _to(tensor: torch.Tensor, *args: Any, **options: Any) -> torch.Tensor:
    others = [each for each in args if isinstance(each, torch.Tensor | str)]
    flags = dict(zip(("non_blocking", "copy"), args[len(others) :], strict=False))
    return tensor.to(*others, **options, **flags)


def _key(indices: list[Any]) -> tuple[Any, ...]:
    return tuple(... if isinstance(each, str) and each == "..." else each for each in indices)


def _swap_grad_mode(is_enabled: bool) -> bool:
    before: bool = torch.is_grad_enabled()
    torch.set_grad_enabled(is_enabled)
    return before


_OWN: dict[str, Callable[..., Any]] = {
    "to": _to,
    "toType": _to,
    "slice": lambda *args: torch.ops.aten.slice.Tensor(*args),
    "grad": lambda tensor: tensor.grad,
    "index": lambda tensor, indices: tensor[_key(indices)],
    "index_put_": lambda tensor, indices, value: tensor.__setitem__(_key(indices), value),
    "warn": lambda text: warn_user(text, UserWarning),
    "swap_grad_mode": _swap_grad_mode,
}


def run(asked: str, given: list[Any]) -> Any:
    """A method's name starts with a dot. `name_out` has its `out` first."""
    name = asked.removeprefix(".").removesuffix("_out")
    kwargs = {"out": given.pop(0)} if asked.endswith("_out") else {}
    if (place := _SHAPES.get(name, len(given))) < len(given):
        shape = given[place] if isinstance(given[place], list) else [given[place]]
        given[place] = shape[0] or [] if shape and not isinstance(shape[0], int) else shape
    args = []
    for value in given:
        if isinstance(value, Options):
            kwargs |= value
        elif keyword := _BY_TYPE.get(type(value)):
            kwargs[keyword] = value
        else:
            args.append(value)
    while args and args[-1] is None:
        args.pop()
    place, keywords = _keywords(name.removesuffix("_"), args)
    kwargs |= zip(keywords, args[place:], strict=False)
    if name in operations.FACTORIES or name == "tensor":
        kwargs.setdefault("device", "cpu")  # C++ knows nothing of `set_default_device`.
    return function_for(name, asked.startswith("."))(*args[:place], **kwargs)


def _keywords(name: str, args: list[Any]) -> tuple[int, list[str]]:
    if name in ("sort", "argsort") and len(args) == 4:
        return 1, ["stable", "dim", "descending"]
    if name in ("var", "std") and len(args) > 2 and not isinstance(args[2], bool):
        return 2, ["correction", "keepdim"]
    return _KEYWORDS.get(name, (len(args), []))


def function_for(name: str, is_method: bool) -> Callable[..., Any]:
    if name in _OWN:
        return _OWN[name]
    if is_method:
        return getattr(torch.Tensor, name)  # type: ignore[no-any-return]
    return getattr(torch, name, None) or getattr(private.nn_functions, name)  # type: ignore[no-any-return]
