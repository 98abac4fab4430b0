"""The untyped loop IR, which translation writes and the typing passes read.

Each value has the dtype NUMBER, and means what it does in JavaScript. Besides arithmetic and the
functions of `Math`, these are its operations:

    copy x          the value that the variable x has now
    number x        x as a number, so a boolean becomes 0 or 1
    truth x         whether x is neither 0 nor NaN
    index x         x truncated to an integer
    inside i, n     whether 0 <= i < n
    where c, a, b   a if c holds, and else b
"""

from __future__ import annotations

import math

from gpu_notebook.codegen import ir

NUMBER = "number"
UNDEFINED = ir.Constant("undefined", "nan")

ROUNDINGS = ("floor", "ceil", "trunc", "round")
BITWISE = ("and", "or", "xor", "shift_left", "shift_right", "shift_unsigned", "imul", "clz32")
PREDICATES = (*ir.COMPARISONS, "truth", "not", "inside")
# Devices only approximate the following. Programs about integers use the first group too.
ROOTS_AND_LOGARITHMS = ("cbrt", "hypot", "log", "log2", "log10")
_TRIGONOMETRIC = ("sin", "cos", "tan", "asin", "acos", "atan", "atan2")
_HYPERBOLIC = ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")
TRANSCENDENTAL = ("exp", "expm1", "log1p", *_TRIGONOMETRIC, *_HYPERBOLIC)

LOG_CONSTANTS = {
    "LN2": math.log(2),
    "LN10": math.log(10),
    "LOG2E": 1 / math.log(2),
    "LOG10E": math.log10(math.e),
}


def constant(number: float | bool) -> ir.Constant:
    if isinstance(number, bool):
        return ir.Constant("bool", str(int(number)))
    return ir.Constant(NUMBER, repr(float(number)))
