"""What makes a tensor on a device, or moves one there. Plain CPU tensors have these too."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from gpu_notebook.backends import transfers
from gpu_notebook.standins.for_torch import exchange, operations, private, storages, tensors
from gpu_notebook.standins.for_torch.replacing import (
    Replacement,
    drop_our_frames,
    names,
    provide,
    replace,
    users,
    wrap,
)
from gpu_notebook.standins.for_torch.rules import TYPE_NAMES
from gpu_notebook.standins.for_torch.tensors import GPU_OF, device_for, gpu_named, gpu_of

_Function = Callable[..., Any]
_LIKE = [f"{name}_like" for name in names("empty zeros ones full rand randn randint")]
_SPARSE = [f"sparse_{name}_tensor" for name in names("coo compressed csr csc bsr bsc")]
_NEW = [f"new_{name}" for name in names("empty empty_strided zeros ones full tensor")]
_TO = torch.Tensor.to
_DATA = torch.Tensor.data
_NOT_GPUS = (torch.dtype, type(None))

_replacements: dict[Any, Replacement] = {}  # By the functions that they replace.


def _factory(function: _Function, /, *args: Any, **kwargs: Any) -> Any:
    try:
        if not kwargs:
            return function(*args)
        if (device := kwargs.get("device")) is not None and gpu_named(device) is not None:
            return operations.create(function, args, kwargs)
        if kwargs.get("pin_memory"):
            return _pinned(function(*args, **{**kwargs, "pin_memory": False}))
        return function(*args, **kwargs)
    except Exception as error:
        drop_our_frames(error)
        raise


def _conversion(function: _Function, /, *args: Any, **kwargs: Any) -> Any:
    """`tensor`, `as_tensor` and `asarray`, whose data may be on a GPU."""
    try:
        if function.__name__ == "as_tensor":
            kwargs |= zip(("dtype", "device"), args[1:], strict=False)
            args = args[:1]
        if not args:
            args = tuple(kwargs.pop(name) for name in ("data", "obj") if name in kwargs)
        data = exchange.adopted(args[0]) if args else None
        source, device = gpu_of(data), kwargs.get("device")
        target = source if device is None else gpu_named(device)
        if source is None and target is None:
            return _factory(function, *args, **kwargs)
        if target is not None:
            kwargs["device"] = "cpu"
        with private.as_cpu():
            result = function(data, *args[1:], **kwargs)
            if target != source:
                is_copy = function.__name__ == "tensor" or isinstance(data, list | tuple)
                result = result if is_copy else _TO(result, copy=True)
                _note_transfer(result, source, target)
            return tensors.place(result, target)
    except Exception as error:
        drop_our_frames(error)
        raise


def _to(function: _Function, tensor: torch.Tensor, /, *args: Any, **kwargs: Any) -> Any:
    try:
        first = args[0] if args else kwargs.get("device", kwargs.get("tensor"))
        if type(first) in _NOT_GPUS:
            return function(tensor, *args, **kwargs)
        target = gpu_of(first) if isinstance(first, torch.Tensor) else gpu_named(first)
        if target is None and type(tensor) not in GPU_OF:
            return function(tensor, *args, **kwargs)
        return _moved(tensor, target, args, kwargs)
    except Exception as error:
        drop_our_frames(error)
        raise


def _moved(tensor: torch.Tensor, gpu: int | None, args: Any, kwargs: dict[str, Any]) -> Any:
    """With the arguments of `to`."""
    source = gpu_of(tensor)
    if gpu is not None and args and not isinstance(args[0], torch.Tensor):
        args = "cpu", *args[1:]
    elif gpu is not None and "device" in kwargs:
        kwargs["device"] = "cpu"
    with private.as_cpu():
        to = operations.through_subclass(type(tensor), _TO)
        result = to(tensor, *args, **kwargs)
        if source != gpu and result.device.type == "cpu":
            result = to(tensor, copy=True) if result is tensor else result
            _note_transfer(result, source, gpu)
        return tensors.place(result, gpu)


def _note_transfer(tensor: torch.Tensor, source: int | None, target: int | None) -> None:
    if source is None or target is None:
        nbytes = tensor.numel() * tensor.element_size()
        transfers.note("to_host" if target is None else "to_device", nbytes)


@users
def _cuda(
    _: _Function, tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, **more: Any
) -> Any:
    if device is not None and gpu_named(device) is None:
        raise RuntimeError("Invalid device, must be cuda device")
    return _moved(tensor, tensors.required_gpu(device), ("cpu",), more)


@tensors.handles(torch.Tensor.cpu)
def _cpu(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return _moved(args[0], None, ("cpu",), kwargs)


@tensors.handles(torch.Tensor.type_as)
def _type_as(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    tensor, other = *args, *kwargs.values()
    return _moved(tensor, gpu_of(other), (other,), {})


class _CudaType(type):
    """Of `torch.cuda.FloatTensor` and its kin."""

    dtype: torch.dtype
    is_cuda = True

    def __instancecheck__(cls, value: Any) -> bool:
        return gpu_of(value) is not None and value.dtype == cls.dtype

    def __call__(cls, *args: Any, device: Any = None) -> Any:
        return getattr(torch, cls.__name__)(*args).cuda(device)


def _type(function: _Function, tensor: Any, /, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    """`Tensor.type`, whose names for types also say the device."""
    if isinstance(dtype, str) and dtype.startswith("torch.cuda."):
        dtype = getattr(torch.cuda, dtype.removeprefix("torch.cuda."))
    gpu = gpu_of(tensor)
    if isinstance(dtype, _CudaType):
        return _moved(tensor, tensors.required_gpu(gpu), ("cpu", dtype.dtype), {})
    if gpu is None or isinstance(dtype, torch.dtype):
        with private.as_cpu():
            result = function(tensor, *([] if dtype is None else [dtype]), *args, **kwargs)
        return result if gpu is None else tensors.place(result, gpu)
    if dtype is not None:
        return function(tensor.cpu(), dtype, *args, **kwargs)
    with private.as_cpu():
        return function(tensor).replace("torch.", "torch.cuda.")


def _pinned(tensor: torch.Tensor) -> torch.Tensor:
    tensor.untyped_storage()._is_page_locked = True
    return tensor


@users
def _pin_memory(_: _Function, tensor: torch.Tensor, device: Any = None) -> torch.Tensor:
    if gpu_of(tensor) is not None:
        raise RuntimeError(f"cannot pin '{tensor.type()}' only dense CPU tensors can be pinned")
    return tensor if tensor.is_pinned() else _pinned(tensor.clone())


def _is_pinned(_: _Function, tensor: torch.Tensor, device: Any = None) -> bool:
    return hasattr(storages.storage_of(tensor), "_is_page_locked")


def _set(function: _Function, tensor: torch.Tensor, /, *args: Any, **kwargs: Any) -> Any:
    """`Tensor.set_`, by which a saved tensor is given its storage."""
    return tensors.recovered(function(tensor, *args, **kwargs))


def _set_data(tensor: torch.Tensor, value: Any) -> None:
    """A module moves its parameters in this way."""
    if type(tensor) not in GPU_OF and type(value) not in GPU_OF:
        return _DATA.__set__(tensor, value)  # type: ignore[no-any-return]
    with private.as_cpu():
        _DATA.__set__(tensor, value)
    tensors.place(tensor, gpu_of(value))


def _new_parameter(
    function: _Function, cls: type, data: Any = None, *args: Any, **more: Any
) -> Any:
    if (gpu := gpu_of(data)) is None:
        return function(cls, data, *args, **more)
    with private.as_cpu():
        return tensors.place(function(cls, data.detach(), *args, **more), gpu)


def _module_to(function: _Function, module: Any, *args: Any, **kwargs: Any) -> Any:
    """It reads its arguments in C++, where a number is a device only with a real GPU."""
    if args and isinstance(args[0], torch.Tensor) and (gpu := gpu_of(args[0])) is not None:
        args = device_for(gpu), args[0].dtype, *args[1:]
    if args and type(args[0]) is int:
        args = torch.device("cuda", args[0]), *args[1:]
    if type(kwargs.get("device")) is int:
        kwargs["device"] = torch.device("cuda", kwargs["device"])
    return function(module, *args, **kwargs)


def _with_default_device(
    method: _Function, mode: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None
) -> Any:
    """PyTorch hands the mode its own function, which the mode would ask for a real GPU."""
    return method(mode, _replacements.get(function, function), types, args, kwargs)


def _tag(storage: torch.UntypedStorage) -> str | None:
    block = storages.block_of(storage)
    return str(device_for(block.gpu)) if block else None


def _restore(storage: torch.UntypedStorage, location: str) -> torch.UntypedStorage | None:
    if not location.startswith("cuda"):
        return None
    storages.claim(storage, tensors.required_gpu(location))
    return storage


def _storage_to_gpu(_: _Function, storage: Any, device: Any = None, *args: Any, **more: Any) -> Any:
    """The function that `torch.load` is given as `map_location` may call it."""
    return _restore(storage.clone(), str(device_for(tensors.required_gpu(device))))


def _load_script(function: _Function, f: Any, map_location: Any = None, *a: Any, **k: Any) -> Any:
    """`torch.jit.load`, which makes its tensors in C++."""
    if (gpu := gpu_named(map_location)) is None:
        return function(f, map_location, *a, **k)
    return function(f, "cpu", *a, **k).cuda(gpu)


def install() -> None:
    functions = dict.fromkeys((*operations.FACTORIES, *_LIKE, *_SPARSE, "normal"), _factory)
    functions |= dict.fromkeys(("tensor", "as_tensor", "asarray"), _conversion)
    for name, function in functions.items():
        made = replace(torch, name, function)
        _replacements[made.__wrapped__] = made
        private.register_script_builtin(made, f"aten::{name}")
    for name in "fftfreq", "rfftfreq":
        made = replace(torch.fft, name, _factory)
        _replacements[made.__wrapped__] = made
        private.register_script_builtin(made, f"aten::fft_{name}")
    methods: dict[str, _Function] = {"to": _to, "cuda": _cuda, "type": _type, "set_": _set}
    methods |= {"pin_memory": _pin_memory, "is_pinned": _is_pinned}
    methods.update((name, _factory) for name in _NEW)
    for name, function in methods.items():
        replace(torch.Tensor, name, function)
    torch.Tensor.data = property(_DATA.__get__, _set_data)
    wrap(torch.nn.Parameter, "__new__", _new_parameter)
    wrap(torch.autograd.Variable, "__new__", lambda new, *a, **k: tensors.recovered(new(*a, **k)))
    wrap(torch.nn.Module, "to", _module_to)
    wrap(private.DeviceContext, "__torch_function__", _with_default_device)
    for dtype, name in TYPE_NAMES.items():
        provide(torch.cuda, **{f"{name}Tensor": _CudaType(name, (), {"dtype": dtype})})
    wrap(torch.UntypedStorage, "cuda", _storage_to_gpu)
    wrap(torch.jit, "load", _load_script)
    torch.serialization.register_package(0, _tag, _restore)  # Before PyTorch's own.
