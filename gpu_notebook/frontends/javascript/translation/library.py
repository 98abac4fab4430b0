"""JavaScript's operators and standard library, as operations of the untyped IR."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

from tree_sitter import Node

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript import untyped
from gpu_notebook.frontends.javascript.syntax import SourceError
from gpu_notebook.frontends.javascript.translation.bindings import Builtin, Namespace, Number
from gpu_notebook.frontends.javascript.translation.builder import Builder
from gpu_notebook.frontends.javascript.untyped import constant

_BINARY = {sign: op for op, sign in ir.OPERATORS.items()}
_BINARY |= {"%": "remainder", "===": "equal", "!==": "not_equal"}
_BINARY |= {"<<": "shift_left", ">>": "shift_right", ">>>": "shift_unsigned"}
_MIRRORED = {">": "less", ">=": "less_equal"}  # With their operands swapped.

# The functions of any number of arguments, each with its operation and that one's identity.
_VARIADIC = {"min": ("minimum", math.inf), "max": ("maximum", -math.inf), "hypot": ("hypot", 0)}
_FUNCTIONS = ["abs", "sign", "sqrt", "pow", "fround", "clz32", "imul", "random", *_VARIADIC]
_FUNCTIONS += [*untyped.ROUNDINGS, *untyped.ROOTS_AND_LOGARITHMS, *untyped.TRANSCENDENTAL]
_ARITY = {"random": 0, "pow": 2, "atan2": 2, "imul": 2}  # The others take one argument.
_CONSTANTS = {"E": math.e, "PI": math.pi, "SQRT2": math.sqrt(2), "SQRT1_2": math.sqrt(0.5)}

MATH = Namespace(
    {name: Builtin(f"Math.{name}") for name in _FUNCTIONS}
    | {name: Number(constant(x)) for name, x in (_CONSTANTS | untyped.LOG_CONSTANTS).items()}
)
GLOBALS: dict[str, Builtin | Namespace | Number] = {
    "Math": MATH,
    "Infinity": Number(constant(math.inf)),
    "NaN": Number(constant(math.nan)),
    "isNaN": Builtin("isNaN"),
    "isFinite": Builtin("isFinite"),
}


def unary(builder: Builder, sign: str, x: ir.Operand) -> ir.Operand:
    if sign == "-":
        return constant(-float(x.text)) if isinstance(x, ir.Constant) else builder.op("negative", x)
    if sign == "!":
        return builder.op("not", builder.op("truth", x))
    return builder.op("number", x) if sign == "+" else builder.op("xor", x, constant(-1))


def binary(builder: Builder, sign: str, a: ir.Operand, b: ir.Operand, node: Node) -> ir.Operand:
    if sign in _MIRRORED:
        return builder.op(_MIRRORED[sign], b, a)
    if sign == "**":
        return builder.op("multiply", a, a) if b == constant(2) else builder.op("power", a, b)
    if sign not in _BINARY:
        raise SourceError(node, f"a kernel cannot have the operator `{sign}`")
    result = builder.op(_BINARY[sign], a, b)
    if sign in ("===", "!=="):
        builder.strict_equalities[result] = node
    return result


def call(builder: Builder, function: str, values: Sequence[ir.Operand], node: Node) -> ir.Operand:
    name = function.removeprefix("Math.")
    if name in _VARIADIC:
        op, identity = _VARIADIC[name]
        while len(values) < 2:
            values = [*values, constant(identity)]
        return functools.reduce(functools.partial(builder.op, op), values)
    check_arity(node, function, _ARITY.get(name, 1), len(values))
    if name == "isNaN":
        return builder.op("not_equal", values[0], values[0])
    if name == "isFinite":
        return builder.op("less", builder.op("abs", values[0]), constant(math.inf))
    if name == "pow":
        return binary(builder, "**", values[0], values[1], node)
    return builder.op(name, *values)


def check_arity(node: Node, function: str, wanted: int, given: int) -> None:
    if given != wanted:
        noun = "argument" if wanted == 1 else "arguments"
        raise SourceError(node, f"`{function}` takes {wanted} {noun}, not {given}")
