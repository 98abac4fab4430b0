"""The emulated GPU's memory: NumPy arrays that lie in the heap of the `cpu` device."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy._core.multiarray import get_handler_name
from numpy.typing import DTypeLike, NDArray

from gpu_notebook.backends.cpu import checking
from gpu_notebook.backends.interface import Buffer
from gpu_notebook.standins.runtime.allocator import DEVICE_OF_HANDLER, Allocator, Block, Usage
from gpu_notebook.support.locks import new_lock

_R = TypeVar("_R")

_lock = new_lock()
_made: list[Allocator] = []


def _allocator() -> Allocator:
    """Built at the first allocation, so that an import needs no compiler."""
    if not _made:
        with _lock:
            if not _made:
                _made.append(Allocator())
                checking.poisoners.append(_is_poisoned)
    return _made[0]


class _Unbuilt:
    """Takes the place of a thread's context until that is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def copy(self) -> contextvars.Context:
        use_device(here.device)
        context: contextvars.Context = getattr(here, self._name)
        return context.copy()


class _Thread(threading.local):
    """`here.context.copy().run(function, ...)` is `run`, for where each call counts."""

    device = 0
    context: contextvars.Context | _Unbuilt = _Unbuilt("context")
    poisoning: contextvars.Context | _Unbuilt = _Unbuilt("poisoning")


here = _Thread()
_contexts: dict[int, tuple[contextvars.Context, contextvars.Context]] = {}
other_devices: set[int] = set()  # Those used besides the first. Until then, operands need no check.


def use_device(number: int) -> None:
    """This thread's next arrays belong to that emulated GPU."""
    if number not in _contexts:
        _contexts[number] = _allocator().context(number, False), _allocator().context(number, True)
        other_devices.update({number} - {0})
    here.device, (here.context, here.poisoning) = number, _contexts[number]


def run(function: Callable[..., _R], /, *args: Any, **kwargs: Any) -> _R:
    """Call it so that NumPy allocates on the device, and gives no floating-point warnings."""
    return here.context.copy().run(function, *args, **kwargs)


def empty(shape: tuple[int, ...], dtype: DTypeLike, order: Literal["C", "F"] = "C") -> NDArray[Any]:
    """The checker counts it as unwritten, unless it is larger than `MAX_POISONED`."""
    return here.poisoning.copy().run(np.empty, shape, dtype, order)


def usage(device: int = 0) -> Usage:
    return _allocator().usages[device]


def drop_spares() -> None:
    """Give the heap the blocks that are kept for reuse."""
    _allocator().drop_spares()


def owner_of(array: NDArray[Any]) -> NDArray[Any]:
    """The array that it is a view of, or itself."""
    while True:
        base = array.base
        if not isinstance(base, np.ndarray):
            # `as_strided` and `over` put an object between a view and its array.
            base = getattr(base, "base", None)
            if not isinstance(base, np.ndarray):
                return array
        array = base


def is_ours(array: NDArray[Any]) -> bool:
    """Whether it is known, with no search, to be in device memory."""
    if get_handler_name(array) in DEVICE_OF_HANDLER:
        return True
    owner = owner_of(array)
    return get_handler_name(owner) in DEVICE_OF_HANDLER or isinstance(owner.base, _Foreign)


def address_of(array: NDArray[Any]) -> int:
    return int(array.__array_interface__["data"][0])


def block_at(address: int) -> Block | None:
    """The live allocation that holds an address."""
    return _allocator().block_at(address)


def _is_poisoned(address: int) -> bool:
    block = block_at(address)
    return block is not None and block.is_poisoned


def block_of(array: NDArray[Any]) -> Block | None:
    return block_at(address_of(owner_of(array)))


def device_of(array: NDArray[Any]) -> int:
    device = DEVICE_OF_HANDLER.get(get_handler_name(owner_of(array)) or "")
    if device is None:
        return block.device if (block := block_of(array)) else here.device
    return device


def is_elsewhere(array: NDArray[Any]) -> bool:
    """Whether it belongs to another emulated GPU than this thread's."""
    return bool(other_devices) and device_of(array) != here.device


def buffer_of(array: NDArray[Any]) -> Buffer:
    """For a launch: the bytes from a view's lowest element to its highest."""
    start, end = np.lib.array_utils.byte_bounds(array)
    return Buffer(start, end - start, over(start, (end - start,), np.uint8, array))


class _Foreign(SimpleNamespace):
    """The base of a view of device memory that is known by its address."""


def over(
    address: int,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    owner: object,
    strides: tuple[int, ...] | None = None,
) -> NDArray[Any]:
    """A view of device memory, which keeps `owner` alive."""
    dtype = np.dtype(dtype)
    interface = {"shape": shape, "strides": strides, "typestr": f"|V{dtype.itemsize}"}
    return _viewed({**interface, "data": (address, False)}, owner).view(dtype)


def view_of(value: Any) -> NDArray[Any] | None:
    """The memory of any library's array on the emulated GPU, or None for another value."""
    interface = getattr(value, "__cuda_array_interface__", None)
    return None if interface is None else _viewed(interface, value)


def _viewed(interface: dict[str, Any], owner: object) -> NDArray[Any]:
    if not interface["data"][0]:  # As arrays with no elements have. NumPy takes no null pointer.
        if all(interface["shape"]):
            raise ValueError(f"an array of shape {interface['shape']} has a null pointer")
        owner = empty((0,), np.uint8)
        strides = interface.get("strides") or (0,) * len(interface["shape"])
        interface = {**interface, "data": (address_of(owner), False), "strides": strides}
    if interface.get("descr") is None:  # NumPy 2.1 crashes at a void type that has none.
        interface = {**interface, "descr": [("", interface["typestr"])]}
    return np.asarray(_Foreign(__array_interface__={**interface, "version": 3}, base=owner))
