"""Which numbers that may not be whole need more than float32.

In `n = n / 2` nothing shows that `n` stays whole. So what is made from whole numbers alone is
float64, as in JavaScript, wherever it is tested, rounded or returned. Float32 is enough where it
only goes on into arithmetic with floats, as in `a[i] * (n / 2)`, and where it is plainly meant as a
fraction, as in `this.thread.x / width * 3 - 2`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from gpu_notebook.codegen import control, ir
from gpu_notebook.frontends.javascript.passes.ranges import Ranges
from gpu_notebook.frontends.javascript.passes.type_inference import (
    ALWAYS_FLOAT32,
    TESTS,
    Kind,
    Kinds,
)
from gpu_notebook.frontends.javascript.translation.builder import UNDEFINED
from gpu_notebook.frontends.javascript.translation.library import (
    BITS,
    COMPARISONS,
    ROUNDINGS,
    SMOOTH,
)

MAX_WHOLE = 2.0**24  # Up to which float32 has all whole numbers.
MAX_DIVIDEND = 2.0**22  # Up to which a quotient in float32 is on the right side of every half.

# A quotient scales if its divisor is at least the first, and it is at most the second.
_MIN_SCALE, _MAX_SCALED = 16, 256
_MAX_FRACTION = 2.0**16
_PASSING = ("copy", "where", "number")


class Precision:
    """`indexing` has what an index or a bit operator depends on."""

    def __init__(
        self, body: Sequence[control.Statement], kinds: Kinds, ranges: Ranges, is_image: bool
    ) -> None:
        self._kinds, self._ranges, self._sources = kinds, ranges, control.sources(body)
        self._reals: dict[int | None, list[ir.Operand]] = {
            k: v for k, v in self._sources.items() if k is not None and kinds.is_real(k)
        }
        self._sizes: dict[ir.Operand, float] = {}
        self._carried: set[int] = set()  # Variables that are assigned after they have been read.
        self._estimate(body)
        self._returned = set[int]() if is_image else self._find_returned(body)
        self.indexing = self._find_indexing(body)
        self._exact = self.indexing | self._find_ratios() | self._find_from_wholes()

    def is_exact(self, name: int) -> bool:
        """Whether a real number must be float64."""
        kinds = self._kinds
        if kinds.source(name) in self._exact:
            return True
        # One division or root of numbers that float32 holds rounds as it does by way of float64.
        return name in self._returned and not (
            kinds.is_ratio(name) and self._ranges.size(*kinds.made[name].operands) <= MAX_WHOLE
        )

    def _find_indexing(self, body: Sequence[control.Statement]) -> set[int]:
        """Also what is compared with that: it may be a copy, and a tie must stay a tie."""
        kinds, edges, wanted = self._kinds, control.sources(body), list[ir.Operand]()
        floats = {s.name for s in control.walk(body) if isinstance(s, control.Read)}
        for name, made in kinds.made.items():
            if made.op in (*SMOOTH, *ALWAYS_FLOAT32) and Kind.FROM_FRACTION in kinds.of(name):
                floats.add(name)
            if made.op in TESTS:
                edges[name] = []
            reals = [x for x in made.operands if isinstance(x, int) and kinds.is_real(x)]
            if made.op in COMPARISONS:
                for x, other in itertools.permutations(reals, 2):
                    edges[kinds.source(x)].append(other)
            if made.op in (*BITS, "index"):
                wanted += made.operands
        edges |= {name: [] for name in floats}
        return control.reached(wanted, edges) - floats

    def _find_ratios(self) -> set[int]:
        """Those that are rounded or compared."""
        kinds = self._kinds
        uses = (x for x in kinds.made.values() if x.op in (*ROUNDINGS, *COMPARISONS))
        wanting = (use for use in uses if not self._takes_small_ratio(use))
        return {x for u in wanting for x in u.operands if isinstance(x, int) and kinds.is_ratio(x)}

    def _find_returned(self, body: Sequence[control.Statement]) -> set[int]:
        """What whole numbers alone make, and a result then holds unchanged."""
        kinds = self._kinds
        passing = {x for x in self._sources if x not in kinds.made or kinds.made[x].op in _PASSING}
        stored = [s.value for s in control.walk(body) if isinstance(s, ir.Store)]
        found = control.reached(stored, {k: v for k, v in self._reals.items() if k in passing})
        return {x for x in found - passing if kinds.is_real(x) and self._is_whole_work([x])}

    def _find_from_wholes(self) -> set[int]:
        """What whole numbers alone make, on its way to a test, a rounding or a result."""
        wanted = [x for name in self._returned for x in self._sources[name]]
        for name, made in self._kinds.made.items():
            given = self._kinds.of_all(made.operands)
            if self._takes_small_ratio(made):
                continue
            if made.op in ("remainder", *ROUNDINGS) and Kind.FROM_FRACTION not in given:
                wanted += [name, *made.operands]
            elif made.op in (*TESTS, "sign") and Kind.REAL in given:
                is_equality = made.op in ("equal", "not_equal", "truth")
                if (
                    Kind.FROM_FLOAT not in given
                    if is_equality
                    else self._is_whole_work(made.operands)
                ):
                    wanted += made.operands
        return control.reached(wanted, self._reals)

    def _takes_small_ratio(self, use: ir.Compute) -> bool:
        """Whether it rounds a quotient of small elements, or compares one with a whole number."""
        kinds, reals = self._kinds, [x for x in use.operands if self._kinds.is_real(x)]
        if use.op not in (*ROUNDINGS, *COMPARISONS) or len(reals) != 1:
            return False
        made = kinds.made.get(x) if isinstance(x := kinds.origin(reals[0]), int) else None
        return bool(
            made
            and made.op == "divide"
            and kinds.is_ratio(made.name)
            and made.name in self._ranges.from_elements
            and self._ranges.size(*made.operands) <= MAX_DIVIDEND
        )

    def _is_whole_work(self, operands: Sequence[ir.Operand]) -> bool:
        """Of what is returned, or put in order by `<`. Programs of both sorts do that."""
        kinds = self._kinds
        if Kind.FROM_FLOAT in (given := kinds.of_all(operands)):
            return False
        found = control.reached(operands, self._reals)
        leaves = [*operands, *(x for name in found for x in self._reals.get(name, ()))]
        if any(self._size(x) > MAX_WHOLE for x in leaves if x != UNDEFINED):
            return True
        made = [kinds.made[x] for x in found if x in kinds.made and kinds.is_real(x)]
        if Kind.FROM_PLAIN in given and not found & self._carried:
            return any(self._size(x.name) > MAX_DIVIDEND for x in made)
        if any(self._size(x.name) > _MAX_FRACTION for x in made):
            return True
        if not any(map(self._scales, made)):
            return Kind.FROM_PLAIN not in given or not any(map(self._is_product, made))
        if any(map(self._is_square, made)):
            return False
        has_count = any(isinstance(x, int) and not kinds.is_real(x) for x in operands)
        return has_count or bool(found & self._carried)

    def _scales(self, made: ir.Compute) -> bool:
        """As `x / width` and `pixel / 255` do."""
        return (
            made.op == "divide"
            and self._size(made.operands[1]) >= _MIN_SCALE
            and self._size(made.name) <= _MAX_SCALED
        )

    def _is_product(self, made: ir.Compute) -> bool:
        """Of two variables that may hold fractions."""
        return made.op == "multiply" and all(
            isinstance(x, int) and self._kinds.is_real(x) for x in made.operands
        )

    def _is_square(self, made: ir.Compute) -> bool:
        return self._is_product(made) and len(set(map(self._kinds.origin, made.operands))) == 1

    def _size(self, x: ir.Operand) -> float:
        """For a real number it is a guess, from large operands and the first turn of each loop."""
        if isinstance(x, ir.Constant):
            return abs(number) if math.isfinite(number := float(x.text)) else 0
        return self._sizes[x] if x in self._sizes else self._ranges.size(x)

    def _estimate(self, body: Sequence[control.Statement]) -> None:
        read = set[ir.Operand]()
        for statement in control.walk(body):
            name, operands = control.target(statement), control.operands(statement)
            read.update(operands)
            if name is None or name not in self._reals:
                continue
            sizes = [self._size(x) for x in operands]
            if isinstance(statement, control.Assign):
                self._carried |= {name} & read
                self._sizes[name] = max(self._sizes.get(name, 0), *sizes)
            elif isinstance(statement, ir.Compute):
                self._sizes[name] = _guess(statement.op, sizes)


def _guess(op: str, sizes: Sequence[float]) -> float:
    if op in ("add", "subtract"):
        return sum(sizes)
    if op == "multiply":
        return math.prod(sizes) if all(sizes) else 0
    if op == "divide":
        return sizes[0] / sizes[1] if 0 < sizes[1] < math.inf else sizes[0]
    if op == "power":
        exponent = sizes[1] * math.log2(sizes[0]) if sizes[0] > 1 and sizes[1] else 0
        return math.exp2(min(exponent, 64))
    return math.sqrt(sizes[0]) if op == "sqrt" else max(sizes, default=1)
