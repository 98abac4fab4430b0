"""Keeps a driver from fusing or reordering float32 arithmetic, as WGSL allows it to.

It hides each operand behind `opaque`, which changes no bit but which no compiler can see through.
Then each operation rounds, and every device gives the same result. Elements from memory and
ordinary constants tell a compiler nothing, so they stay as they are.

    t = a * 0.5         t = opaque(a) * 0.5
    u = t - t     ->    u = opaque(t) + opaque(-t)
"""

from __future__ import annotations

import dataclasses
import math

from gpu_notebook.codegen import ir


def rounded_apart(routine: ir.Routine) -> ir.Routine:
    code = ir.Builder.after(routine)
    loaded = {x.name for x in ir.walk(routine.body) if isinstance(x, ir.Load | ir.Read)}

    def hidden(x: ir.Operand) -> ir.Operand:
        return x if x in loaded or _is_ordinary(x) else code.emit("float32", "opaque", x)

    def rule(made: ir.Instruction) -> ir.Instruction:
        if not isinstance(made, ir.Compute) or not made.operands:
            return made
        op, operands, source = made.op, made.operands, code.dtype(made.operands[0])
        if (op, source, made.dtype) == ("cast", "int32", "float32"):
            return ir.Compute(made.name, "float32", "opaque", (code.cast("float32", operands[0]),))
        if source != "float32" or op not in ("add", "subtract", "multiply", "astype"):
            return made
        if op == "subtract" and not _is_ordinary(operands[1]):  # Or `x - x` would always be 0.
            op, operands = "add", (operands[0], code.emit("float32", "negative", operands[1]))
        return ir.Compute(made.name, made.dtype, op, tuple(map(hidden, operands)))

    return dataclasses.replace(routine, body=code.rewrite(routine.body, rule))


def _is_ordinary(operand: ir.Operand) -> bool:
    """Whether it is a constant that no rule of algebra makes use of."""
    return isinstance(operand, ir.Constant) and 0 < abs(float(operand.text)) < math.inf
