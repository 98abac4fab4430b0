"""An address as a sum of terms, so that an access can work with its index and not its address.

For `a[2 * t + 1]` the terms are the array's start and 4 times a 32-bit index that has been widened.
"""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Container
from typing import NamedTuple

from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Constant, Instruction, Kernel, Phi, Value, constant
from gpu_notebook.emulator.types import I64

_MAX_DEPTH = 12  # Of the arithmetic that is looked into.
_GATHERING = ("lshr", "ashr", "and", *ops.DIVISIONS)  # They bring distant values together.


class Sum(NamedTuple):
    """It wraps as the type of its terms does."""

    terms: dict[Instruction, int]  # With their factors.
    constant: int


def as_sum(value: Value, within: Container[Instruction]) -> Sum:
    """Only instructions `within` are taken apart."""
    terms: dict[Instruction, int] = collections.defaultdict(int)
    total, pending = 0, [(value, 1, _MAX_DEPTH)]
    while pending:
        part, factor, depth = pending.pop()
        if isinstance(part, Constant):
            total += factor * part.signed
        elif depth and part in within and (summands := _summands(part)):
            pending += [(operand, factor * by, depth - 1) for operand, by in summands]
        else:
            terms[part] += factor
    factors = {term: constant(value.type, factor).signed for term, factor in terms.items()}
    return Sum({t: f for t, f in factors.items() if f}, constant(value.type, total).signed)


def _summands(value: Instruction) -> list[tuple[Value, int]]:
    match value:
        case ops.Offset(operands=[left, right]) | ops.Arithmetic("add", operands=[left, right]):
            return [(left, 1), (right, 1)]
        case ops.Arithmetic("sub", operands=[left, right]):
            return [(left, 1), (right, -1)]
        case ops.Arithmetic("mul", operands=[left, Constant() as right]):
            return [(left, right.signed)]
        case ops.Arithmetic("mul", operands=[Constant() as left, right]):
            return [(right, left.signed)]
        case ops.Arithmetic("shl", operands=[left, Constant(_, bits)]):
            return [(left, 1 << bits)]
    return []


def is_widening(value: Value) -> bool:
    return isinstance(value, ops.Cast) and value.opcode in ("sext", "zext")


def lie_apart(facts: Divergence, values: Container[Instruction], access: ops.Access) -> bool:
    """Whether it is unlikely that the lanes' elements turn out adjacent. It is only a hint."""

    def spreads(value: Value, factor: int, depth: int) -> bool:
        shape = facts.shape(value)
        if shape.kind is not Kind.VARYING or isinstance(value, Constant):
            return not shape.stride or abs(shape.stride * factor) > access.type.size
        if abs(factor) > access.type.size or not isinstance(value, ops.Pure | ops.Keep | Phi):
            return True
        parts: list[tuple[Value, int]] = list(as_sum(value, values).terms.items())
        if parts == [(value, 1)]:
            if value.mnemonic in ("mul", *_GATHERING) or not value.operands:
                return value.mnemonic == "mul"
            operands = value.operands[1:] if isinstance(value, ops.Select) else value.operands
            parts = [(x, 1) for x in (operands[:1] if isinstance(value, Phi) else operands)]
        return depth > 0 and all(spreads(x, factor * by, depth - 1) for x, by in parts)

    return spreads(access.operands[0], 1, _MAX_DEPTH // 2)


def localise_addresses(kernel: Kernel) -> None:
    """Compute each address in the block of its access, from the index that it was made of.

    The access can then check and use that index, which has half the bits. LLVM moves back what does
    not change in a loop.

    For `int* p = a + t; if (n) *p = 1;`

        b1:
          store %5, 1 [alignment=4]

    becomes

        b1:
          %6: i64 = sext %2
          %7: i64 = mul %6, 4
          %8: i64 = offset %0, %7
          store %8, 1 [alignment=4]
    """
    for block in kernel.entry.blocks:
        body: list[Instruction] = []
        copies: dict[Value, Value] = {value: value for value in block.body}
        for value in block.body:
            if isinstance(value, ops.Access):
                value.operands[0] = _copied(value.operands[0], copies, body, _MAX_DEPTH)
            elif _is_address_arithmetic(value):
                value.operands = [_copied(x, copies, body, _MAX_DEPTH) for x in value.operands]
            body.append(value)
        block.body = body


def _is_address_arithmetic(value: Instruction) -> bool:
    return value.type == I64 and bool(_summands(value))


def _copied(value: Value, copies: dict[Value, Value], body: list[Instruction], depth: int) -> Value:
    if isinstance(value, Constant) or value in copies or not depth:
        return copies.get(value, value)
    if _is_address_arithmetic(value):
        operands = [_copied(operand, copies, body, depth - 1) for operand in value.operands]
    elif is_widening(value):
        operands = list(value.operands)
    else:
        return value
    body.append(dataclasses.replace(value, operands=operands))
    copies[value] = body[-1]
    return body[-1]
