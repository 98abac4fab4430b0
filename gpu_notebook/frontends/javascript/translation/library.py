"""JavaScript's operators and `Math`, as operations on numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from tree_sitter import Node

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.syntax import SourceError
from gpu_notebook.frontends.javascript.translation.bindings import Builtin, Namespace, Number, Thing
from gpu_notebook.frontends.javascript.translation.builder import Builder, constant

ROUNDINGS = ("floor", "ceil", "trunc", "round")
BITS = ("and", "or", "xor", "shift_left", "shift_right", "shift_unsigned", "imul", "clz32")
COMPARISONS = ("less", "less_equal", "equal", "not_equal")
# Of fractions these are float32, wherever their results go.
SMOOTH = (
    *("exp", "expm1", "log", "log1p", "log2", "log10", "cbrt", "hypot", "atan2"),
    *(f"{a}{name}{h}" for name in ("sin", "cos", "tan") for a in ("", "a") for h in ("", "h")),
)

_BINARY = {
    **{"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "remainder"},
    **{"&": "and", "|": "or", "^": "xor", "<<": "shift_left", ">>": "shift_right"},
    **{">>>": "shift_unsigned", "<": "less", "<=": "less_equal", "==": "equal", "===": "equal"},
    **{"!=": "not_equal", "!==": "not_equal"},
}
CONSTANTS = {
    **{"E": math.e, "PI": math.pi, "SQRT2": math.sqrt(2), "SQRT1_2": math.sqrt(0.5)},
    **{"LN2": math.log(2), "LN10": math.log(10), "LOG2E": 1 / math.log(2)},
    "LOG10E": math.log10(math.e),
}
_FOLDS = {"min": ("minimum", math.inf), "max": ("maximum", -math.inf), "hypot": ("hypot", 0)}
_ARITY = {
    **dict.fromkeys((*ROUNDINGS, *SMOOTH, "abs", "sign", "sqrt", "fround", "clz32"), 1),
    **dict.fromkeys(("pow", "atan2", "imul"), 2),
    "random": 0,
}
MATH = Namespace(
    {
        **{name: Builtin(f"Math.{name}") for name in (*_ARITY, *_FOLDS)},
        **{name: Number(constant(value)) for name, value in CONSTANTS.items()},
    }
)


def global_names() -> dict[str, Thing]:
    numbers = {"Infinity": Number(constant(math.inf)), "NaN": Number(constant(math.nan))}
    tests = {name: Builtin(name) for name in ("isNaN", "isFinite")}
    return {"Math": MATH, **numbers, **tests}


def unary(builder: Builder, sign: str, x: ir.Operand) -> ir.Operand:
    if sign == "-":
        return constant(-float(x.text)) if isinstance(x, ir.Constant) else builder.op("negative", x)
    if sign == "!":
        return builder.op("not", builder.op("truth", x))
    return builder.op("number", x) if sign == "+" else builder.op("xor", x, constant(-1))


def binary(builder: Builder, sign: str, a: ir.Operand, b: ir.Operand, node: Node) -> ir.Operand:
    if sign in (">", ">="):
        return builder.op(_BINARY[sign.replace(">", "<")], b, a)
    if sign == "**":
        return builder.op("multiply", a, a) if b == constant(2) else builder.op("power", a, b)
    if sign not in _BINARY:
        raise SourceError(node, f"a kernel cannot have the operator `{sign}`")
    result = builder.op(_BINARY[sign], a, b)
    if sign in ("===", "!=="):
        builder.strict[result] = node
    return result


def call(builder: Builder, function: str, values: Sequence[ir.Operand], node: Node) -> ir.Operand:
    name = function.removeprefix("Math.")
    if name in _FOLDS:
        op, start = _FOLDS[name]
        values = [*values, *[constant(start)] * (2 - len(values))]
        return functools.reduce(functools.partial(builder.op, op), values)
    if len(values) != (count := _ARITY.get(name, 1)):
        raise wrong_count(node, function, count, len(values))
    if name == "isNaN":
        return builder.op("not_equal", values[0], values[0])
    if name == "isFinite":
        return builder.op("less", builder.op("abs", values[0]), constant(math.inf))
    return (
        binary(builder, "**", values[0], values[1], node)
        if name == "pow"
        else builder.op(name, *values)
    )


def wrong_count(node: Node, function: str, wanted: int, given: int) -> SourceError:
    return SourceError(
        node, f"`{function}` takes {wanted} argument{'s' * (wanted != 1)}, not {given}"
    )
