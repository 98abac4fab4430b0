"""An operation on cuda tensors: devices are checked, the CPU does it, and its result is placed."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch

from gpu_notebook.standins.for_torch import autocast, generators, private, rules, storages, tensors
from gpu_notebook.standins.for_torch.replacing import names
from gpu_notebook.standins.for_torch.tensors import BASE_OF, GPU_OF

# They take `device`, and do not follow that of a tensor which stands for a number.
FACTORIES = names("""
    empty empty_strided empty_permuted zeros ones full eye arange range linspace logspace rand randn
    randint randperm scalar_tensor tril_indices triu_indices bartlett_window blackman_window
    hamming_window hann_window kaiser_window
""")
_PLAIN = (torch.Tensor, torch.nn.Parameter)
_WITH_LENGTHS = ("_pack_padded_sequence", "_pad_packed_sequence")  # Those stay on the CPU.
_NO_MEMORY = re.compile(r"DefaultCPUAllocator: .*?tried to allocate (\d+) bytes")


@tensors.handles(None)
def operate(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    name = getattr(function, "__name__", "")
    if kwargs.get("device") is not None:
        return create(function, args, kwargs)
    operands = tensors.among((*args, *kwargs.values()) if kwargs else args)
    classes = set(map(type, operands))
    gpus = set(map(GPU_OF.get, classes))
    if not operands or (name in FACTORIES and not any(each.dim() for each in operands)):
        return function(*args, **kwargs)  # A cuda tensor has only given a number.
    gpu = gpus.pop() if len(gpus) == 1 else rules.gpu_of_result(name, args, operands)
    if gpu is None:
        return function(*args, **kwargs)
    if name in rules.PRODUCTS:
        rules.check_product(name, operands[0])
    for each in classes:
        function = through_subclass(each, function)
    if torch.is_autocast_enabled("cuda"):
        function = functools.partial(autocast.run, name, function)
    result = _run(gpu, name, function, args, kwargs)
    tensors.place_all(result[0] if name in _WITH_LENGTHS else result, gpu, but=operands)
    return result


def create(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """For a function that is told its device."""
    if (gpu := tensors.gpu_named(kwargs["device"])) is None:
        return function(*args, **kwargs)
    if kwargs.get("pin_memory"):
        raise RuntimeError("Only dense CPU tensors can be pinned")
    with private.as_cpu():
        result = _run(gpu, function.__name__, function, args, {**kwargs, "device": "cpu"})
    tensors.place_all(result, gpu)
    return result


def _run(gpu: int, name: str, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    try:
        if name in generators.RANDOM:
            return generators.drawing(gpu, function, args, kwargs)
        return function(*args, **kwargs)
    except RuntimeError as error:
        if wanted := _NO_MEMORY.search(str(error)):
            storages.check_room(gpu, int(wanted[1]))
        if not ("not resizable" in str(error) and _let_grow(tensors.among([kwargs.get("out")]))):
            raise
    return _run(gpu, name, function, args, kwargs)


def through_subclass(cls: type, function: Any) -> Any:
    """A library's own class of tensors has its say too, as torchvision's images do."""
    base: Any = BASE_OF.get(cls, cls)
    if base in _PLAIN:
        return function
    return lambda *args, **kwargs: base.__torch_function__(function, (base,), args, kwargs)


def _let_grow(outputs: list[torch.Tensor]) -> bool:
    """False if none was held back by the heap. One that failed to grow has kept its new shape."""
    for output in outputs:
        storage = output.untyped_storage()
        needed = (output.storage_offset() + output.numel()) * output.element_size()
        if needed > storage.nbytes() and storages.buffer_of(storage):
            output.resize_(0)
            storages.unshare(storage)
            return True
    return False
