"""What the branches on the way to a block have shown about signed integers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Function, Value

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


def extreme(value: Value) -> str | None:
    """Whether it selects the "min" or the "max" of two numbers."""
    match value:
        case ops.Select(operands=[ops.Compare(predicate) as test, *sides]) if predicate in _ORDERS:
            ascending = test.operands if _ORDERS[predicate][0] else test.operands[::-1]
            return "min" if sides == ascending else "max" if sides == ascending[::-1] else None
    return None


def _shown(flag: Value, is_true: bool) -> Iterator[Order]:
    pending = [(flag, is_true)]
    while pending:
        test, holds = pending.pop()
        match test:
            case ops.Arithmetic("xor", operands=[negated, nodes.TRUE]):
                pending.append((negated, not holds))
            case ops.Arithmetic(opcode) if opcode == ("and" if holds else "or"):
                pending += [(operand, holds) for operand in test.operands]
            case ops.Compare(predicate, operands=[left, right]) if predicate in _ORDERS:
                left_is_low, gap = _ORDERS[predicate]
                low, high = (left, right) if left_is_low == holds else (right, left)
                gap = gap if holds else 1 - gap
                yield Order(low, high, gap)
                if isinstance(high, ops.Select) and extreme(high) == "min":
                    yield from (Order(low, side, gap) for side in high.operands[1:])
