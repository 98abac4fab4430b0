"""Type inference: which numbers are booleans, integers or reals, and what went into the reals.

It does not follow the order of the code: a variable's type is the union of all that it is ever
given. Types spread from the arguments and constants along the def-use chains, until none grows.
How large an integer is, and how precise a real must be, is left to the next two analyses.

    let n = this.thread.x * 2;      integer
    const half = n / 2;             real, though only integers went into it
    const v = a[n] + half;          real, from a float that may have any fraction
    Math.floor(v)                   integer, from a float
"""

from __future__ import annotations

import collections
import enum
import math
from collections.abc import Collection, Mapping

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript import untyped
from gpu_notebook.frontends.javascript.passes.dataflow import Dataflow

# Of integers, these give an integer.
INTEGER_ARITHMETIC = {"add", "subtract", "multiply", "remainder", "negative", "abs", "number"}
INTEGER_ARITHMETIC |= {"minimum", "maximum"}
ALWAYS_FLOAT32 = (*untyped.TRANSCENDENTAL, "fround", "random")
_SIMPLE_STEP = 2.0**-10


class Type(enum.Flag):
    """NaN and infinity count as integers.

    A simple fraction is one that programs about integers use too: a multiple of `_SIMPLE_STEP`
    such as 0.5 or the float 2.0, a power of two, or a constant such as `Math.LN2`.
    """

    UNDEFINED = 0
    BOOL = enum.auto()
    INTEGER = enum.auto()
    REAL = enum.auto()
    FROM_SIMPLE = enum.auto()  # A simple fraction went into it, and was not rounded since.
    FROM_FLOAT = enum.auto()  # Another float did, if only as `Math.floor(0.3)`.
    FROM_FRACTION = enum.auto()  # And has not been rounded since.
    SIMPLE_FRACTION = REAL | FROM_SIMPLE
    FRACTION = REAL | FROM_FLOAT | FROM_FRACTION

    def __str__(self) -> str:
        flags = self & ~(Type.BOOL | Type.INTEGER) if Type.REAL in self else self
        return ", ".join(str(flag.name).lower().replace("_", " ") for flag in flags)


class TypeInference:
    """`given` are the types of what a launch gives. `integer_buffers` hold integers."""

    def __init__(
        self, flow: Dataflow, given: Mapping[int, Type], integer_buffers: Collection[int] = ()
    ) -> None:
        self.flow, self._integer_buffers = flow, integer_buffers
        self._types = collections.defaultdict(lambda: Type.UNDEFINED, given)
        worklist = list(reversed(flow.setters))
        while worklist:
            name, instruction = worklist.pop()
            joined = self._types[name] | self._result(instruction)
            if joined != self._types[name]:
                self._types[name] = joined
                worklist += flow.users[name]

    def of(self, *operands: ir.Operand) -> Type:
        """The union of their types."""
        found = Type.UNDEFINED
        for x in operands:
            found |= self._types[x] if isinstance(x, int) else _type_of_constant(x)
        return found

    def is_real(self, *operands: ir.Operand) -> bool:
        return Type.REAL in self.of(*operands)

    def is_ratio(self, x: ir.Operand) -> bool:
        """Whether it is one division or square root of integers."""
        definition = self.flow.definitions.get(x)
        if definition is None or definition.op not in ("divide", "sqrt"):
            return False
        return not self.is_real(*definition.operands)

    def _result(self, instruction: ir.Instruction) -> Type:
        if isinstance(instruction, ir.Assign):
            return self.of(instruction.value)
        if isinstance(instruction, ir.Read) and instruction.buffer in self._integer_buffers:
            return Type.INTEGER
        if not isinstance(instruction, ir.Compute) or instruction.op in ALWAYS_FLOAT32:
            return Type.FRACTION
        op, operands = instruction.op, instruction.operands
        if op in untyped.PREDICATES:
            return Type.BOOL
        if op in ("copy", "where"):
            return self.of(*operands[1:]) if op == "where" else self.of(*operands)
        is_square_root = op == "power" and operands[1] == untyped.constant(0.5)
        given = self.of(operands[0]) if is_square_root else self.of(*operands)
        if op in (*untyped.BITWISE, *untyped.ROUNDINGS, "sign", "index"):
            return Type.INTEGER | (given & Type.FROM_FLOAT)
        keeps_integers = op in INTEGER_ARITHMETIC or (op == "power" and _is_natural(operands[1]))
        result = Type.INTEGER if keeps_integers and Type.REAL not in given else Type.REAL
        return result | (given & (Type.FRACTION | Type.FROM_SIMPLE))


def _type_of_constant(constant: ir.Constant) -> Type:
    if constant.dtype != untyped.NUMBER:
        return Type.BOOL if constant.dtype == "bool" else Type.UNDEFINED
    size = abs(float(constant.text))
    if not math.isfinite(size) or size.is_integer():
        return Type.INTEGER
    is_power_of_two = math.frexp(size)[0] == 0.5
    if size % _SIMPLE_STEP == 0 or is_power_of_two or size in untyped.LOG_CONSTANTS.values():
        return Type.SIMPLE_FRACTION
    return Type.FRACTION


def _is_natural(x: ir.Operand) -> bool:
    return isinstance(x, ir.Constant) and float(x.text) >= 0 and float(x.text).is_integer()
