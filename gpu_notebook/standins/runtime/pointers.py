"""Device memory that has no type, as `cudaMalloc` gives it, and the memory at a bare address."""

from __future__ import annotations

import ctypes
import operator
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.interface import NULL_PAGE
from gpu_notebook.backends.selection import resolve
from gpu_notebook.standins.runtime import memory
from gpu_notebook.standins.runtime.errors import INVALID_VALUE, CudaError

Bytes = NDArray[np.uint8]

_variables: WeakValueDictionary[int, Bytes] = WeakValueDictionary()  # By address.


class Pointer:
    """The base of the libraries' classes for such memory. A raw kernel takes one for a pointer."""

    _holds: np.dtype[Any] | None = None  # What was last put there, if that is known.
    _is_scratch = False  # Whether a kernel put it there, and another may use it for anything.

    def _bytes(self) -> Bytes:
        """From where it points to the end of its allocation."""
        raise NotImplementedError


def is_on_device(address: int) -> bool:
    return resolve("cpu").holds(address)


def host_span(address: int, nbytes: int) -> Bytes:
    """Nothing can tell how many bytes there are, so a wrong size may crash, as with CUDA."""
    if nbytes < 0 or (nbytes and address < NULL_PAGE):
        raise CudaError(INVALID_VALUE, f"the host has no {nbytes:,} bytes at {address:#x}")
    return np.ctypeslib.as_array((ctypes.c_uint8 * nbytes).from_address(address))


def note_variable(data: Bytes) -> None:
    """A module's variable is no allocation, but its address may be used like one."""
    _variables[memory.address_of(data)] = data


def rest_at(address: int) -> Bytes | None:
    """From an address to the end of the allocation that it is in."""
    for start, data in list(_variables.items()):
        if 0 <= address - start < data.size:
            return data[address - start :]
    block = memory.block_at(address) if 0 < address < 2**63 else None
    return None if block is None else block.memory[address - block.address :]


def span(pointer: Any, nbytes: int, role: str) -> Bytes:
    """So many bytes at a Pointer or an address. `role` is as in "the source"."""
    if isinstance(pointer, Pointer):
        rest: Bytes | None = pointer._bytes()
    else:
        rest = rest_at(operator.index(pointer)) if nbytes else np.empty(0, np.uint8)
    if rest is None:
        problem = f"{role} is at {int(pointer):#x}, which is in no allocation on the device"
        raise CudaError(INVALID_VALUE, f"{problem}. Has it been freed?")
    if not 0 <= nbytes <= rest.size:
        raise CudaError(INVALID_VALUE, f"{role} has {rest.size:,} bytes, and not {nbytes:,}")
    return rest[:nbytes]
