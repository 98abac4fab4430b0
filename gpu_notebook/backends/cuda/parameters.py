"""Arguments as `cuLaunchKernel` takes them: an array of pointers to their values."""

from __future__ import annotations

import ctypes
import itertools
import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any

from gpu_notebook.backends.interface import Argument, Struct
from gpu_notebook.backends.signature import Parameter, Signature
from gpu_notebook.backends.structured import struct_code

_SLOT = 16  # Every value starts at a multiple of this.


class Parameters:
    """`pack(arguments)` gives the address of the pointers, valid until this thread packs again."""

    def __init__(self, signature: Signature) -> None:
        parameters = signature.parameters
        formats = [_format(parameter) for parameter in parameters]
        padded = [f"{f}{-struct.calcsize('<' + f) % _SLOT}x" for f in formats]
        sizes = [struct.calcsize("<" + f) for f in padded]
        self._layout = struct.Struct("<" + "".join(padded))
        self._offsets = list(itertools.accumulate(sizes, initial=0))[:-1]
        self._local = threading.local()
        self.pack = self._compile(parameters)

    def _start_thread(self) -> tuple[Any, int]:
        # The driver reads the values without the GIL, so each thread has its own.
        values = ctypes.create_string_buffer(self._layout.size + 1)
        pointers = self._local.pointers = (ctypes.c_void_p * (len(self._offsets) + 1))()
        pointers[:-1] = [ctypes.addressof(values) + offset for offset in self._offsets]
        self._local.place = place = memoryview(values), ctypes.addressof(pointers)
        return place

    def _compile(self, parameters: Sequence[Parameter]) -> Callable[[Sequence[Argument]], int]:
        """Straight-line code, since a loop would cost a tenth of a launch."""
        variables = "".join(f"v{i}, " for i in range(len(parameters)))
        values = ", ".join(_expression(f"v{i}", p) for i, p in enumerate(parameters))
        source = _PACK.format(variables=variables, values=values)
        names: dict[str, Any] = {
            "local": self._local,
            "pack_into": self._layout.pack_into,
            "start_thread": self._start_thread,
            "struct_bytes": _struct_bytes,
        }
        exec(source, names)
        pack: Callable[[Sequence[Argument]], int] = names["pack"]
        return pack


_PACK = """
def pack(arguments):
    ({variables}) = arguments
    try:
        memory, pointers = local.place
    except AttributeError:
        memory, pointers = start_thread()
    pack_into(memory, 0, {values})
    return pointers
"""


def _format(parameter: Parameter) -> str:
    dtype = parameter.type.dtype
    if parameter.is_pointer:
        return "Q"
    if dtype is None:
        return f"{parameter.type.size}s"
    return struct_code(dtype)


def _expression(variable: str, parameter: Parameter) -> str:
    if parameter.is_pointer:
        return f"0 if {variable} is None else {variable}.address"
    return f"struct_bytes({variable})" if parameter.type.dtype is None else variable


def _struct_bytes(value: Struct) -> bytearray:
    data = bytearray(value.data)
    for field in value.pointers:
        struct.pack_into("<Q", data, field.offset, field.buffer.address)
    return data
