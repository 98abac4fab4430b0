"""Values as an extension's process reads and writes them. See programs/native/torch.h."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

_NONE, _BOOL, _INTEGER, _REAL, _TEXT, _TENSOR, _LIST = range(7)  # As `Value::Kind`.
_WORD = (1 << 64) - 1
_DTYPES = {  # By their numbers in `c10::ScalarType`.
    0: torch.uint8,
    1: torch.int8,
    2: torch.int16,
    3: torch.int32,
    4: torch.int64,
    5: torch.float16,
    6: torch.float32,
    7: torch.float64,
    9: torch.complex64,
    10: torch.complex128,
    11: torch.bool,
    15: torch.bfloat16,
    23: torch.float8_e5m2,
    24: torch.float8_e4m3fn,
    27: torch.uint16,
    28: torch.uint32,
    29: torch.uint64,
}
_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}
_FORMATS = (
    torch.contiguous_format,
    torch.preserve_format,
    torch.channels_last,
    torch.channels_last_3d,
)
_OPTIONS = ("dtype", "device", "memory_format", "requires_grad", "pin_memory")


class Options(dict[str, Any]):
    """A `TensorOptions`, as the keywords for what has been set in it."""


_READERS: dict[str, Callable[[Any], Any]] = {
    "dtype": _DTYPES.__getitem__,
    "device": torch.device,
    "format": _FORMATS.__getitem__,
    "options": lambda values: Options(x for x in zip(_OPTIONS, values, strict=True) if x[1]),
    "tuple": tuple,
    "slice": lambda bounds: slice(*bounds),
    "ellipsis": lambda _: ...,
}


def decoded(line: bytes, tensors: Mapping[int, torch.Tensor]) -> Any:
    """`tensors` are by their handles."""

    def read(tagged: dict[str, Any]) -> Any:
        ((tag, value),) = tagged.items()
        return tensors[value] if tag == "tensor" else _READERS[tag](value)

    return json.loads(line.decode(errors="replace"), object_hook=read)


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}q", *values)


def encoded(value: Any, facts_of: Callable[[torch.Tensor], Sequence[int]]) -> bytes:
    if isinstance(value, torch.Tensor):
        return words(_TENSOR, *facts_of(value))
    if value is None:
        return words(_NONE)
    if isinstance(value, int):
        return struct.pack("<qQ", _BOOL if isinstance(value, bool) else _INTEGER, value & _WORD)
    if isinstance(value, float):
        return struct.pack("<qd", _REAL, value)
    if isinstance(value, torch.dtype):
        return words(_INTEGER, number_of(value))
    if isinstance(value, str | bytes | torch.device):
        text = value if isinstance(value, bytes) else str(value).encode()
        return words(_TEXT, len(text)) + text
    if isinstance(value, list | tuple):
        return words(_LIST, len(value)) + b"".join(encoded(item, facts_of) for item in value)
    raise TypeError(f"on the emulated GPU, C++ cannot be given a {type(value).__name__}")


def number_of(dtype: torch.dtype) -> int:
    if dtype not in _NUMBERS:
        raise TypeError(f"on the emulated GPU, C++ cannot be given the dtype {dtype}")
    return _NUMBERS[dtype]
