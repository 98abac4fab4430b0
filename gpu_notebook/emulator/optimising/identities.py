"""Simpler ways to write one integer instruction."""

from __future__ import annotations

from collections.abc import Callable

from gpu_notebook.emulator.analysis.intervals import Interval, gap
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.folding import COMMUTATIVE, NEUTRAL, evaluate
from gpu_notebook.emulator.ir.nodes import Constant, Instruction, Value, constant
from gpu_notebook.emulator.types import HALF, I64

_ABSORBING = {"mul": 0, "and": 0, "or": -1}
_UNSIGNED: dict[str, ops.ArithmeticOpcode] = {"sdiv": "udiv", "srem": "urem"}
_HALF_OF_I32 = 1 << 31


def simplified(value: ops.Pure) -> Value:
    """What can take its place. That may be itself, in a plainer form."""
    constants = [operand for operand in value.operands if isinstance(operand, Constant)]
    if len(constants) == len(value.operands) and (result := evaluate(value, constants)):
        return result
    match value:
        case ops.Select(operands=[flag, yes, no]):
            if isinstance(flag, Constant):
                return yes if flag.bits else no
            return yes if yes == no else value
        case ops.Cast("bitcast", operands=[Constant(_, 0)]) if value.type != HALF:
            return Constant(value.type, 0)
        case ops.Cast("bitcast", operands=[ops.Cast("bitcast", operands=[source])]) | ops.Cast(
            "trunc", operands=[ops.Cast("zext" | "sext", operands=[source])]
        ):
            return source if source.type == value.type else value
        case ops.Compare("ne", operands=[ops.Cast("zext", operands=[flag]), Constant(_, 0)]):
            return flag if flag.type == value.type else value
        case ops.Arithmetic() | ops.Offset() if constants and not value.type.is_float:
            return _with_constant(value)
    return value


def _with_constant(value: Instruction) -> Value:
    name, (left, right) = value.mnemonic, value.operands
    if isinstance(left, Constant) and name in COMMUTATIVE:
        left, right = right, left
    if not isinstance(right, Constant):
        return value
    if isinstance(value, ops.Arithmetic) and name == "sub":
        name, value.opcode, right = "add", "add", constant(right.type, -right.bits)
    if name in ("add", "offset") and isinstance(left, Instruction) and left.mnemonic == name:
        base, amount = left.operands
        if isinstance(amount, Constant):
            left, right = base, constant(right.type, amount.bits + right.bits)
    value.operands = [left, right]
    if right.signed == NEUTRAL.get(name):
        return left
    return right if right.signed == _ABSORBING.get(name) else value


def narrowed(value: ops.Pure, result: Interval, interval: Callable[[Value], Interval]) -> Value:
    """The same, from the intervals of its result and its operands."""
    if _may_guard_a_divisor(value) or result.region or value.type.is_float:
        return value
    if result.is_exact:
        return constant(value.type, result.low)
    operands = [interval(operand) for operand in value.operands]
    if any(each.region for each in operands):
        return value
    match value:
        case ops.Cast("zext" | "sext" as opcode):
            low, high, _ = operands[0]
            is_short = high - low < min(_HALF_OF_I32, 1 << (value.operands[0].type.bits - 1))
            value.cannot_wrap = is_short and (opcode == "sext" or low >= 0)
        case ops.Compare(predicate, operands=[left, right]) if predicate[0] == "s":
            if (distance := gap(right, left, interval)) is not None:
                sign = constant(I64, (distance > 0) - (distance < 0))
                return evaluate(value, [sign, constant(I64, 0)]) or value
        case ops.Intrinsic("smin" | "smax" as name):
            for lower, upper in (0, 1), (1, 0):
                if operands[lower].high <= operands[upper].low:
                    return value.operands[lower if name == "smin" else upper]
        case ops.Arithmetic(opcode, operands=[left, Constant() as right]) if operands[0].low >= 0:
            if right.signed > 0:
                value.opcode = _UNSIGNED.get(opcode, opcode)
            is_low_bits = opcode == "and" and not right.bits & (right.bits + 1)
            limit = right.signed if value.opcode == "urem" else right.bits + 1 if is_low_bits else 0
            return left if operands[0].high < limit else value
    return value


def _may_guard_a_divisor(value: Instruction) -> bool:
    """Idle lanes divide too, and a varying value may have left its interval in those."""
    match value:
        case ops.Compare("eq" | "ne", operands=[_, Constant(signed=0 | -1)]):
            return True
    return False
