"""A cuda tensor is a CPU tensor whose class has been changed to one of ours.

PyTorch then brings each operation on it to `__torch_function__`, and leaves other tensors alone.
No copy or view is made, so autograd records the same graph as on a GPU.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import torch

from gpu_notebook.standins.for_torch import private, storages
from gpu_notebook.standins.for_torch.replacing import drop_our_frames
from gpu_notebook.standins.runtime import devices
from gpu_notebook.standins.runtime.errors import CudaError

# It is given a function of PyTorch's, its arguments and its keywords, within `private.as_cpu()`.
Handler = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]

GPU_OF: dict[type, int] = {}  # By each class of ours.
BASE_OF: dict[type, type] = {}
HANDLERS: dict[Any, Handler] = {}  # By function. `None` has the one for all the others.


def handles(*functions: Any) -> Callable[[Handler], Handler]:
    def enter(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(functions, handler))
        return handler

    return enter


def _torch_function(
    cls: type, function: Any, types: Any, args: Any = (), kwargs: Any = None
) -> Any:
    try:
        with private.as_cpu():
            return (HANDLERS.get(function) or HANDLERS[None])(function, args, kwargs or {})
    except Exception as error:
        drop_our_frames(error)
        raise


@functools.cache
def class_for(base: type, gpu: int) -> type:
    """It has the name of its base, such as Tensor or Parameter."""
    members = {"__module__": base.__module__, "__qualname__": base.__qualname__}
    members["__torch_function__"] = classmethod(_torch_function)  # type: ignore[assignment]
    if later := getattr(base, "cls_to_become", None):  # The parameter of a lazy module.
        members["cls_to_become"] = class_for(later, gpu)  # type: ignore[assignment]
    made = type(base)(base.__name__, (base,), members)
    GPU_OF[made], BASE_OF[made] = gpu, base
    return made


def gpu_of(value: object) -> int | None:
    return GPU_OF.get(type(value))


def place(tensor: torch.Tensor, gpu: int | None) -> torch.Tensor:
    """Say that it is on a GPU, or with None on the CPU. Nothing moves."""
    base = BASE_OF.get(type(tensor), type(tensor))
    if gpu is not None and (storage := storages.storage_of(tensor)) is not None:
        storages.claim(storage, gpu)
    tensor.__class__ = base if gpu is None else class_for(base, gpu)
    return tensor


def place_all(result: Any, gpu: int, but: Iterable[torch.Tensor] = ()) -> None:
    if isinstance(result, torch.Tensor):
        if type(result) not in GPU_OF and not any(result is each for each in but):
            place(result, gpu)
    elif isinstance(result, tuple | list) and type(result) is not torch.Size:
        for item in result:
            place_all(item, gpu, but)
    elif isinstance(result, dict):
        place_all([*result.values()], gpu, but)


def seen_on(value: Any, gpu: int | None) -> Any:
    """For a gradient, which PyTorch hands from one device to the next without a copy."""
    if not isinstance(value, torch.Tensor) or gpu_of(value) == gpu:
        return value
    with private.as_cpu():
        return place(value if value.is_sparse else value.view_as(value), gpu)


def recovered(value: Any) -> Any:
    """For a tensor that PyTorch has made without asking us. Its storage knows where it is."""
    is_unplaced = isinstance(value, torch.Tensor) and type(value) not in GPU_OF
    if is_unplaced and (block := storages.block_of(storages.storage_of(value))):
        place(value, block.gpu)
    return value


def among(values: Iterable[Any]) -> list[torch.Tensor]:
    """The tensors, also within lists, tuples and dicts."""
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, tuple | list):
            found += among(value)
        elif isinstance(value, dict):
            found += among(value.values())
    return found


def first_gpu(*values: Any) -> int | None:
    """Of the first cuda tensor among them."""
    for each in among(values):
        if type(each) in GPU_OF:
            return gpu_of(each)
    return None


def gpu_named(device: Any) -> int | None:
    """For what a `device` parameter takes. None if that is no GPU."""
    if type(device) is int:
        device = torch.device("cuda", device)
    elif isinstance(device, str) and device.startswith("cuda"):
        device = torch.device(device)
    if not isinstance(device, torch.device) or device.type != "cuda":
        return None
    try:
        return devices.current() if device.index is None else devices.checked(device.index)
    except CudaError as error:
        raise translated(error) from None


def required_gpu(device: Any = None) -> int:
    gpu = devices.current() if device is None else gpu_named(device)
    if gpu is None:
        raise ValueError(f"Expected a cuda device, but got: {device}")
    return gpu


@functools.cache
def device_for(gpu: int | None) -> torch.device:
    return torch.device("cpu") if gpu is None else torch.device("cuda", gpu)


def translated(error: CudaError) -> RuntimeError:
    return RuntimeError(f"CUDA error: {error.text}\n{error.cause}")
