"""What the branches on the way to a block have shown about signed integers of 64 bits."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Function, Instruction, Value
from gpu_notebook.emulator.types import I64

# For each predicate: whether its left operand is the lower one, and the least gap.
_ORDERS = {"slt": (True, 1), "sle": (True, 0), "sgt": (False, 1), "sge": (False, 0)}


class Order(NamedTuple):
    """low + gap <= high"""

    low: Value
    high: Value
    gap: int


def at_blocks(function: Function) -> dict[Block, frozenset[Order]]:
    """What holds on every path to each block."""
    known: dict[Block, frozenset[Order]] = {function.blocks[0]: frozenset()}
    pending = [function.blocks[0]]
    while pending:
        block = pending.pop()
        for side, target in enumerate(graph.successors(block)):
            orders = known[block]
            if isinstance(block.end, nodes.Branch):
                orders = orders.union(_shown(block.end.operands[0], side == 0))
            orders &= known.get(target, orders)
            if known.get(target) != orders:
                known[target] = orders
                pending.append(target)
    return {block: known.get(block, frozenset()) for block in function.blocks}


def is_at_least(value: Value, bound: int, orders: frozenset[Order]) -> bool:
    """Unless it has overflowed. It may be a constant away from the value that was tested."""
    while not any(
        high is value and isinstance(low, Constant) and low.signed + gap >= bound
        for low, high, gap in orders
    ):
        match value:
            case ops.Arithmetic("add" | "sub" as opcode, operands=[term, Constant() as step]):
                value, bound = term, bound + (step.signed if opcode == "sub" else -step.signed)
            case _:
                return False
    return True


def _shown(flag: Value, is_true: bool) -> Iterator[Order]:
    pending = [flag]
    while pending:
        test = pending.pop()
        if isinstance(test, Instruction) and test.mnemonic == ("and" if is_true else "or"):
            pending += test.operands
        elif type(test) is ops.Compare and test.predicate in _ORDERS:
            (left, right), (left_is_low, gap) = test.operands, _ORDERS[test.predicate]
            if left.type == I64:
                low, high = (left, right) if left_is_low == is_true else (right, left)
                yield Order(low, high, gap if is_true else 1 - gap)
