"""The results of pure integer instructions whose operands are constants."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Constant, Instruction, constant

COMMUTATIVE = ("add", "mul", "and", "or", "xor")
NEUTRAL = {"and": -1, "mul": 1, "udiv": 1, "sdiv": 1}  # As the right operand.
NEUTRAL |= dict.fromkeys(("add", "sub", "offset", "or", "xor", *ops.SHIFTS), 0)


def _quotient(dividend: int, divisor: int) -> int:
    """Rounded towards zero, as in C."""
    size = abs(dividend) // abs(divisor)
    return size if (dividend < 0) == (divisor < 0) else -size


_ON_BITS: dict[str, Callable[..., int]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "ne")},
    **{f"u{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    "offset": operator.add,
    "and": operator.and_,
    "or": operator.or_,
    "shl": operator.lshift,
    "lshr": operator.rshift,
    "udiv": operator.floordiv,
    "urem": operator.mod,
    "umin": min,
    "umax": max,
    "trunc": int,
    "zext": int,
    "ctpop": int.bit_count,
}
_ON_SIGNED: dict[str, Callable[..., int]] = {
    **{f"s{name}": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    "ashr": operator.rshift,
    "sdiv": _quotient,
    "srem": lambda dividend, divisor: dividend - _quotient(dividend, divisor) * divisor,
    "floordivide": operator.floordiv,
    "smin": min,
    "smax": max,
    "sext": int,
}


def operation(value: Instruction) -> str:
    """Its opcode, its predicate, or the name of its intrinsic."""
    if isinstance(value, ops.Compare):
        return value.predicate
    return value.name if isinstance(value, ops.Intrinsic) else value.mnemonic


def evaluate(value: Instruction, operands: Sequence[Constant]) -> Constant | None:
    """What it gives for those operands. None for floats, and for what is undefined or unknown."""
    if isinstance(value, ops.Select):
        return operands[1] if operands[0].bits else operands[2]
    has_floats = value.type.is_float or any(each.type.is_float for each in operands)
    if has_floats or not isinstance(value, ops.Pure):
        return None
    name = operation(value)
    if name in ops.SHIFTS and operands[1].bits >= value.type.bits:
        return None
    if name in (*ops.DIVISIONS, "floordivide") and operands[1].signed in (0, -1):
        return None
    if name in _ON_BITS:
        return constant(value.type, _ON_BITS[name](*(each.bits for each in operands)))
    if name in _ON_SIGNED:
        return constant(value.type, _ON_SIGNED[name](*(each.signed for each in operands)))
    return None
