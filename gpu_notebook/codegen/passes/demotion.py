"""Takes float64 out of a routine where it only ever holds a float32, as in `Math.floor(x) | 0`.

Some adapters have no float64, and WGSL has it only in software. No result changes: a value that
needs float64 keeps it, and so does all that is computed from one.

    a: float64 = cast x             a: float32 = cast x
    b: float64 = floor a      ->    b: float32 = floor a
    c: float64 = add b, 0.1         c: float64 = add (cast b), 0.1
"""

from __future__ import annotations

import collections
import dataclasses

import numpy as np

from gpu_notebook.codegen import ir

# Of numbers that float32 holds, these give one that it holds.
_CLOSED = {"copy", "where", "negative", "abs", "sign", "minimum", "maximum", "remainder"}
_CLOSED |= {"floor", "ceil", "trunc", "round"}
_TAKE_EITHER = {"cast", "index", "wrap", "truth", *ir.COMPARISONS}


def demoted(routine: ir.Routine) -> ir.Routine:
    code = ir.Builder.after(routine)
    short = _short_values(routine, code.dtypes)

    def given(x: ir.Operand, is_short: bool) -> ir.Operand:
        if isinstance(x, ir.Constant):
            return ir.constant(np.float32(x.text)) if is_short and x.dtype == "float64" else x
        return code.emit("float64", "cast", x) if x in short and not is_short else x

    def rule(made: ir.Instruction) -> ir.Instruction:
        if isinstance(made, ir.Assign):
            return ir.Assign(made.variable, given(made.value, made.variable in short))
        if not isinstance(made, ir.Compute):
            return made
        all_fit = all(x in short if isinstance(x, int) else _fits(x) for x in made.operands)
        is_short = made.name in short or (made.op in _TAKE_EITHER and all_fit)
        operands = tuple(given(x, is_short) for x in made.operands)
        dtype = "float32" if made.name in short else made.dtype
        return ir.Compute(made.name, dtype, made.op, operands)

    variables = {n: "float32" if n in short else dtype for n, dtype in routine.variables.items()}
    return dataclasses.replace(routine, body=code.rewrite(routine.body, rule), variables=variables)


def _short_values(routine: ir.Routine, dtypes: dict[int, str]) -> set[int]:
    """The values and variables of float64 that float32 can hold."""
    doubles = {name for name, dtype in dtypes.items() if dtype == "float64"}
    users = collections.defaultdict[int | None, list[ir.Operand]](list)
    long = list(routine.numbers)
    for instruction in ir.walk(routine.body):
        name = ir.target(instruction)
        if name is not None and name in doubles:
            if not _may_be_short(instruction, dtypes):
                long.append(name)
            for operand in doubles.intersection(ir.operands(instruction)):
                users[operand].append(name)
    return doubles - ir.reached(long, users)


def _may_be_short(instruction: ir.Instruction, dtypes: dict[int, str]) -> bool:
    """If its float64 values are."""
    operands = ir.operands(instruction)
    if not all(_fits(x) for x in operands if isinstance(x, ir.Constant)):
        return False
    if isinstance(instruction, ir.Compute) and instruction.op == "cast":
        return isinstance(operands[0], int) and dtypes[operands[0]] in ("bool", "float32")
    return not isinstance(instruction, ir.Compute) or instruction.op in _CLOSED


def _fits(constant: ir.Constant) -> bool:
    if constant.dtype != "float64":
        return True
    number = float(constant.text)
    if number == 0 or not np.isfinite(number):
        return True
    return ir.is_normal_float32(number) and float(np.float32(number)) == number
