"""For an adapter without float64: float32 in its place, guarded by checks that it is exact.

Float32 holds integers up to 2^24. So the pass checks the operands and results of what was float64,
and a thread that meets a larger one reports TOO_LARGE. That does not help a fraction that an index
depends on: `variants.py` refuses such a kernel.

    c: float64 = add a, b       require |a| < 2^24, and likewise b
                                c: float32 = add a, b
                                require |c| < 2^24
"""

from __future__ import annotations

import dataclasses
import functools
import math

import numpy as np

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.passes.precision import MAX_DIVIDEND
from gpu_notebook.frontends.javascript.passes.ranges import FLOAT32_LIMIT

TOO_LARGE = -2  # The `site` that a routine reports.

# From these operands on, float32 may take a result for an integer when it is not one. The log2 of
# 2^16 - 1 is only 23 units in the last place below 16.
_OPERAND_LIMITS = {"divide": MAX_DIVIDEND, "sqrt": MAX_DIVIDEND}
_OPERAND_LIMITS |= dict.fromkeys(("log", "log2", "log10"), 2.0**16)
_MAX_POWER = 2.0**18  # OpenCL lets `pow` be 16 units in the last place off, which is 1/4 here.
_EXACT = (
    "copy",
    "where",
    "cast",
    "minimum",
    "maximum",
    "negative",
    "abs",
    "truth",
    *ir.COMPARISONS,
)


def guarded(routine: ir.Routine, fault: int) -> ir.Routine:
    """It reports TOO_LARGE to the buffer `fault`."""
    out = ir.Builder.after(routine)
    for name, dtype in routine.numbers.items():
        if dtype == "float64":  # A number that the launch gives is checked like a cast's result.
            out.emit(dtype, "cast", name)
    return dataclasses.replace(
        routine,
        buffers={**routine.buffers, fault: ("fault", "int64")},
        fault=fault,
        body=out.rewrite([*out.body, *routine.body], functools.partial(_guard, out)),
        variables={name: _narrow_dtype(dtype) for name, dtype in routine.variables.items()},
        numbers={name: _narrow_dtype(dtype) for name, dtype in routine.numbers.items()},
    )


def _guard(out: ir.Builder, old: ir.Instruction) -> ir.Instruction | None:
    if isinstance(old, ir.Assign):
        return ir.Assign(old.variable, _narrow(old.value))
    if not isinstance(old, ir.Compute):
        return old
    op, operands = old.op, tuple(map(_narrow, old.operands))
    for x in old.operands:
        if out.dtype(x) == "float64" and op not in _EXACT:
            _require_below(out, _narrow(x), _OPERAND_LIMITS.get(op, FLOAT32_LIMIT))
    if old.dtype == "float64" and op == "power":  # A power of integers is rounded to one.
        base, exponent = operands
        rough = out.emit("float32", op, base, exponent)
        _require_below(out, rough, _MAX_POWER, or_infinite=False)
        natural = out.emit("float32", "abs", out.emit("float32", "floor", exponent))
        has_integer_base = out.emit("bool", "equal", base, out.emit("float32", "floor", base))
        has_natural_exponent = out.emit("bool", "equal", exponent, natural)
        is_integer = out.emit("bool", "and", has_integer_base, has_natural_exponent)
        op, operands = "where", (is_integer, out.emit("float32", "round", rough), rough)
    out.add(ir.Compute(old.name, _narrow_dtype(old.dtype), op, operands))
    if old.dtype == "float64" and op in (*ir.ARITHMETIC, "cast"):
        _require_below(out, old.name, FLOAT32_LIMIT)
    return None


def _require_below(out: ir.Builder, x: ir.Operand, limit: float, or_infinite: bool = True) -> None:
    """NaN passes."""
    size = out.emit("float32", "abs", x)
    fails = out.emit("bool", "less_equal", ir.constant(np.float32(limit)), size)
    if or_infinite:
        is_finite = out.emit("bool", "less", size, ir.constant(np.float32(math.inf)))
        fails = out.emit("bool", "and", fails, is_finite)
    out.add(ir.Require(out.emit("bool", "not", fails), TOO_LARGE, ()))


def _narrow(x: ir.Operand) -> ir.Operand:
    """A finite constant stays finite, so that it is found too large."""
    if isinstance(x, int) or x.dtype != "float64":
        return x
    number, limit = float(x.text), float(np.finfo(np.float32).max)
    clipped = np.clip(number, -limit, limit) if math.isfinite(number) else number
    return ir.constant(np.float32(clipped))


def _narrow_dtype(dtype: str) -> str:
    return "float32" if dtype == "float64" else dtype
