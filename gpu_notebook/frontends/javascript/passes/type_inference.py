"""Which numbers are whole, and what the others are made from."""

from __future__ import annotations

import collections
import enum
import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from gpu_notebook.codegen import control, ir
from gpu_notebook.frontends.javascript.translation.builder import UNDEFINED, constant
from gpu_notebook.frontends.javascript.translation.library import (
    BITS,
    COMPARISONS,
    CONSTANTS,
    ROUNDINGS,
    SMOOTH,
)

TESTS = (*COMPARISONS, "truth", "not", "inside")
# Of whole numbers, these give a whole number.
CLOSED = (
    "add",
    "subtract",
    "multiply",
    "remainder",
    "negative",
    "abs",
    "minimum",
    "maximum",
    "number",
)
# Programs about whole numbers use these of the smooth functions, so they exist in float64 too.
ROOTS_AND_LOGARITHMS = ("cbrt", "hypot", "log", "log2", "log10")
ALWAYS_FLOAT32 = {*SMOOTH, "fround", "random"} - {*ROOTS_AND_LOGARITHMS}
# And these fractions, as in `Math.log(n) / Math.LN2`, and those such as 0.5 and 1.25.
_PLAIN_FRACTIONS = {CONSTANTS[name] for name in ("LN2", "LN10", "LOG2E", "LOG10E")}
_FINEST_PLAIN = 2.0**-10


class Kind(enum.Flag):
    """A variable's is all that it is ever given. NaN and infinity count as whole."""

    BOOL = enum.auto()
    WHOLE = enum.auto()
    REAL = enum.auto()
    FROM_PLAIN = enum.auto()  # A float such as 2.0 or 0.5 went into it, and was not rounded since.
    FROM_FLOAT = enum.auto()  # Another float did, if only as `Math.floor(0.3)`.
    FROM_FRACTION = enum.auto()  # And has not been rounded since.
    PLAIN = REAL | FROM_PLAIN
    FRACTION = REAL | FROM_FLOAT | FROM_FRACTION


class Kinds:
    """`integers` are the buffers that hold whole numbers."""

    def __init__(
        self,
        body: Sequence[control.Statement],
        given: Mapping[int, Kind],
        integers: Collection[int] = (),
    ) -> None:
        self._kinds, self._integers = collections.defaultdict(lambda: Kind(0), given), integers
        statements = [s for s in control.walk(body) if control.target(s) is not None]
        self.made = {s.name: s for s in statements if isinstance(s, ir.Compute)}
        self._sources = control.sources(body)
        self._spread(statements)

    def of(self, operand: ir.Operand) -> Kind:
        if isinstance(operand, int):
            return self._kinds[operand]
        if operand == UNDEFINED or operand.dtype == "bool":
            return Kind(0) if operand == UNDEFINED else Kind.BOOL
        if not math.isfinite(number := float(operand.text)) or number.is_integer():
            return Kind.WHOLE
        is_binary = number % _FINEST_PLAIN == 0 or abs(math.frexp(number)[0]) == 0.5
        return Kind.PLAIN if is_binary or abs(number) in _PLAIN_FRACTIONS else Kind.FRACTION

    def is_real(self, *operands: ir.Operand) -> bool:
        return Kind.REAL in self.of_all(operands)

    def source(self, name: int) -> int:
        """The variable that it is a copy of, or else itself."""
        made = self.made.get(name)
        source = made.operands[0] if made and made.op == "copy" else name
        return source if isinstance(source, int) else name

    def origin(self, x: ir.Operand) -> ir.Operand:
        """Followed back through copies, and through variables that are given only one value."""
        seen = set()
        while isinstance(x, int) and x not in seen:
            seen.add(x)
            given = [y for y in self._sources.get(x, ()) if y != UNDEFINED]
            if len(given) == 1 and (x not in self.made or self.made[x].op == "copy"):
                x = given[0]
        return x

    def is_ratio(self, name: int) -> bool:
        """Whether it is one division or square root of whole numbers."""
        made = self.made.get(name)
        return bool(made and made.op in ("divide", "sqrt") and not self.is_real(*made.operands))

    def of_all(self, operands: Iterable[ir.Operand]) -> Kind:
        kind = Kind(0)
        for operand in operands:
            kind |= self.of(operand)
        return kind

    def _spread(self, statements: Sequence[control.Statement]) -> None:
        users = collections.defaultdict(list)
        for statement in statements:
            for operand in control.operands(statement):
                users[operand].append(statement)
        waiting = list(reversed(statements))
        while waiting:
            name = control.target(statement := waiting.pop())
            assert name is not None
            kind = self._kinds[name] | self._result(statement)
            if kind != self._kinds[name]:
                self._kinds[name] = kind
                waiting += users[name]

    def _result(self, statement: control.Statement) -> Kind:
        if isinstance(statement, control.Assign):
            return self.of(statement.value)
        if isinstance(statement, control.Read) and statement.buffer in self._integers:
            return Kind.WHOLE
        if not isinstance(statement, ir.Compute) or statement.op in ALWAYS_FLOAT32:
            return Kind.FRACTION
        op, operands = statement.op, statement.operands
        if op in TESTS:
            return Kind.BOOL
        if op in ("copy", "where"):
            return self.of_all(operands[op == "where" :])
        is_root = op == "power" and operands[1] == constant(0.5)
        given = self.of_all(operands[:1] if is_root else operands)
        if op in (*BITS, *ROUNDINGS, "sign", "index"):
            return Kind.WHOLE | given & Kind.FROM_FLOAT
        is_closed = op in CLOSED or (op == "power" and _is_count(operands[1]))
        kind = Kind.WHOLE if is_closed and Kind.REAL not in given else Kind.REAL
        return kind | given & (Kind.FRACTION | Kind.FROM_PLAIN)


def _is_count(operand: ir.Operand) -> bool:
    return isinstance(operand, ir.Constant) and (n := float(operand.text)) >= 0 and n.is_integer()
