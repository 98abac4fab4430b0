"""What a loop only adds to, such as a sum. It can grow only as far as the loop's turns take it."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable

from gpu_notebook.codegen import control, ir
from gpu_notebook.frontends.javascript.passes.type_inference import Kinds

_Range = tuple[float, float]
Lookup = Callable[[ir.Operand], _Range]


def growth(loop: control.Repeat, kinds: Kinds, of: Lookup, bounds: Lookup) -> dict[int, _Range]:
    """For each variable that it only adds to, the least and the most that all its turns add.

    Both `of` and `bounds` give ranges. The second leaves NaN aside.
    """
    found, others, inside = dict[int, _Range](), set[int](), _targets(loop)

    def visit(statement: control.Statement, times: float) -> None:
        match statement:
            case control.Assign(variable):
                if times == math.inf or not (step := _step(statement, kinds, bounds, inside)):
                    others.add(variable)
                    return
                (low, high), (least, most) = found.get(variable, (0, 0)), step[1]
                found[variable] = low + times * min(least, 0), high + times * max(most, 0)
            case control.If(_, then, otherwise):
                for inner in (*then, *otherwise):
                    visit(inner, times)
            case control.Block() | control.Repeat():
                if isinstance(statement, control.Repeat):
                    times *= _turns(statement, kinds, of)
                for inner in statement.body:
                    visit(inner, times)

    visit(loop, 1)
    return {name: added for name, added in found.items() if name not in others}


def _targets(loop: control.Repeat) -> collections.Counter[int | None]:
    return collections.Counter(map(control.target, control.walk(loop.body)))


def _turns(loop: control.Repeat, kinds: Kinds, of: Lookup) -> float:
    """The most that it begins, by a counter which every finished turn moves the same way."""
    most, inside = math.inf, _targets(loop)
    for statement in loop.body:
        if not isinstance(statement, control.Assign) or inside[statement.variable] > 1:
            continue
        if step := _step(statement, kinds, of, inside):
            (low, high), (least, largest) = step
            if (least >= 1 or largest <= -1) and max(-low, high) < 2**31:
                most = min(most, high - low + 2)
    return most


def _step(
    assign: control.Assign, kinds: Kinds, of: Lookup, inside: collections.Counter[int | None]
) -> tuple[_Range, _Range] | None:
    """If it is `x = x + step`, with `x` read `inside` the loop, the ranges of `x` and the step."""
    made = kinds.made.get(assign.value) if isinstance(assign.value, int) else None
    if made is None or made.op not in ("add", "subtract") or kinds.is_real(assign.variable):
        return None
    for old, step in (made.operands, made.operands[::-1])[: 1 + (made.op == "add")]:
        copy = kinds.made.get(old) if isinstance(old, int) else None
        while copy and copy.op == "number" and isinstance(copy.operands[0], int):
            copy = kinds.made.get(copy.operands[0])
        if copy and copy.name in inside and kinds.source(copy.name) == assign.variable:
            low, high = of(step)
            return of(old), (low, high) if made.op == "add" else (-high, -low)
    return None
