"""For a language without goto: makes every Leave one that `break` can do.

To leave more than the innermost Block or Repeat, code sets a flag, which those outside then test.
A Block's label is the number of its flag too. A Leave that nothing follows anyway is dropped.

    block a                 a = false
      repeat                block a
        if c: leave a  ->     block b: repeat
      rest                      if c: a = true; leave b
                              if a: leave a
                              rest
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from gpu_notebook.codegen import ir

_FALSE, _TRUE = ir.Constant("bool", "False"), ir.Constant("bool", "True")


def with_breaks(routine: ir.Routine) -> ir.Routine:
    body, labels = _without_last_leaves(routine.body, set()), ir.Builder.after(routine)
    left = {x.label for x in ir.walk(body) if isinstance(x, ir.Leave)}

    def convert(
        body: Sequence[ir.Instruction], innermost: int, beyond: set[int]
    ) -> list[ir.Instruction]:
        """It adds to `beyond` the labels outside `innermost` that the body leaves."""
        out: list[ir.Instruction] = []
        for each in body:
            match each:
                case ir.Leave(label) if label != innermost:
                    beyond.add(label)
                    out += ir.Assign(label, _TRUE), ir.Leave(innermost)
                case ir.If(condition, then, otherwise):
                    arms = (convert(arm, innermost, beyond) for arm in (then, otherwise))
                    out.append(ir.If(condition, *arms))
                case ir.Block(label, inner) if label not in left:
                    out += convert(inner, innermost, beyond)
                case ir.Block() | ir.Repeat():
                    block = each if isinstance(each, ir.Block) else ir.Block(labels.new(""), [each])
                    instructions, outer = breakable(block)
                    beyond |= outer
                    out += instructions
                    out += (ir.If(flag, [ir.Leave(innermost)]) for flag in sorted(outer))
                case _:
                    out.append(each)
        return out

    def breakable(block: ir.Block) -> tuple[list[ir.Instruction], set[int]]:
        label, beyond = block.label, set[int]()
        match block.body:
            case [ir.Repeat(inner)]:
                made = ir.Block(label, [ir.Repeat(convert(inner, label, beyond))])
            case inner:
                made = ir.Block(label, convert(inner, label, beyond))
        flag = [ir.Declare(label, "bool", _FALSE)] if label in beyond else []
        return [*flag, made], beyond - {label}

    return dataclasses.replace(routine, body=convert(body, labels.new(""), set()))


def _without_last_leaves(body: Sequence[ir.Instruction], ending: set[int]) -> list[ir.Instruction]:
    """`ending` has the labels of the Blocks that end with `body`."""
    kept: list[ir.Instruction] = []
    for number, each in enumerate(body, 1):
        here = ending if number == len(body) else set()
        match each:
            case ir.Leave(label):
                return kept if label in ending else [*kept, each]
            case ir.If(condition, then, otherwise):
                arms = (_without_last_leaves(arm, here) for arm in (then, otherwise))
                each = ir.If(condition, *arms)
            case ir.Block(label, inner):
                each = ir.Block(label, _without_last_leaves(inner, {*here, label}))
            case ir.Repeat(inner):
                each = ir.Repeat(_without_last_leaves(inner, set()))
        kept.append(each)
    return kept
