"""Appending to a function of the scalar IR, with constants folded."""

from __future__ import annotations

from typing import TypeVar

from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.folding import COMMUTATIVE, NEUTRAL, evaluate
from gpu_notebook.emulator.ir.nodes import Block, Constant, Function, Instruction, Value, constant
from gpu_notebook.emulator.types import BOOL, NO_VALUE, Scalar

_Operation = TypeVar("_Operation", bound=Instruction)


class Builder:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.line = function.line
        self.copied_bytes = 0  # For the stores that are added.
        self.block = self.new_block()

    def new_block(self) -> Block:
        self.function.blocks.append(Block())
        return self.function.blocks[-1]

    def add(self, operation: _Operation, type: Scalar = NO_VALUE, *operands: Value) -> _Operation:
        """Append a new operation, and give it its type, operands and line."""
        operation.type, operation.operands, operation.line = type, list(operands), self.line
        if isinstance(operation, ops.Store):
            operation.copied_bytes = self.copied_bytes
        self.block.body.append(operation)
        return operation

    def phi(self, type: Scalar) -> nodes.Phi:
        self.block.phis.append(nodes.Phi(type=type, line=self.line))
        return self.block.phis[-1]

    def end(self, terminator: nodes.Terminator) -> None:
        terminator.line = self.line
        self.block.end = terminator

    def jump(self, target: Block) -> None:
        self.end(nodes.Jump(targets=[target]))

    def branch(self, condition: Value, yes: Block, no: Block) -> None:
        if yes is no:
            self.jump(yes)
        else:
            self.end(nodes.Branch(operands=[condition], targets=[yes, no]))

    def binary(self, opcode: ops.ArithmeticOpcode, left: Value, right: Value | int) -> Value:
        """Integer arithmetic. A constant goes on the right where it can."""
        right = _like(left, right)
        operation = ops.Arithmetic(opcode, type=left.type)
        if isinstance(left, Constant) and isinstance(right, Constant):
            return evaluate(operation, [left, right]) or self.add(operation, left.type, left, right)
        if isinstance(left, Constant) and opcode in COMMUTATIVE:
            left, right = right, left
        if isinstance(right, Constant) and right.signed == NEUTRAL.get(opcode):
            return left
        return self.add(operation, left.type, left, right)

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        right = _like(left, right)
        if isinstance(left, Constant) and isinstance(right, Constant) and predicate in ("eq", "ne"):
            return constant(BOOL, left == right if predicate == "eq" else left != right)
        return self.add(ops.Compare(predicate), BOOL, left, right)

    def select(self, condition: Value, yes: Value, no: Value | int) -> Value:
        no = _like(yes, no)
        if isinstance(condition, Constant):
            return yes if condition.bits else no
        return yes if yes == no else self.add(ops.Select(), yes.type, condition, yes, no)

    def resize(self, value: Value, type: Scalar, signed: bool = False) -> Value:
        """An integer at another width."""
        if value.type == type:
            return value
        if isinstance(value, Constant):
            return constant(type, value.signed if signed else value.bits)
        widen: ops.CastOpcode = "sext" if signed else "zext"
        return self.add(ops.Cast("trunc" if type.bits < value.type.bits else widen), type, value)

    def offset(self, pointer: Value, amount: Value | int) -> Value:
        amount = _like(pointer, amount)
        if isinstance(amount, Constant) and (isinstance(pointer, Constant) or amount.bits == 0):
            return self.binary("add", pointer, amount)
        return self.add(ops.Offset(), pointer.type, pointer, amount)


def _like(other: Value, value: Value | int) -> Value:
    return constant(other.type, value) if isinstance(value, int) else value
