"""Which numbers are whole, and which others need more than float32."""

from __future__ import annotations

import collections
import enum
import itertools
import math
from collections.abc import Mapping, Sequence

from gpu_notebook.codegen import control, ir
from gpu_notebook.kernels.js.builder import UNDEFINED
from gpu_notebook.kernels.js.library import BITS, COMPARISONS, ROUNDINGS, SMOOTH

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
_ALWAYS_FLOAT32 = (*SMOOTH, "fround", "random")


class Kind(enum.Flag):
    """A variable's is all that it is ever given. NaN and infinity count as whole."""

    BOOL = enum.auto()
    WHOLE = enum.auto()
    REAL = enum.auto()


class Kinds:
    def __init__(self, body: Sequence[control.Statement], given: Mapping[int, Kind]) -> None:
        self._kinds = collections.defaultdict(lambda: Kind(0), given)
        statements = [s for s in control.walk(body) if control.target(s) is not None]
        self.made = {s.name: s for s in statements if isinstance(s, ir.Compute)}
        self._spread(statements)
        self.exact = self._find_exact(body)

    def of(self, operand: ir.Operand) -> Kind:
        if isinstance(operand, int):
            return self._kinds[operand]
        if operand == UNDEFINED or operand.dtype == "bool":
            return Kind(0) if operand == UNDEFINED else Kind.BOOL
        is_whole = not math.isfinite(number := float(operand.text)) or number.is_integer()
        return Kind.WHOLE if is_whole else Kind.REAL

    def is_real(self, *operands: ir.Operand) -> bool:
        return any(Kind.REAL in self.of(operand) for operand in operands)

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
        if not isinstance(statement, ir.Compute):
            return Kind.REAL
        op, operands = statement.op, statement.operands
        if op in TESTS:
            return Kind.BOOL
        if op in ("copy", "where"):
            return self.of(operands[-1]) | self.of(operands[op == "where"])
        if op in (*BITS, *ROUNDINGS, "sign", "index"):
            return Kind.WHOLE
        is_closed = op in CLOSED or (op == "power" and _is_count(operands[1]))
        return Kind.WHOLE if is_closed and not self.is_real(*operands) else Kind.REAL

    def _find_exact(self, body: Sequence[control.Statement]) -> set[int]:
        """What an index or a bit operator depends on, and ratios that are rounded or compared.

        Also what is compared with the former: it may be a copy, and a tie must stay a tie.
        """
        edges, wanted, ratios = control.sources(body), list[ir.Operand](), set()
        floats = {s.name for s in control.walk(body) if isinstance(s, control.Read)}
        floats |= {name for name, made in self.made.items() if made.op in _ALWAYS_FLOAT32}
        for name, made in self.made.items():
            if made.op in TESTS:
                edges[name] = []
            reals = [x for x in made.operands if isinstance(x, int) and self.is_real(x)]
            if made.op in COMPARISONS:
                for x, other in itertools.permutations(reals, 2):
                    edges[self.source(x)].append(other)
            if made.op in (*BITS, "index"):
                wanted += made.operands
            elif made.op in (*ROUNDINGS, *COMPARISONS):
                ratios |= {x for x in made.operands if isinstance(x, int) and self.is_ratio(x)}
        edges |= {name: [] for name in floats}
        return control.reached(wanted, edges) - floats | ratios

    def source(self, name: int) -> int:
        """The variable that it is a copy of, or else itself."""
        made = self.made.get(name)
        source = made.operands[0] if made and made.op == "copy" else name
        return source if isinstance(source, int) else name

    def is_ratio(self, name: int) -> bool:
        """Whether it is one division or square root of whole numbers."""
        made = self.made.get(name)
        return bool(made and made.op in ("divide", "sqrt") and not self.is_real(*made.operands))


def _is_count(operand: ir.Operand) -> bool:
    return isinstance(operand, ir.Constant) and (n := float(operand.text)) >= 0 and n.is_integer()
