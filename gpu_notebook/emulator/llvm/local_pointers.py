"""Following pointers into local variables through `getelementptr`, in clang's statements."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from gpu_notebook.emulator import types
from gpu_notebook.emulator.ir.nodes import Constant
from gpu_notebook.emulator.llvm.model import Address, Local, Operand, Statement
from gpu_notebook.emulator.llvm.tokens import element_offset
from gpu_notebook.emulator.types import Array, Record, Type

_MAX_CHOICES = 8  # Each select could double them.


class Bounds(NamedTuple):
    """A pointer is `offset`, and each index times its scale, into something of that type."""

    type: Type
    offset: int = 0
    scaled: tuple[tuple[Operand, int], ...] = ()

    def moved(self, offset: int, scaled: list[tuple[Operand, int]]) -> Bounds:
        return Bounds(self.type, self.offset + offset, (*self.scaled, *scaled))

    def is_left_by(self, size: int) -> bool:
        """Whether an access of so many bytes is known to lie outside."""
        return not self.scaled and not 0 <= self.offset <= self.type.size - size


class LocalPointer(NamedTuple):
    variable: str
    whole: Bounds
    pointee: Type | None  # Unless a cast has hidden it.
    member: Bounds | None = None  # The array in a struct that it was made from, if any.


class LocalPointers:
    """Give it the statements in order. A pointer that was chosen among several is each of them."""

    def __init__(self) -> None:
        self.found: dict[str, list[LocalPointer]] = {}

    def of(self, operand: Operand) -> list[LocalPointer]:
        return self.found.get(operand.name, []) if isinstance(operand, Local) else []

    def see(self, statement: Statement) -> None:
        name, type, pointers = statement.name, statement.pointee, []
        if statement.opcode == "alloca":
            pointers = [LocalPointer(name, Bounds(type), type)]
        elif statement.opcode == "getelementptr":
            pointers = [_indexed(pointer, statement) for pointer in self.of(statement.operands[0])]
        elif statement.opcode in ("phi", "select"):
            choices = (pointer for operand in statement.operands for pointer in self.of(operand))
            pointers = list(dict.fromkeys(choice._replace(member=None) for choice in choices))
        if pointers:
            self.found[name] = pointers[:_MAX_CHOICES]


class Touch(NamedTuple):
    pointer: Operand
    size: int
    alignment: int
    is_write: bool


def touches(statement: Statement) -> list[Touch]:
    """What a load, a store, or a copy or fill of a constant size does to memory."""
    match statement.opcode, statement.operands:
        case "load", [address]:
            return [Touch(address, statement.type.size, statement.alignment, False)]
        case "store", [value, address]:
            return [Touch(address, value.type.size, statement.alignment, True)]
        case "call", [Address(_, callee), target, origin, Constant(_, size), _] if size:
            if callee.startswith("llvm.mem"):
                sides = zip((target, origin), statement.alignments, (True, False), strict=False)
                return [Touch(side, size, alignment, writes) for side, alignment, writes in sides]
    return []


def _indexed(pointer: LocalPointer, statement: Statement) -> LocalPointer:
    source, (_, first, *inner) = statement.pointee, statement.operands
    step = element_offset(source, [first, *inner])
    outer, member, pointee = _wrappers(pointer.pointee, source), pointer.member, None
    if ".sroa_idx" in statement.name:  # A piece of a wider access, which its start answers for.
        member = None
    elif outer and isinstance(source, Array):
        # All the rows of a member with several axes count as one.
        for holder, held in itertools.pairwise([*outer, source]):
            member = _member(holder, held) or member
    member = member.moved(*step) if member else None
    if outer is not None:
        pointee = source
        for index in inner:
            number = index.signed if isinstance(index, Constant) else 0
            holder, pointee = pointee, types.member(pointee, number)[1]
            member = _member(holder, pointee) or member
    return LocalPointer(pointer.variable, pointer.whole.moved(*step), pointee, member)


def _member(holder: Type, held: Type) -> Bounds | None:
    """An array of length 0 or 1 is C's way to name whatever follows."""
    if isinstance(holder, Record) and isinstance(held, Array) and held.count > 1:
        return Bounds(held) if held.size < holder.size else None
    return None


def _wrappers(type: Type | None, wanted: Type) -> list[Type] | None:
    """The types that start with `wanted`, from `type` inwards. Clang may skip a step of 0 bytes."""
    found: list[Type] = []
    while type != wanted:
        if type is None or isinstance(type, types.Scalar) or type.size == 0:
            return None
        found.append(type)
        type = types.member(type, 0)[1]
    return found
