"""What variables start as."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field

from gpu_notebook.emulator import types
from gpu_notebook.emulator.llvm import model
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.support.integers import ceil_divide


@dataclass
class Image:
    """A variable's first bytes; the rest are zero. `pointers` are filled in once placed."""

    size: int
    data: bytearray = field(default_factory=bytearray)
    pointers: dict[int, model.Address] = field(default_factory=dict)  # By offset.


def function_address(unit: Unit, symbol: str) -> int:
    """A number that stands for a function. It is even, as C++ member pointers need."""
    return 16 * (1 + unit.functions.index(symbol)) if unit.defines(symbol) else 0


def image(unit: Unit, variable: model.Global) -> Image:
    result = Image(variable.type.size)
    pending = [(0, variable.initial)]
    while pending:
        start, operand = pending.pop()
        data = b""
        match operand:
            case model.Aggregate(type, items):
                places = (start + types.member(type, index)[0] for index in range(len(items)))
                pending += reversed(list(zip(places, items, strict=True)))
            case model.Address(_, symbol) if unit.variable(symbol) is None:
                data = function_address(unit, symbol).to_bytes(8, "little")
            case model.Address():
                result.pointers[start] = operand
            case model.Text(_, text):
                data = text
            case model.Number(types.FLOAT, bits):
                data = struct.pack("<f", types.double_from(bits))
            case model.Number(type, bits):
                data = bits.to_bytes(ceil_divide(type.bits, 8), "little")
        if data:
            result.data += bytes(start - len(result.data)) + data
    return result
