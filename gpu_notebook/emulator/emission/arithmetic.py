"""Pure instructions: once for lane 0 where the shape allows, else for whole vectors."""

from __future__ import annotations

import functools
from collections.abc import Callable

from gpu_notebook.emulator.analysis.shapes import Kind, Shape
from gpu_notebook.emulator.emission import division
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Instruction
from gpu_notebook.emulator.types import DOUBLE, I64, Scalar

# Their last operand is a flag, and never a vector.
_FLAGGED_INTRINSICS = ("abs", "ctlz", "cttz", "is.fpclass")


def compute(
    vectors: Vectors, value: ops.Pure, shape: Shape, operands: list[Lanes], mask: str = "-1"
) -> Lanes:
    if shape.kind is not Kind.VARYING:
        first = _plainly(vectors, value, [operand.first for operand in operands], str)
        if shape.kind is not Kind.WIDENED:
            return Lanes(value.type, shape, (first,))
        return Lanes(value.type, shape, (first, _narrow_part(vectors, value, operands)))
    names = [vectors.full(operand) for operand in operands]
    is_division = isinstance(value, ops.Arithmetic) and value.opcode in ops.DIVISIONS
    if is_division and isinstance(value.operands[1], Instruction) and value.type.bits <= 32:
        result = vectors.quotient(value.type, DOUBLE, value.mnemonic in ("sdiv", "srem"), *names)
        if value.mnemonic in ("srem", "urem"):
            result = vectors.remainder(value.type, result, *names)
    elif (is_division and value.type == I64) or isinstance(value, ops.FloorDivide):
        slowly = functools.partial(_plainly, vectors, value, names, vectors.type)
        result = division.of_indices(vectors, value, names, mask, slowly)
    else:
        result = vectors.emit(_spell(value, names, vectors.type, operands[-1].first))
    return varying(value.type, result)


def _plainly(
    vectors: Vectors, value: ops.Pure, names: list[str], spell: Callable[[Scalar], str]
) -> str:
    if isinstance(value, ops.FloorDivide):
        return division.rounding_down(vectors, spell, *names)
    return vectors.emit(_spell(value, names, spell))


def _narrow_part(vectors: Vectors, value: ops.Pure, operands: list[Lanes]) -> str:
    if isinstance(value, ops.Cast):
        return operands[0].first
    if isinstance(value, ops.Select):
        condition, yes, no = (operand.parts[-1] for operand in operands)
        return vectors.emit(f"select i1 {condition}, i32 {yes}, i32 {no}")
    return next(operand.parts[1] for operand in operands if operand.kind is Kind.WIDENED)


def _spell(
    value: ops.Pure, names: list[str], spell: Callable[[Scalar], str], flag: str = ""
) -> str:
    """LLVM's text for an instruction, without any flag that could make a result undefined."""
    typed = [f"{spell(old.type)} {name}" for old, name in zip(value.operands, names, strict=True)]
    pair = ", ".join([typed[0], *names[1:]])
    match value:
        case ops.Arithmetic(opcode):
            return f"{opcode} {pair}"
        case ops.Offset():
            return f"add {pair}"
        case ops.Compare(predicate):
            return f"{'fcmp' if value.operands[0].type.is_float else 'icmp'} {predicate} {pair}"
        case ops.Cast(opcode):
            return f"{opcode} {typed[0]} to {spell(value.type)}"
        case ops.Select():
            return f"select {', '.join(typed)}"
        case ops.Intrinsic(name):
            if flag and name in _FLAGGED_INTRINSICS:
                typed[-1] = f"{value.operands[-1].type} {flag}"
            return f"call {spell(value.type)} @llvm.{name}({', '.join(typed)})"
    raise NotImplementedError(value.mnemonic)
