"""Pure instructions: once for lane 0 where the shape allows, else for whole vectors."""

from __future__ import annotations

from collections.abc import Callable

from gpu_notebook.emulator.analysis.shapes import Kind, Shape
from gpu_notebook.emulator.emission import division
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Constant
from gpu_notebook.emulator.types import Scalar

# Their last operand is a flag, and never a vector.
_FLAGGED_INTRINSICS = ("abs", "ctlz", "cttz", "is.fpclass")


def compute(
    vectors: Vectors, value: ops.Pure, shape: Shape, operands: list[Lanes], mask: str = "-1"
) -> Lanes:
    if isinstance(value, ops.AllBelow):
        return Lanes(value.type, shape, (_all_below(vectors, *operands),))
    if shape.kind is not Kind.VARYING:
        first = _for_one_lane(vectors, value, [operand.first for operand in operands])
        if shape.kind is not Kind.WIDENED:
            return Lanes(value.type, shape, (first,))
        return Lanes(value.type, shape, (first, _narrow_part(vectors, value, operands)))
    if isinstance(value, ops.FloorDivide) or value.mnemonic in ops.DIVISIONS:
        return division.divide(vectors, value, operands[0], operands[1], mask)
    names = [vectors.full(operand) for operand in operands]
    result = vectors.emit(_spell(value, names, vectors.type, operands[-1].first))
    return varying(value.type, _defined(vectors, value, vectors.type(value.type), result))


def _defined(vectors: Vectors, value: ops.Pure, type: str, result: str) -> str:
    """An amount that is in range for all threads may not be in idle lanes, and spoil a mask."""
    may_be_poison = value.mnemonic in ops.SHIFTS and not isinstance(value.operands[1], Constant)
    return vectors.emit(f"freeze {type} {result}") if may_be_poison else result


def _all_below(vectors: Vectors, number: Lanes, limit: Lanes) -> str:
    """Only the first lane is looked at, so it is false unless the others are known to follow."""
    rises = number.kind in (Kind.UNIFORM, Kind.LINEAR) and number.shape.stride >= 0
    type, reach = number.type, number.shape.stride * (vectors.count - 1)
    if not rises or limit.kind is not Kind.UNIFORM or reach >> type.bits:
        return "false"
    room = vectors.emit(f"call {type} @llvm.usub.sat({type} {limit.first}, {type} {reach})")
    return vectors.emit(f"icmp ult {type} {number.first}, {room}")


def _for_one_lane(vectors: Vectors, value: ops.Pure, names: list[str]) -> str:
    if isinstance(value, ops.FloorDivide):
        return division.floor_divide(vectors, *names)
    return _defined(vectors, value, value.type.name, vectors.emit(_spell(value, names, str)))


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
