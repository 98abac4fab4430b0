"""For an adapter without float64: float32 in its place, as long as the numbers stay small."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Sequence

import numpy as np

from gpu_notebook.codegen import control, ir
from gpu_notebook.codegen.printing import COMPARISONS
from gpu_notebook.frontends.javascript.passes.precision import MAX_DIVIDEND, MAX_WHOLE

TOO_LARGE = -2  # The `site` that a routine reports.

# From these operands on, float32 may take a result for a whole number when it is not one.
_LIMITS = {"divide": MAX_DIVIDEND, "sqrt": MAX_DIVIDEND}
_LIMITS |= dict.fromkeys(("log", "log2", "log10"), 2.0**16)
_PASSING = ("copy", "where", "cast", "minimum", "maximum", "negative", "abs", "truth", *COMPARISONS)
_MAX_POWER = 2.0**18  # OpenCL lets `pow` be 16 units in the last place off.


def guarded(routine: control.Routine, fault: int) -> control.Routine:
    """It reports TOO_LARGE to the buffer `fault`."""
    # A number that the launch gives is checked like one that a cast gives.
    spare = itertools.count(max([*control.dtypes(routine), *routine.names]) + 1)
    given = [n for n, dtype in routine.numbers.items() if dtype == "float64"]
    casts = [ir.Compute(next(spare), "float64", "cast", (n,)) for n in given]
    routine = dataclasses.replace(routine, body=[*casts, *routine.body])
    return dataclasses.replace(
        routine,
        buffers={**routine.buffers, fault: ("fault", "int64")},
        fault=fault,
        body=_Guards(routine).all(routine.body),
        variables={name: _short(dtype) for name, dtype in routine.variables.items()},
        numbers={name: _short(dtype) for name, dtype in routine.numbers.items()},
    )


class _Guards:
    def __init__(self, routine: control.Routine) -> None:
        self._dtypes = control.dtypes(routine)
        self._numbers = itertools.count(max([*self._dtypes, *routine.names]) + 1)
        self._out: list[control.Statement] = []

    def all(self, body: Sequence[control.Statement]) -> list[control.Statement]:
        outer, self._out = self._out, []
        for statement in body:
            match statement:
                case ir.Compute():
                    self._compute(statement)
                    continue
                case control.Assign(variable, value):
                    statement = control.Assign(variable, _shortened(value))
                case control.If(condition, then, otherwise):
                    statement = control.If(condition, self.all(then), self.all(otherwise))
                case control.Block() | control.Repeat():
                    statement = dataclasses.replace(statement, body=self.all(statement.body))
            self._out.append(statement)
        inner, self._out = self._out, outer
        return inner

    def _compute(self, made: ir.Compute) -> None:
        name, op, is_long = made.name, made.op, made.dtype == "float64"
        operands = tuple(map(_shortened, made.operands))
        for x, short in zip(made.operands, operands, strict=True):
            dtype = self._dtypes[x] if isinstance(x, int) else x.dtype
            if dtype == "float64" and op not in _PASSING:
                self._require_below(short, _LIMITS.get(op, MAX_WHOLE))
        if is_long and op == "power":
            rough = self._emit("float32", op, *operands)
            self._require_below(rough, _MAX_POWER, or_infinite=False)
            base, exponent = operands
            count = self._emit("float32", "abs", self._emit("float32", "floor", exponent))
            is_whole = self._emit(
                "bool",
                "and",
                self._emit("bool", "equal", base, self._emit("float32", "floor", base)),
                self._emit("bool", "equal", exponent, count),
            )
            op, operands = "where", (is_whole, self._emit("float32", "round", rough), rough)
        self._out.append(ir.Compute(name, _short(made.dtype), op, operands))
        if is_long and op in ("add", "subtract", "multiply", "divide", "cast"):
            self._require_below(name, MAX_WHOLE)

    def _require_below(self, x: ir.Operand, limit: float, or_infinite: bool = True) -> None:
        """NaN passes."""
        size = self._emit("float32", "abs", x)
        fails = self._emit("bool", "less_equal", ir.constant(np.float32(limit)), size)
        if or_infinite:
            is_finite = self._emit("bool", "less", size, ir.constant(np.float32(math.inf)))
            fails = self._emit("bool", "and", fails, is_finite)
        self._out.append(control.Require(self._emit("bool", "not", fails), TOO_LARGE, ()))

    def _emit(self, dtype: str, op: str, *operands: ir.Operand) -> int:
        self._out.append(ir.Compute(name := next(self._numbers), dtype, op, operands))
        return name


def _shortened(x: ir.Operand) -> ir.Operand:
    """A finite constant stays finite, so that it is found too large."""
    if isinstance(x, int) or x.dtype != "float64":
        return x
    number, most = float(x.text), float(np.finfo(np.float32).max)
    return ir.constant(
        np.float32(np.clip(number, -most, most) if math.isfinite(number) else number)
    )


def _short(dtype: str) -> str:
    return "float32" if dtype == "float64" else dtype
