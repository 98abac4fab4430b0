"""Showing without vectors that all lanes take a branch the same way.

`i < n` has the same answer in all lanes if it has in the first and the last, and `i` does not wrap
between them. That holds in all rounds of a grid-stride loop but the last, which then need no masks.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

from gpu_notebook.emulator.analysis.conditions import joined
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import TRUE, Block, Constant, Value

_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_MAX_DEPTH = 8


def can_show(facts: Divergence, block: Block, flag: Value, depth: int = _MAX_DEPTH) -> bool:
    """Whether the flag is made, in this block, of orderings of values that step evenly."""
    if facts.shape(flag).kind is Kind.UNIFORM:
        return True
    if not (depth and flag in block.body):
        return False
    if parts := joined(flag)[1]:
        return all(can_show(facts, block, part, depth - 1) for part in parts)
    match flag:
        case ops.Arithmetic("xor", operands=[inner, Constant()]):
            return can_show(facts, block, inner, depth - 1)
        case ops.Compare(predicate) if predicate[1:] in _OPPOSITES:
            kinds = {facts.shape(operand).kind for operand in flag.operands}
            return Kind.VARYING not in kinds and flag.operands[0].type.bits >= 32
    return False


class Agreement:
    """For one of a gang's vectors, whose values `get` gives."""

    def __init__(self, vectors: Vectors, facts: Divergence, get: Callable[[Value], Lanes]) -> None:
        self._vectors, self._facts, self._get, self._emit = vectors, facts, get, vectors.emit

    def all_are(self, flag: Value, wanted: bool) -> str:
        """A scalar that is true only if the flag is as wanted in every lane."""
        if self._facts.shape(flag).kind is Kind.UNIFORM:
            return self._emit(f"icmp eq i1 {self._get(flag).first}, {int(wanted)}")
        joint, parts = joined(flag)
        if joint:
            needed = "and" if (joint == "and") == wanted else "or"
            return self.join(needed, [self.all_are(part, wanted) for part in parts])
        if isinstance(flag, ops.Arithmetic):
            return self.all_are(flag.operands[0], wanted != (flag.operands[1] == TRUE))
        assert isinstance(flag, ops.Compare)
        sign, order = flag.predicate[0], flag.predicate[1:]
        return self._ordered(sign, order if wanted else _OPPOSITES[order], flag.operands)

    def join(self, opcode: str, flags: list[str]) -> str:
        return functools.reduce(lambda a, b: self._emit(f"{opcode} i1 {a}, {b}"), flags)

    def _ordered(self, sign: str, order: str, operands: list[Value]) -> str:
        left, right = map(self._get, operands)
        low, high, tests = [], [], []
        for lanes in left, right:
            span = lanes.shape.stride * (self._vectors.count - 1)
            ends = [lanes.first, self._emit(f"add {lanes.type} {lanes.first}, {span}")]
            least, most = ends if span >= 0 else ends[::-1]
            low.append(least)
            high.append(most)
            tests.append(self._emit(f"icmp {sign}le {lanes.type} {least}, {most}"))
            tests += [self._vectors.is_linear(lanes)] if lanes.kind is Kind.WIDENED else []
        nearest = f"{high[0]}, {low[1]}" if order[0] == "l" else f"{low[0]}, {high[1]}"
        return self.join("and", [*tests, self._emit(f"icmp {sign}{order} {left.type} {nearest}")])
