"""The least and the greatest result of one instruction, given those of its operands."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.folding import evaluate, operation
from gpu_notebook.emulator.ir.nodes import Constant, Instruction, Region, Value, constant

_Ends = tuple[int, int]
_MAX_OFFSET = 1 << 32  # Up to this, pointers into one region compare as their offsets do.


class Interval(NamedTuple):
    """Of signed numbers, so a true flag is -1. With a `region`, of a pointer's offset in that."""

    low: int
    high: int
    region: Region | None = None

    @property
    def is_exact(self) -> bool:
        return self.low == self.high


TRUE, FALSE = Interval(-1, -1), Interval(0, 0)


@functools.cache
def anything(bits: int) -> Interval:
    half = 1 << max(bits - 1, 0)
    return Interval(-half, half - 1)


def of_constant(value: Constant) -> Interval:
    if value.type.is_float:
        return anything(value.type.bits)
    return Interval(value.signed, value.signed)


def hull(intervals: Iterable[Interval], bits: int) -> Interval:
    lows, highs, regions = zip(*intervals, strict=True)
    return Interval(min(lows), max(highs), regions[0]) if len(set(regions)) == 1 else anything(bits)


def of_instruction(value: Instruction, operands: Sequence[Interval]) -> Interval:
    whole = anything(value.type.bits)
    if not isinstance(value, ops.Pure) or not operands or value.type.is_float:
        return whole
    if isinstance(value, ops.Select):
        flag, yes, no = operands
        return yes if flag == TRUE else no if flag == FALSE else hull((yes, no), value.type.bits)
    if value.operands[0].type.is_float:
        return whole
    region = operands[0].region if isinstance(value, ops.Offset) else None
    if isinstance(value, ops.Compare) and _are_near(*operands):
        numbers = [Interval(low, high) for low, high, _ in operands]
    else:  # A pointer that is used as a number may be anywhere.
        numbers = [anything(64) if each.region else each for each in operands]
    if region:
        numbers[0] = Interval(operands[0].low, operands[0].high)
    elif all(each.is_exact for each in numbers):
        pairs = zip(value.operands, numbers, strict=True)
        result = evaluate(value, [constant(old.type, each.low) for old, each in pairs])
        return of_constant(result) if result else whole
    low, high = _ends(value, numbers[0], numbers[-1]) or whole[:2]
    return Interval(low, high, region) if whole.low <= low and high <= whole.high else whole


def of_expression(value: Value, given: Callable[[Value], Interval | None], steps: int) -> Interval:
    """It looks into so many of the pure instructions for which `given` has nothing."""
    allowance = iter(range(steps))

    def find(part: Value) -> Interval:
        if found := given(part):
            return found
        if not isinstance(part, ops.Pure) or next(allowance, None) is None:
            return anything(part.type.bits)
        return of_instruction(part, [find(operand) for operand in part.operands])

    return find(value)


def gap(low: Value, high: Value, interval: Callable[[Value], Interval]) -> int | None:
    """`high - low`, if they are one number plus constants, and neither sum can overflow."""
    (base, start), (other, end) = _with_constant(low), _with_constant(high)
    if base is not other or interval(base).region:
        return None
    least, greatest, _ = anything(base.type.bits)
    fits = least <= interval(base).low + min(start, end)
    return end - start if fits and interval(base).high + max(start, end) <= greatest else None


def _with_constant(value: Value) -> tuple[Value, int]:
    match value:
        case ops.Arithmetic("add", operands=[base, Constant() as amount]):
            return base, amount.signed
    return value, 0


def _are_near(left: Interval, right: Interval) -> bool:
    is_small = min(left.low, right.low) >= 0 and max(left.high, right.high) < _MAX_OFFSET
    return left.region is right.region and is_small


def _unsigned(interval: Interval, bits: int) -> Interval:
    if interval.high < 0:
        return Interval(interval.low + (1 << bits), interval.high + (1 << bits))
    return interval if interval.low >= 0 else Interval(0, (1 << bits) - 1)


def _ends(value: Instruction, left: Interval, right: Interval) -> _Ends | None:
    """As if no result could overflow."""
    name, bits = operation(value), value.operands[0].type.bits
    if name[0] == "u" or name in ("zext", "lshr"):
        left, right = _unsigned(left, bits), _unsigned(right, bits)
    if isinstance(value, ops.Compare):
        return _compared(name[-2:], left, right)
    if name in ops.SHIFTS and (right.low < 0 or right.high >= bits):
        return None
    corners = [(a, b) for a in left[:2] for b in right[:2]]
    match name:
        case "add" | "offset":
            return left.low + right.low, left.high + right.high
        case "sub":
            return left.low - right.high, left.high - right.low
        case "mul":
            return _span(a * b for a, b in corners)
        case "shl":
            return _span(a << b for a, b in corners)
        case "lshr" | "ashr":
            return _span(a >> b for a, b in corners)
        case "udiv" | "floordivide" if right.low > 0:
            return _span(a // b for a, b in corners)
        case "sdiv" if right.low > 0:
            return _span(a // b if a >= 0 else -(-a // b) for a, b in corners)
        case "urem" | "srem" if right.low > 0:
            return max(min(left.low, 0), 1 - right.high), min(max(left.high, 0), right.high - 1)
        case "smin" | "umin":
            return min(left.low, right.low), min(left.high, right.high)
        case "smax" | "umax":
            return max(left.low, right.low), max(left.high, right.high)
        case "trunc" | "zext" | "sext":
            return left.low, left.high
        case "and" | "or" | "xor":
            return _bitwise(name, left, right)
    return None


def _span(numbers: Iterable[int]) -> _Ends:
    ordered = sorted(numbers)
    return ordered[0], ordered[-1]


def _compared(relation: str, left: Interval, right: Interval) -> _Ends | None:
    if relation in ("gt", "ge"):
        left, right = right, left
    if relation in ("eq", "ne"):
        if left.low <= right.high and right.low <= left.high:
            return None
        return (FALSE if relation == "eq" else TRUE)[:2]
    step = 1 if relation in ("lt", "gt") else 0
    if left.high + step <= right.low:
        return TRUE[:2]
    return FALSE[:2] if left.low + step > right.high else None


def _bitwise(name: str, left: Interval, right: Interval) -> _Ends | None:
    naturals = [each.high for each in (left, right) if each.low >= 0]
    if name == "and":
        return (0, min(naturals)) if naturals else None
    if len(naturals) == 2:
        return 0, (1 << max(naturals).bit_length()) - 1
    return TRUE[:2] if name == "or" and TRUE in (left, right) else None
