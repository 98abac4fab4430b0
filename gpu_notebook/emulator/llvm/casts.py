"""Giving an access through a cast pointer the alignment of its type, as nvcc does.

Where clang sees the declaration that a pointer was cast from, it assumes only that one's alignment,
as it does for a packed member. nvcc trusts the cast, and a GPU stops if it was wrong.

For `__shared__ float s[64]; *(double*)&s[t] = 1;`

    store double 1.000000e+00, ptr %arrayidx, align 4

becomes

    store double 1.000000e+00, ptr %arrayidx, align 8
"""

from __future__ import annotations

import functools
import math
import re
from typing import NamedTuple

from gpu_notebook.emulator import types
from gpu_notebook.emulator.analysis.alignment import WIDEST_ACCESS
from gpu_notebook.emulator.ir.nodes import Constant
from gpu_notebook.emulator.llvm.model import Address, Local, Operand, Statement
from gpu_notebook.emulator.llvm.tokens import element_offset
from gpu_notebook.emulator.llvm.unit import Unit
from gpu_notebook.emulator.types import Array, Scalar, Type
from gpu_notebook.toolchain.source import Source

_SIZES = {"char": 1, "short": 2, "int": 4, "float": 4, "long": 8, "longlong": 8, "double": 8}
_SIZES |= {"half": 2, "bfloat16": 2}
_VECTOR = re.compile(rf"\b(?:u|__|nv_|__nv_)?({'|'.join(_SIZES)})([24])(?:_\d\da)?\b")
# Only these rows can be less aligned than their types.
_SUSPECT = re.compile(
    r"^  (?:(?:\S+ = load|store)(?: volatile)? "
    r"(?:i16\b.*, align 1|(?:i32|float)\b.*, align [12]|(?:i64|double|ptr)\b.*, align [124])\b"
    r"|call void @llvm\.memcpy.*ptr align [1248] (?!@__const)).*$",
    re.MULTILINE,
)
_MEMBER_OF_A_VECTOR = re.compile(
    r"^  (%\S+) = getelementptr [a-z ]*%struct\.\w+[24], ptr ([^,]+), i32 0, i32 0", re.MULTILINE
)
_SIZE = re.compile(r", i64 (\d+), i1 ")
_FUNCTION = re.compile(r"^define .*\n(?:.*\n)*?\}$", re.MULTILINE)
_CAST = re.compile(r"(\w+)\s*(?:const\s*)?[*&]\s*[)>]")
_STRUCT = re.compile(r"\b(?:struct|class|union)\s+(?:\w+\(\w+\)\s*)?(\w+)\s*[{:]")
_VARIABLE = re.compile(r"= alloca (%[^,]+), align (\d+)")
_ALIGN = re.compile(r"\balign \d+")


class _Pointer(NamedTuple):
    """It leads `offset` bytes into an object of that type, which is None if that is not known."""

    type: Type | None
    offset: int = 0
    alignment: int = 1  # What a cast on the way there has promised.


def with_cast_alignments(raw: str, source: Source) -> str:
    """`raw` has had no pass, so a pointer's `getelementptr`s are those of one expression."""
    if not (_SUSPECT.search(raw) or _MEMBER_OF_A_VECTOR.search(raw)):
        return raw
    unit = _Raw(raw, source)
    return _FUNCTION.sub(lambda function: unit.aligned(function[0]), raw)


