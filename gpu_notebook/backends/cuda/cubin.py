"""The kernels and variables in a cubin, which is a 64-bit ELF file."""

from __future__ import annotations

import struct
from typing import NamedTuple

_HEADER = struct.Struct("<40xQ10xHHH")
_SECTION = struct.Struct("<II16xQQI20x")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE, _NO_BITS = 2, 8
_TYPE_BITS = 0xF  # Of a symbol's info.
_FUNCTION = 2
_OBJECTS = (1, 13)  # ELF's own type, and CUDA's.
_IS_KERNEL = 0x10
_VARIABLE_SECTIONS = (".nv.global", ".nv.global.init", ".nv.constant3")


class Variable(NamedTuple):
    size: int
    start: int | None  # Of its initial value in the file; None if that is zero.


class _Section(NamedTuple):
    name: int
    type: int
    start: int
    size: int
    link: int


class Cubin:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.kernels: list[str] = []
        self.variables: dict[str, Variable] = {}
        start, size, count, names = _HEADER.unpack_from(data)
        sections = [_Section(*_SECTION.unpack_from(data, start + i * size)) for i in range(count)]
        for table in [section for section in sections if section.type == _SYMBOL_TABLE]:
            entries = _SYMBOL.iter_unpack(data[table.start : table.start + table.size])
            for name_offset, info, other, index, value, size in entries:
                if not 0 < index < len(sections):  # The file does not define it.
                    continue
                name, kind = self._string(sections[table.link], name_offset), info & _TYPE_BITS
                section = sections[index]
                home = self._string(sections[names], section.name)
                if kind == _FUNCTION and other & _IS_KERNEL:
                    self.kernels.append(name)
                elif kind in _OBJECTS and home in _VARIABLE_SECTIONS:
                    first = None if section.type == _NO_BITS else section.start + value
                    self.variables[name] = Variable(size, first)

    def initial_value(self, name: str) -> bytes:
        size, start = self.variables[name]
        return bytes(size) if start is None else self.data[start : start + size]

    def _string(self, table: _Section, offset: int) -> str:
        start = table.start + offset
        return self.data[start : self.data.index(0, start)].decode(errors="replace")
