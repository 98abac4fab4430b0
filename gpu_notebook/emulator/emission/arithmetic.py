"""Pure instructions: once for lane 0 where the shape allows, else for whole vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gpu_notebook.emulator.analysis.shapes import Kind, Shape
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.ir.nodes import Constant, Instruction
from gpu_notebook.emulator.llvm.statements import CASTS, DIVISIONS
from gpu_notebook.emulator.types import DOUBLE, Scalar

# Their last operand is a flag, and never a vector.
_FLAGGED_INTRINSICS = ("abs", "ctlz", "cttz", "is.fpclass")


def compute(vectors: Vectors, value: Instruction, shape: Shape, operands: list[Lanes]) -> Lanes:
    emit = vectors.writer.value
    if shape.kind is not Kind.VARYING:
        first = emit(_spell(value, [operand.first for operand in operands], str))
        if shape.kind is not Kind.WIDENED:
            return Lanes(value.type, shape, (first,))
        return Lanes(value.type, shape, (first, _narrow_part(vectors, value, operands)))
    names = [vectors.full(operand) for operand in operands]
    is_division = value.op in DIVISIONS and not isinstance(value.operands[1], Constant)
    if is_division and value.type.bits <= 32:
        return varying(value.type, _divide_as_doubles(vectors, value, *names))
    return varying(value.type, emit(_spell(value, names, vectors.type, operands[-1].first)))


def _narrow_part(vectors: Vectors, value: Instruction, operands: list[Lanes]) -> str:
    if value.op in ("sext", "zext"):
        return operands[0].first
    if value.op == "select":
        condition, yes, no = (operand.parts[-1] for operand in operands)
        return vectors.writer.value(f"select i1 {condition}, i32 {yes}, i32 {no}")
    return next(operand.parts[1] for operand in operands if operand.kind is Kind.WIDENED)


def _spell(
    value: Instruction, names: Sequence[str], spell: Callable[[Scalar], str], flag: str = ""
) -> str:
    """LLVM's text for an instruction, without any flag that could make a result undefined."""
    op, result = value.op, spell(value.type)
    typed = [f"{spell(old.type)} {name}" for old, name in zip(value.operands, names, strict=True)]
    if op in CASTS or op in ("fptosi", "fptoui"):
        return f"{op} {typed[0]} to {result}"
    if op == "select":
        return f"select {', '.join(typed)}"
    if op == "math":
        if flag and value.detail in _FLAGGED_INTRINSICS:
            typed[-1] = f"{value.operands[-1].type} {flag}"
        return f"call {result} @llvm.{value.detail}({', '.join(typed)})"
    opcode = "add" if op == "offset" else op
    return f"{opcode} {value.detail or ''} {', '.join((typed[0], *names[1:]))}"


def _divide_as_doubles(vectors: Vectors, value: Instruction, dividend: str, divisor: str) -> str:
    """CPUs have no vector division of integers, and for 32 bits that of doubles is exact."""
    emit, sign = vectors.writer.value, value.op[0]
    whole, real = vectors.type(value.type), vectors.type(DOUBLE)
    top, bottom = (emit(f"{sign}itofp {whole} {name} to {real}") for name in (dividend, divisor))
    quotient = emit(f"fpto{sign}i {real} {emit(f'fdiv {real} {top}, {bottom}')} to {whole}")
    if value.op.endswith("div"):
        return quotient
    return emit(f"sub {whole} {dividend}, {emit(f'mul {whole} {quotient}, {divisor}')}")
