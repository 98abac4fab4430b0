"""Appending to a function of the scalar IR, with constants folded."""

from __future__ import annotations

import operator
import struct
from typing import Any

from gpu_notebook.emulator.ir.nodes import (
    TRUE,
    Block,
    Constant,
    Failure,
    Function,
    Instruction,
    Value,
    constant,
    terminator,
)
from gpu_notebook.emulator.types import BOOL, I64, Scalar

_FOLDS = {
    "add": operator.add,
    "offset": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "lshr": operator.rshift,
}
_NEUTRAL = {"mul": 1, **dict.fromkeys(("add", "offset", "sub", "or", "xor", "shl", "lshr"), 0)}
_COMMUTATIVE = ("add", "mul", "and", "or", "xor")


def float_constant(type: Scalar, number: float) -> Constant:
    return Constant(type, int.from_bytes(struct.pack("<d", number), "little"))


class Builder:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.line = function.line
        self.block = self.new_block()

    def new_block(self) -> Block:
        self.function.blocks.append(Block())
        return self.function.blocks[-1]

    def add(self, op: str, type: Scalar, *operands: Value, detail: Any = None) -> Instruction:
        instruction = Instruction(op, type, list(operands), detail, self.line)
        self.block.body.append(instruction)
        return instruction

    def phi(self, type: Scalar) -> Instruction:
        self.block.phis.append(Instruction("phi", type, line=self.line))
        return self.block.phis[-1]

    def end(self, op: str, *operands: Value, detail: Any = None) -> None:
        self.block.end = terminator(op, (), operands, detail, self.line)

    def jump(self, target: Block) -> None:
        self.block.end = terminator("jump", [target], line=self.line)

    def branch(self, condition: Value, yes: Block, no: Block) -> None:
        self.block.end = terminator("branch", [yes, no], [condition], line=self.line)
        if yes is no:
            self.jump(yes)

    def require(self, condition: Value, failure: Failure) -> None:
        if condition != TRUE:
            self.add("require", BOOL, condition, detail=failure)

    def binary(self, op: str, left: Value, right: Value | int) -> Value:
        """Integer arithmetic. A constant goes on the right where it can."""
        if isinstance(right, int):
            right = constant(left.type, right)
        if isinstance(left, Constant) and isinstance(right, Constant) and op in _FOLDS:
            return constant(left.type, _FOLDS[op](left.bits, right.bits))
        if isinstance(left, Constant) and op in _COMMUTATIVE:
            left, right = right, left
        if isinstance(right, Constant) and right.bits == _NEUTRAL.get(op):
            return left
        return self.add(op, left.type, left, right)

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        if isinstance(right, int):
            right = constant(left.type, right)
        if isinstance(left, Constant) and isinstance(right, Constant) and predicate in ("eq", "ne"):
            return constant(BOOL, (left == right) == (predicate == "eq"))
        return self.add("icmp", BOOL, left, right, detail=predicate)

    def select(self, condition: Value, yes: Value, no: Value) -> Value:
        if isinstance(condition, Constant):
            return yes if condition.bits else no
        return yes if yes == no else self.add("select", yes.type, condition, yes, no)

    def resize(self, value: Value, type: Scalar, signed: bool = False) -> Value:
        """An integer at another width."""
        if value.type == type:
            return value
        if isinstance(value, Constant):
            return constant(type, value.signed if signed else value.bits)
        widen = "sext" if signed else "zext"
        return self.add("trunc" if type.bits < value.type.bits else widen, type, value)

    def offset(self, pointer: Value, amount: Value | int) -> Value:
        return self.binary(
            "offset", pointer, constant(I64, amount) if isinstance(amount, int) else amount
        )
