"""Induction variables: those that a loop only adds to, such as counters and sums.

Widening alone would give a sum no bound at all. But a counter that always moves the same way bounds
the loop's trip count, and a sum can grow by at most that many of its steps. `range_analysis.py`
supplies the ranges of counters and steps, and applies the result.

    for (let i = 0; i < 100; i++)       at most 101 trips begin, since i is 0 to 99 where it steps
      sum += bytes[i];                  so the loop adds 0 to 101 * 255
"""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Container, Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.passes.ranges import INT32_MAX, Range
from gpu_notebook.frontends.javascript.passes.type_inference import TypeInference

Lookup = Callable[[ir.Operand], Range]


def growth(loop: ir.Repeat, types: TypeInference, of: Lookup, bounds: Lookup) -> dict[int, Range]:
    """For each variable that it only adds to, the range of all that its trips add.

    Both `of` and `bounds` give ranges. The second leaves NaN aside.
    """
    found, others, inside = dict[int, Range](), set[int](), _targets(loop)

    def visit(body: Sequence[ir.Instruction], times: float) -> None:
        for instruction in body:
            match instruction:
                case ir.Assign(variable):
                    increment = _increment(instruction, types, bounds, inside)
                    if increment is None or times == math.inf:
                        others.add(variable)
                        continue
                    (low, high), (_, step) = found.get(variable, (0, 0)), increment
                    found[variable] = low + times * min(step[0], 0), high + times * max(step[1], 0)
                case ir.If(_, then, otherwise):
                    visit([*then, *otherwise], times)
                case ir.Block(_, inner):
                    visit(inner, times)
                case ir.Repeat(inner):
                    visit(inner, times * _trip_count(instruction, types, of))

    visit([loop], 1)
    return {name: added for name, added in found.items() if name not in others}


def _targets(loop: ir.Repeat) -> collections.Counter[int | None]:
    """How often its body sets each value and variable."""
    return collections.Counter(map(ir.target, ir.walk(loop.body)))


def _trip_count(loop: ir.Repeat, types: TypeInference, of: Lookup) -> float:
    """The most trips that it begins, by a counter which every finished trip moves the same way."""
    count, inside = math.inf, _targets(loop)
    for instruction in loop.body:
        if not isinstance(instruction, ir.Assign) or inside[instruction.variable] > 1:
            continue
        if increment := _increment(instruction, types, of, inside):
            (low, high), (min_step, max_step) = increment
            if (min_step >= 1 or max_step <= -1) and max(-low, high) <= INT32_MAX:
                count = min(count, high - low + 2)  # One for each value, and one that leaves.
    return count


def _increment(
    assign: ir.Assign, types: TypeInference, of: Lookup, inside: Container[int | None]
) -> tuple[Range, Range] | None:
    """If it is `x = x + step`, with `x` read `inside` the loop, the ranges of `x` and the step."""
    definitions = types.flow.definitions
    total = definitions.get(assign.value)
    if total is None or total.op not in ("add", "subtract") or types.is_real(assign.variable):
        return None
    left, right = total.operands
    for old, step in [(left, right), (right, left)] if total.op == "add" else [(left, right)]:
        copy = definitions.get(old)
        while copy and copy.op == "number":
            copy = definitions.get(copy.operands[0])
        if copy and copy.name in inside and types.flow.copy_of.get(copy.name) == assign.variable:
            low, high = of(step)
            return of(old), (low, high) if total.op == "add" else (-high, -low)
    return None