class _Raw(Unit):
    def __init__(self, raw: str, source: Source) -> None:
        super().__init__(raw)
        self._source = source
        self._structs = set(_STRUCT.findall(source.text))
        self._function = ""

    def aligned(self, function: str) -> str:
        self._function = function
        rows = set(filter(_may_gain, _SUSPECT.findall(function)))
        # The first member answers for a vector. A variable or a loaded pointer needs no cast.
        for name, base in _MEMBER_OF_A_VECTOR.findall(function):
            if not (base[1:].isdigit() or f"  {base} = alloca %struct" in function):
                place = function.find(f", ptr {name}, align ")
                start = function.rfind("\n", 0, place) + 1
                rows.update([function[start : function.index("\n", place)]] if place > 0 else [])
        if not rows:
            return function
        changes = {row: self._aligned_row(row) for row in rows}
        return "\n".join(changes.get(row, row) for row in function.split("\n"))

    def _aligned_row(self, row: str) -> str:
        statement = self._statement(row, self._line(row))
        match statement.opcode, statement.operands:
            case ("load", [address]) | ("store", [_, address]) if not statement.flags - {
                "volatile"
            }:
                given, promised = [statement.alignment], [self._of_scalar(statement, address)]
            case "call", [_, _, _, Constant(_, size), _]:
                given, promised = list(statement.alignments), self._of_copy(statement, size)
            case _:
                return row
        best = iter(map(max, given, promised))
        return _ALIGN.sub(lambda _: f"align {next(best)}", row)

    def _of_scalar(self, access: Statement, address: Operand) -> int:
        type = access.type if access.opcode == "load" else access.operands[0].type
        pointer = self._pointer(address)
        is_plain = isinstance(type, Scalar) and type.bits in (16, 32, 64)
        is_cast = is_plain and pointer.type and self._object(pointer, type.size) is None
        is_bit_field = access.name.startswith("bf.") or _is_named(access.operands[0], "bf.")
        return max(pointer.alignment, type.size if is_cast and not is_bit_field else 1)

    def _of_copy(self, copy: Statement, size: int) -> list[int]:
        """A copy names no type, so a side that was cast learns it from the other."""
        line = self._source.line(copy.line)
        if "memcpy" in line:  # It is not a struct's copy, but of bytes.
            return [1, 1]
        pointers = [self._pointer(operand) for operand in copy.operands[1:3]]
        objects = [self._object(pointer, size) for pointer in pointers]
        pairs = zip(copy.operands[1:3], copy.alignments, strict=True)
        trusted = [given for operand, given in pairs if self._is_loaded(operand)]
        # The other side may be a cast as well, to a struct of the same size.
        structs = [name for name in _CAST.findall(line) if self._may_be_struct(name, size)]
        if any(objects):
            candidates = [type for type in objects if type]
            names = {self._name(type).partition(".")[2] for type in candidates}
            alignment = max(map(self._alignment, candidates)) if names.issuperset(structs) else 1
        elif trusted:
            alignment = min(trusted)
        else:
            alignment = 1 if structs else self._of_vector_in(line, size)
        alignment = math.gcd(alignment, size)
        return [
            alignment if pointer.type and not found else pointer.alignment
            for pointer, found in zip(pointers, objects, strict=True)
        ]

    def _may_be_struct(self, name: str, size: int) -> bool:
        """Of the user's, and of that size. The IR names only the types that it needs."""
        type = f"%struct.{name}"
        is_other = type in self._entities and self._named_type(type).size != size
        return name in self._structs and not is_other

    def _of_vector_in(self, text: str, size: int) -> int:
        """If both sides are casts, only the source names the type: in that line or its macros."""
        for name in set(re.findall(r"\w+", text)):
            naming = rf"^.*(?:#\s*define\s+{name}\b|using\s+{name}\s*=|typedef.*\b{name}\s*;).*"
            text += " ".join(["", *re.findall(naming, self._source.text, re.MULTILINE)])
        sizes = {_SIZES[element] * int(count) for element, count in _VECTOR.findall(text)}
        return min(size, WIDEST_ACCESS) if size in sizes else 1

    def _is_loaded(self, operand: Operand) -> bool:
        """If clang knew no declaration behind a pointer, it has trusted the cast."""
        made = self._definition_of(operand)
        if made and made.opcode == "getelementptr" and len(made.operands) == 2:
            return self._is_loaded(made.operands[0])
        return made is not None and made.opcode in ("load", "call")

    def _definition_of(self, operand: Operand) -> Statement | None:
        if not isinstance(operand, Local):
            return None
        found = re.search(rf"^  %{re.escape(operand.name)} = .*$", self._function, re.MULTILINE)
        return self._statement(found[0], None) if found else None

    def _pointer(self, operand: Operand) -> _Pointer:
        if isinstance(operand, Address):
            variable = self.variable(operand.symbol)
            is_declared = variable and not operand.symbol.startswith("__const.")
            return _Pointer(variable.type if variable and is_declared else None, operand.offset)
        made = self._definition_of(operand)
        if made is None:
            return _Pointer(self._by_value(operand))
        if made.opcode != "getelementptr":
            return _Pointer(made.pointee if made.opcode == "alloca" else None)
        base, type = self._pointer(made.operands[0]), made.pointee
        is_cast = base.type is not None and type not in self._objects(base)
        offset, scaled = element_offset(type, made.operands[1:])
        alignment = self._alignment(type) if is_cast else base.alignment
        for index in made.operands[2:]:
            _, type = types.member(type, index.signed if isinstance(index, Constant) else 0)
        return _Pointer(type, 0, math.gcd(alignment, offset, *(scale for _, scale in scaled)))

    def _by_value(self, operand: Operand) -> Type | None:
        name = re.escape(operand.name if isinstance(operand, Local) else "")
        found = re.search(rf"byval\((%[^)]+)\)[^%]*%{name}[,)]", self._function.partition("\n")[0])
        return self._named_type(found[1]) if found else None

    def _objects(self, pointer: _Pointer) -> list[Type]:
        """The types of all that starts where it leads, from the outermost."""
        type, offset, found = pointer.type, pointer.offset, []
        while type is not None:
            found += [] if offset else [type]
            if isinstance(type, Array) and type.element.size:
                offset %= type.element.size
                type = type.element
            elif isinstance(type, types.Record) and type.fields and offset >= 0:
                index = sum(start <= offset for start in type.offsets) - 1
                offset -= type.offsets[index]
                type = type.fields[index]
            else:
                type = None
        return found

    def _object(self, pointer: _Pointer, size: int) -> Type | None:
        """What an access of that size is to, if that needs no cast. A union is anything."""
        for type in self._objects(pointer):
            if self._name(type).startswith("%union."):
                return type if type.size == size else types.I8
            if type.size == size and not isinstance(type, Array):
                return type
        return None

    def _alignment(self, type: Type) -> int:
        """LLVM's types do not tell that of a struct, but its variables do."""
        if isinstance(type, Scalar):
            return type.size
        if isinstance(type, Array):
            return self._alignment(type.element)
        name = self._name(type)
        if _VECTOR.fullmatch(name.removeprefix("%struct.")):
            return min(type.size, WIDEST_ACCESS)
        return min(self._variable_alignments.get(name, [1]))

    def _name(self, type: Type) -> str:
        return next((name for name, named in self._types.items() if named is type), "")

    @functools.cached_property
    def _variable_alignments(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for name, alignment in _VARIABLE.findall(self._text):
            found.setdefault(name, []).append(int(alignment))
        return found


def _may_gain(row: str) -> bool:
    """A copy of a `float3` cannot, since a size is a multiple of its type's alignment."""
    size = _SIZE.search(row)
    least = min(int(found.split()[1]) for found in _ALIGN.findall(row))
    return size is None or int(size[1]) % (2 * least) == 0


def _is_named(operand: Operand, prefix: str) -> bool:
    return isinstance(operand, Local) and operand.name.startswith(prefix)
