"""The kernels and variables in a cubin, which is a 64-bit ELF file."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = struct.Struct("<40xQ10xHHH")
_SECTION = struct.Struct("<II16xQQI20x")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE, _NO_BITS = 2, 8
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
        for name, kind, other, index, value, size in self._symbols(sections):
            section = sections[index]
            if kind == _FUNCTION and other & _IS_KERNEL:
                self.kernels.append(name)
            elif (
                kind in _OBJECTS
                and self._string(sections[names], section.name) in _VARIABLE_SECTIONS
            ):
                is_zero = section.type == _NO_BITS
                self.variables[name] = Variable(size, None if is_zero else section.start + value)

    def initial_value(self, name: str) -> bytes:
        size, start = self.variables[name]
        return bytes(size) if start is None else self.data[start : start + size]

    def _symbols(self, sections: list[_Section]) -> Iterator[tuple[str, int, int, int, int, int]]:
        """The symbols that the file defines."""
        for table in sections:
            if table.type == _SYMBOL_TABLE:
                entries = _SYMBOL.iter_unpack(self.data[table.start : table.start + table.size])
                for name, info, other, index, value, size in entries:
                    if 0 < index < len(sections):
                        text = self._string(sections[table.link], name)
                        yield text, info & 0xF, other, index, value, size

    def _string(self, table: _Section, offset: int) -> str:
        start = table.start + offset
        return self.data[start : self.data.index(0, start)].decode(errors="replace")
