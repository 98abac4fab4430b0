"""The arithmetic that C++ leaves undefined, given the results that a GPU gives."""

from __future__ import annotations

from gpu_notebook.emulator.errors import unsupported
from gpu_notebook.emulator.ir.nodes import Constant, Failure, Value, constant
from gpu_notebook.emulator.lowering.builder import Builder, float_constant
from gpu_notebook.emulator.types import BOOL, DOUBLE, I32, Scalar

DIVISION_BY_ZERO = Failure("crash", "division by zero", "divided an integer by zero")


def shift(builder: Builder, op: str, value: Value, amount: Value) -> Value:
    """Shifting by the width or more leaves zeros, or the sign."""
    bits = value.type.bits
    if isinstance(amount, Constant):
        if amount.bits < bits or op == "ashr":
            return builder.binary(op, value, min(amount.bits, bits - 1))
        return constant(value.type, 0)
    fits = builder.compare("ult", amount, bits)
    if op == "ashr":
        return builder.binary(
            op, value, builder.select(fits, amount, constant(value.type, bits - 1))
        )
    return builder.select(fits, builder.binary(op, value, amount), constant(value.type, 0))


def divide(builder: Builder, op: str, dividend: Value, divisor: Value) -> Value:
    """Never traps on the host, not even in a lane that is switched off."""
    type = dividend.type
    if type.bits > 64:
        raise unsupported("division of 128-bit integers", builder.line)
    if isinstance(divisor, Constant) and divisor.signed not in (0, -1):
        return builder.binary(op, dividend, divisor)
    is_usable = builder.compare("ne", divisor, 0)
    builder.require(is_usable, DIVISION_BY_ZERO)
    safe = builder.select(is_usable, divisor, constant(type, 1))
    if op in ("udiv", "urem"):
        return builder.binary(op, dividend, safe)
    is_minus_one = builder.compare("eq", divisor, -1)
    result = builder.binary(op, dividend, builder.select(is_minus_one, constant(type, 1), safe))
    if op == "srem":
        return result
    return builder.select(is_minus_one, builder.binary("sub", constant(type, 0), dividend), result)


def to_integer(builder: Builder, op: str, value: Value, type: Scalar) -> Value:
    """Saturates. Narrow types go through 32 bits."""
    if type.bits > 64:
        raise unsupported("conversion to a 128-bit integer", builder.line)
    wide = type if type.bits > 32 else I32
    low = -(1 << wide.bits - 1) if op == "fptosi" else 0
    high = low + (1 << wide.bits)
    is_long = wide.bits == 64 or value.type == DOUBLE
    result: Value = builder.add(op, wide, value)
    for predicate, bound, replacement in (
        ("oge", high, high - 1),
        ("ole", low, low),
        ("uno", 0, 1 << wide.bits - 1 if is_long else 0),
    ):
        limit = float_constant(value.type, bound)
        applies = builder.add("fcmp", BOOL, value, limit, detail=predicate)
        result = builder.select(applies, constant(wide, replacement), result)
    return builder.resize(result, type)
