"""Makes NumPy allocate in the heap of the `cpu` device, through `allocator.h`.

NumPy keeps its allocator and its handling of floating-point errors in context variables. So a
function that runs in one of the contexts here puts its results in the heap, and gives no such
warning, while the user's own NumPy code is left as it was.
"""

from __future__ import annotations

import contextvars
import ctypes
import importlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.selection import resolve
from gpu_notebook.cpu_runtime import abi, heap, library
from gpu_notebook.support import emulated
from gpu_notebook.support.integers import round_up
from gpu_notebook.toolchain import clang

POOL_STEP = 512  # CuPy's pool rounds each size up to a multiple of this.
MAX_POISONED = 1 << 20  # Filling more would make `empty` slow.
DEVICE_OF_HANDLER = {f"gpu_notebook:{number}": number for number in range(emulated.MAX_COUNT)}

# NEP 49 has only a C interface. Every compiled extension finds NumPy's functions in this way.
_NUMPY_TABLE = importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API
_SET_HANDLER = 304  # The place of PyDataMem_SetHandler in it.
_PYTHON_FUNCTIONS = (
    *("PyGILState_Ensure", "PyGILState_Release", "PyObject_CallFunction", "PyTuple_GetItem"),
    *("PyLong_AsVoidPtr", "Py_IncRef", "Py_DecRef", "PyErr_ExceptionMatches", "PyErr_Clear"),
    *("PyThread_get_thread_ident", "PyThreadState_SetAsyncExc"),
    *("PyErr_Fetch", "PyErr_Restore", "Py_AddPendingCall", "PyMem_RawMalloc", "PyMem_RawFree"),
)
_FLAGS = clang.flags("-std=c++20 -O2 -vectorize-loops -ffreestanding -fno-builtin -Wall -Werror")
_Address, _Object = ctypes.c_void_p, ctypes.py_object


class Count(ctypes.Structure):
    """Bytes of one of CuPy's pools on one device."""

    used: int
    peak: int
    _fields_ = [("used", ctypes.c_size_t), ("peak", ctypes.c_size_t)]


class Usage(ctypes.Structure):
    """Bytes of one device. Each array counts as a multiple of 512, as in CuPy's pool."""

    used: int
    peak: int
    limit: int  # An allocation that would pass it raises MemoryError.
    refused: int  # The size of the last that failed.
    first_pool: Count
    pool: int | None  # The address of the Count of new arrays, if that is not the first.
    _fields_ = [
        *((name, ctypes.c_size_t) for name in ("used", "peak", "limit", "refused")),
        ("first_pool", Count),
        ("pool", _Address),
    ]


class Block(NamedTuple):
    address: int
    memory: NDArray[np.uint8]  # It keeps the pages, but not their place in the pool.
    device: int
    is_poisoned: bool

    @property
    def pooled(self) -> int:
        """Its size as the pool counts it."""
        return round_up(self.memory.size, POOL_STEP)


class Allocator:
    def __init__(self) -> None:
        cpu = resolve("cpu")

        def allocate(nbytes: int, is_result: int) -> tuple[int, Any]:
            buffer = cpu.allocate(nbytes)
            if is_result:  # What `empty` gives may go unused.
                heap.use_huge_pages(buffer.owner)
            return buffer.address, buffer.owner

        self._library = library.open_library(build(clang.host_target()))
        _function(ctypes.pythonapi, "Py_IncRef", None, _Object)(allocate)  # For good.
        functions = [getattr(ctypes.pythonapi, name) for name in _PYTHON_FUNCTIONS]
        addresses = [_address(each) for each in (*functions, ctypes.memset, ctypes.memmove)]
        addresses += [id(None), id(KeyboardInterrupt), id(MemoryError), id(allocate)]
        start = _function(self._library, "start", _Address, _Address)
        table = start((_Address * len(addresses))(*addresses))
        self.usages: list[Usage] = list((Usage * emulated.MAX_COUNT).from_address(table))
        for usage in self.usages:
            usage.limit = emulated.gpu().memory_bytes
        self._find = _function(self._library, "find", _Object, _Address, _Address)
        self.drop_spares = _function(self._library, "drop_spares", None)
        cpu.in_each_fork(self.drop_spares)  # The child may have no copy of their segments.

    def context(self, device: int, poisons: bool) -> contextvars.Context:
        """With `poisons`, small arrays start as the checker's mark of unwritten memory."""
        python, number = ctypes.pythonapi, ctypes.c_int
        describe = _function(self._library, "handler", _Address, number, number, ctypes.c_char_p)
        handler = describe(device, poisons, list(DEVICE_OF_HANDLER)[device].encode())
        name = _function(self._library, "capsule_name", _Address)()
        capsule = _function(python, "PyCapsule_New", _Object, *[_Address] * 3)(handler, name, None)
        unpack = _function(python, "PyCapsule_GetPointer", _Address, _Object, _Address)
        table = ctypes.cast(unpack(_NUMPY_TABLE, None), ctypes.POINTER(_Address))
        context = contextvars.Context()
        context.run(ctypes.PYFUNCTYPE(_Object, _Object)(table[_SET_HANDLER]), capsule)
        context.run(np.seterr, all="ignore")
        return context

    def block_at(self, address: int) -> Block | None:
        """Quick for the start of a block, and a search for any other address."""
        facts = (ctypes.c_size_t * 3)()
        if (found := self._find(address, facts)) is None:
            return None
        return Block(found[0], found[1][: facts[0]], facts[1], bool(facts[2]))


def build(target: clang.Target) -> bytes:
    constants = {"DEVICES": emulated.MAX_COUNT, "POISON": abi.POISON, "STEP": POOL_STEP}
    constants["MAX_POISONED"] = MAX_POISONED
    text = "".join(
        f"constexpr __SIZE_TYPE__ {name} = {value};\n" for name, value in constants.items()
    )
    text += library.as_one_file(Path(__file__).parent, ["allocator"])
    return clang.shared_library(text, "c++", _FLAGS, target)


def _address(function: Any) -> int | None:
    return ctypes.cast(function, _Address).value


def _function(source: ctypes.CDLL, name: str, result: Any, *parameters: Any) -> Any:
    """One that keeps the GIL, with types of its own: `ctypes.pythonapi` is shared by all."""
    return ctypes.PYFUNCTYPE(result, *parameters)((name, source))
