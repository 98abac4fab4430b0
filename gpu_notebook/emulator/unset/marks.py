"""The mark of an operation's result, from those of its operands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gpu_notebook.cpu_runtime.abi import ONLY_COPIED, Use
from gpu_notebook.emulator import types
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Instruction, Value, constant
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.types import BOOL, I64, NO_VALUE, Scalar

NO_ORIGIN = constant(I64, 0)
_BITWISE = ("and", "or", "xor", *ops.SHIFTS, "trunc", "zext", "sext")


class Mark(NamedTuple):
    """What a thread knows of a value: where its unset bits came from, and which they are."""

    origin: Value  # 0 if all are set.
    bits: Value  # They mean nothing then, so they are constant for most values.


def bits_type(type: Scalar) -> Scalar:
    return types.integer(type.bits)


def whole(origin: Value, type: Scalar) -> Mark:
    """For a value that is either all set or all unset."""
    return Mark(origin, constant(bits_type(type), -1))


def tell(builder: Builder, use: Use, mark: Mark) -> None:
    if mark.origin != NO_ORIGIN:
        builder.add(ops.Tell(use), NO_VALUE, mark.origin, builder.resize(mark.bits, I64))


def is_bitwise(value: Instruction) -> bool:
    return value.mnemonic in _BITWISE


def keeps_bits(value: Instruction) -> bool:
    """Whether its result may be partly unset if an operand is."""
    return isinstance(value, ops.Select) or value.mnemonic in (*_BITWISE, "phi", "bitcast")


class Rules:
    """A result is unset if an operand is, but for the bits that cannot depend on that operand."""

    def __init__(self, builder: Builder, has_copies: bool) -> None:
        self._builder = builder
        self._has_copies = has_copies  # Else nothing asks whether a value was only copied.
        self._computed: set[Value] = {NO_ORIGIN}

    def result(self, value: Instruction, marks: Sequence[Mark]) -> Mark:
        builder = self._builder
        match value:
            case ops.Select(operands=[flag, _, _]):
                chosen = Mark(*(builder.select(flag, *x) for x in zip(*marks[1:], strict=True)))
                return self.spoiled(chosen, marks[0])
            case ops.Cast("bitcast"):
                return marks[0]
            case ops.Cast("trunc" | "zext" | "sext" as opcode):
                bits = builder.resize(marks[0].bits, value.type, signed=opcode == "sext")
                return (
                    self._narrowed(marks[0].origin, bits)
                    if opcode == "trunc"
                    else Mark(marks[0].origin, bits)
                )
            case ops.Arithmetic("shl" | "lshr" | "ashr" as opcode, operands=[_, amount]):
                bits = builder.binary(opcode, marks[0].bits, amount)
                return self.spoiled(self._narrowed(marks[0].origin, bits), marks[1])
            case ops.Arithmetic("and" | "or" | "xor"):
                return self._logic(value, marks)
            case ops.Arithmetic("mul", operands=[left, right]):
                factors = self._factor(marks[0], right, marks[1])
                return whole(
                    self.computed(factors, self._factor(marks[1], left, marks[0])), value.type
                )
        return whole(self.computed(*(mark.origin for mark in marks)), value.type)

    def computed(self, *origins: Value) -> Value:
        """The origin of what is computed from values with these."""
        origin = self._any(*origins)
        if self._has_copies and not self._computed.issuperset(origins):
            origin = self._builder.binary("and", origin, ~ONLY_COPIED)
        self._computed.add(origin)
        return origin

    def spoiled(self, mark: Mark, cause: Mark) -> Mark:
        """As `mark`, unless the value that chose or moved its bits is itself unset."""
        if cause.origin == NO_ORIGIN:
            return mark
        builder, ones = self._builder, constant(mark.bits.type, -1)
        is_unset = builder.compare("ne", cause.origin, 0)
        origin = builder.select(is_unset, self.computed(cause.origin), mark.origin)
        return Mark(origin, builder.select(is_unset, ones, mark.bits))

    def _any(self, *origins: Value) -> Value:
        first, *others = [x for x in dict.fromkeys(origins) if x != NO_ORIGIN] or [NO_ORIGIN]
        for other in others:
            first = self._builder.add(ops.Intrinsic("umax"), I64, first, other)
        return first

    def _narrowed(self, origin: Value, bits: Value) -> Mark:
        """For when all the unset bits may have been dropped."""
        if origin == NO_ORIGIN:
            return whole(origin, bits.type)
        is_flag = bits.type == BOOL
        remain = bits if is_flag else self._builder.compare("ne", bits, 0)
        origin = self._builder.select(remain, origin, 0)
        return whole(origin, BOOL) if is_flag else Mark(origin, bits)

    def _exact_bits(self, mark: Mark) -> Value:
        return self._builder.select(self._builder.compare("ne", mark.origin, 0), mark.bits, 0)

    def _logic(self, value: ops.Arithmetic, marks: Sequence[Mark]) -> Mark:
        """A bit that is set to 0 decides an `and`, and one that is set to 1 an `or`."""
        builder, sides = self._builder, []
        for side in (0, 1):
            own, other, operand = marks[side], marks[1 - side], value.operands[1 - side]
            if own.origin == NO_ORIGIN:
                continue
            if not _only_moves(value, value.operands[side]):
                own = Mark(self.computed(own.origin), own.bits)
            if value.opcode == "xor":
                sides.append(own)
                continue
            lets_through = operand if value.opcode == "and" else builder.binary("xor", operand, -1)
            lets_through = builder.binary("or", lets_through, self._exact_bits(other))
            sides.append(self._narrowed(own.origin, builder.binary("and", own.bits, lets_through)))
        origin = self._any(*(side.origin for side in sides))
        if value.type == BOOL or not sides:
            return whole(origin, value.type)
        if len(sides) == 1:
            return sides[0]
        return Mark(origin, builder.binary("or", *map(self._exact_bits, sides)))

    def _factor(self, mark: Mark, other: Value, other_mark: Mark) -> Value:
        """Any integer times a 0 that is set is 0. A float may be a NaN."""
        builder = self._builder
        if mark.origin == NO_ORIGIN:
            return NO_ORIGIN
        if other_mark.origin != NO_ORIGIN:
            other = builder.binary(
                "or",
                builder.resize(other, _wide(other)),
                builder.resize(other_mark.origin, _wide(other)),
            )
        return builder.select(builder.compare("ne", other, 0), mark.origin, 0)


def _only_moves(logic: ops.Arithmetic, operand: Value) -> bool:
    """Whether it may be how a bit-field or a member is put into its word, unlike `x |= 1`."""
    is_placed = isinstance(operand, Instruction) and operand.mnemonic in (
        "and",
        "or",
        "shl",
        "zext",
    )
    return logic.opcode == "and" or (logic.opcode == "or" and is_placed)


def _wide(value: Value) -> Scalar:
    return value.type if value.type.bits > I64.bits else I64
