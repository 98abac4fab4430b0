"""The opcodes that the scalar IR shares with LLVM."""

from __future__ import annotations

from typing import Literal, get_args

IntegerOpcode = Literal["add", "sub", "mul", "and", "or", "xor"]
ShiftOpcode = Literal["shl", "lshr", "ashr"]
DivisionOpcode = Literal["udiv", "sdiv", "urem", "srem"]
FloatOpcode = Literal["fadd", "fsub", "fmul", "fdiv", "fneg"]
ArithmeticOpcode = IntegerOpcode | ShiftOpcode | DivisionOpcode | FloatOpcode
CastOpcode = Literal[
    "trunc", "zext", "sext", "fptrunc", "fpext", "uitofp", "sitofp", "fptoui", "fptosi", "bitcast"
]

INTEGER_OPCODES: tuple[IntegerOpcode, ...] = get_args(IntegerOpcode)
SHIFTS: tuple[ShiftOpcode, ...] = get_args(ShiftOpcode)
DIVISIONS: tuple[DivisionOpcode, ...] = get_args(DivisionOpcode)
FLOAT_OPCODES: tuple[FloatOpcode, ...] = get_args(FloatOpcode)
CASTS: tuple[CastOpcode, ...] = get_args(CastOpcode)
