"""The arithmetic that C++ leaves undefined, given the results that a GPU gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from gpu_notebook.emulator.errors import unsupported
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Constant, Instruction, Value, constant
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.types import DOUBLE, FLOAT, I32, NO_VALUE, Scalar, double_bits, integer

DIVISION_BY_ZERO = nodes.Failure("crash", "division by zero", "divided an integer by zero")
_LIBM_NAMES = {name: name for name in ("floor", "ceil", "trunc", "round", "rint", "fma")}
_LIBM_NAMES |= {"nearbyint": "rint", "roundeven": "rint"}
_CHECKED: dict[str, ops.IntegerOpcode] = {"add": "add", "sub": "sub", "mul": "mul"}


def shift(builder: Builder, opcode: ops.ShiftOpcode, value: Value, amount: Value) -> Value:
    """Shifting by the width or more leaves zeros, or the sign."""
    bits = value.type.bits
    if isinstance(amount, Constant):
        if amount.bits < bits or opcode == "ashr":
            return builder.binary(opcode, value, min(amount.bits, bits - 1))
        return constant(value.type, 0)
    fits = builder.compare("ult", amount, bits)
    if opcode == "ashr":
        return builder.binary(opcode, value, builder.select(fits, amount, bits - 1))
    return builder.select(fits, builder.binary(opcode, value, amount), 0)


def with_overflow(builder: Builder, name: str, left: Value, right: Value) -> list[Value]:
    """For an intrinsic such as `umul.with.overflow`, as in `new T[n]`: the result, and a flag."""
    opcode, is_signed = _CHECKED[name[1:4]], name[0] == "s"
    wide = integer(2 * left.type.bits)
    exact = builder.binary(opcode, *(builder.resize(x, wide, is_signed) for x in (left, right)))
    result = builder.resize(exact, left.type)
    return [result, builder.compare("ne", exact, builder.resize(result, wide, is_signed))]


def divide(builder: Builder, opcode: ops.DivisionOpcode, dividend: Value, divisor: Value) -> Value:
    """Never traps on the host, not even in a lane that is switched off."""
    type = dividend.type
    if type.bits > 64:
        raise unsupported("division of 128-bit integers", builder.line)
    if isinstance(divisor, Constant) and divisor.signed not in (0, -1):
        return builder.binary(opcode, dividend, divisor)
    is_usable = builder.compare("ne", divisor, 0)
    if is_usable != nodes.TRUE:
        builder.add(ops.Require(DIVISION_BY_ZERO), NO_VALUE, is_usable)
    safe = builder.select(is_usable, divisor, 1)
    if opcode in ("udiv", "urem"):
        return builder.binary(opcode, dividend, safe)
    is_minus_one = builder.compare("eq", divisor, -1)
    result = builder.binary(opcode, dividend, builder.select(is_minus_one, constant(type, 1), safe))
    if opcode == "srem":
        return result
    return builder.select(is_minus_one, builder.binary("sub", constant(type, 0), dividend), result)


def to_integer(builder: Builder, value: Value, type: Scalar, signed: bool) -> Value:
    """Saturates. Narrow types go through 32 bits."""
    if type.bits > 64:
        raise unsupported("conversion to a 128-bit integer", builder.line)
    wide = type if type.bits > 32 else I32
    sign_bit = 1 << (wide.bits - 1)
    low = -sign_bit if signed else 0
    high = low + (1 << wide.bits)
    nan = sign_bit if wide.bits == 64 or value.type == DOUBLE else 0
    result: Value = builder.add(ops.Cast("fptosi" if signed else "fptoui"), wide, value)
    for predicate, bound, limit in (("oge", high, high - 1), ("ole", low, low), ("uno", 0, nan)):
        applies = builder.compare(predicate, value, Constant(value.type, double_bits(bound)))
        result = builder.select(applies, constant(wide, limit), result)
    return builder.resize(result, type)


def libm(name: str, type: Scalar) -> ops.Libm:
    return ops.Libm(f"{name}f" if type == FLOAT else name)


def use_libm(kernel: nodes.Kernel) -> None:
    """The pass for x86 CPUs that have no instructions for rounding and fused multiply-adds.

    LLVM would import these from a library that we do not link, so they become calls of the C
    library that Python lends us. It comes after `simplify`, which would not speculate a call.

    For `*x = floorf(*x);`

        %2: float = intrinsic floor %1

    becomes

        %2: float = libm floorf %1
    """
    for function in kernel.functions:
        _call_libm(function, _in_place_of_polynomial)
        graph.drop_unused(function)
        _call_libm(function, _in_place_of_instruction)


def _in_place_of_polynomial(old: Instruction) -> ops.Libm | None:
    """One call is quicker than one for each of its multiply-adds."""
    return ops.Libm(old.name, operands=old.operands[2:]) if isinstance(old, ops.OrLibm) else None


def _in_place_of_instruction(old: Instruction) -> ops.Libm | None:
    if not (isinstance(old, ops.Intrinsic) and old.name in _LIBM_NAMES):
        return None
    return replace(libm(_LIBM_NAMES[old.name], old.type), operands=old.operands)


def _call_libm(
    function: nodes.Function, call_for: Callable[[Instruction], ops.Libm | None]
) -> None:
    calls: dict[Instruction, Value] = {}
    for block in function.blocks:
        for index, old in enumerate(block.body):
            if call := call_for(old):
                calls[old] = block.body[index] = call
                call.type, call.line = old.type, old.line
    function.replace(calls)
