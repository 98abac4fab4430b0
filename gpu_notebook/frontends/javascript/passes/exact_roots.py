"""Roots and logarithms in float64, for programs about integers.

A device's own function may be off in its last bit, so that the cube root of 27 is not 3, and the
floor of `log2(8)` is 2. So where the nearest integer is the exact answer, that is given:

    log2(x)     y = log2(x)
                where(2 ** round(y) == x, round(y), y)
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from gpu_notebook.codegen import ir

_BASES = {"log2": 2, "log10": 10}


def expand(out: ir.Builder, function: str, operands: Sequence[ir.Operand]) -> int:
    def op(name: str, *given: ir.Operand | np.float64) -> int:
        typed = (ir.constant(x) if isinstance(x, np.float64) else x for x in given)
        return out.emit("bool" if name == "equal" else "float64", name, *typed)

    def if_equal(a: int, b: ir.Operand | np.float64, then: int, otherwise: int) -> int:
        return op("where", op("equal", a, b), then, otherwise)

    x = operands[0]
    if function == "hypot":  # Scaled as in Node, which keeps the squares in range.
        a, b = (op("abs", side) for side in operands)
        longer = op("maximum", a, b)
        ratio = op("divide", op("minimum", a, b), longer)
        root = op("sqrt", op("add", op("multiply", ratio, ratio), np.float64(1)))
        found = if_equal(longer, np.float64(0), longer, op("multiply", root, longer))
        for side in a, b:
            found = if_equal(side, np.float64(math.inf), side, found)
        return found
    if function == "cbrt":
        size = op("power", op("abs", x), np.float64(1 / 3))
        rough = op("multiply", op("sign", x), size)
        excess = op("subtract", rough, op("divide", x, op("multiply", rough, rough)))
        found = op("subtract", rough, op("divide", excess, np.float64(3)))  # Newton's step.
        nearest = op("round", rough)
        return if_equal(op("power", nearest, np.float64(3)), x, nearest, found)
    found = op(function, x)
    if function not in _BASES:
        return found
    nearest = op("round", found)
    return if_equal(op("power", np.float64(_BASES[function]), nearest), x, nearest, found)
