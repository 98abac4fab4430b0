"""Precision analysis: which real numbers need float64. The others are float32.

In `n = n / 2` nothing shows that `n` stays an integer. So what is made from integers alone is
float64, as in JavaScript, wherever it is tested, rounded or returned; and so is all that an index
depends on. Float32 is enough where a number only goes on into arithmetic with floats, and where it
is plainly meant as a fraction. The analysis finds the uses that need float64, and follows them back
along the use-def chains. The manual's section on numbers states its rules for users.

    (n / 2) % 1 === 0                   float64: it asks whether n is even
    a[i * 0.1]                          float64: an index
    a[i] * (n / 2)                      float32: it only scales a float
    return x / width * 3 - 2            float32: a coordinate
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript import untyped
from gpu_notebook.frontends.javascript.passes.range_analysis import RangeAnalysis
from gpu_notebook.frontends.javascript.passes.ranges import FLOAT32_LIMIT
from gpu_notebook.frontends.javascript.passes.type_inference import ALWAYS_FLOAT32, Type

# If a / b is no multiple of 1/2, it is at least 1/(2b) away from one. Up to this size of a, float32
# moves it by at most half of that, so it rounds and compares with integers as it does in float64.
MAX_DIVIDEND = 2.0**22

# Heuristics that tell coordinates and colours from work on integers. Wider ones would make more
# kernels fast, and fewer exact. The tests hold programs of both sorts.
_MIN_SCALE, _MAX_SCALED = 16, 256  # A quotient scales if it has such a divisor and such a result.
_MAX_FRACTION = 2.0**16  # A larger real is not taken for a coordinate.
_MAX_GUESSED_BITS = 64  # Of a power, so that the guess cannot overflow.

_FORWARDING = ("copy", "where", "number")  # They give an operand as it is.
_EQUALITIES = ("equal", "not_equal", "truth")
_DECISIONS = (*untyped.ROUNDINGS, *ir.COMPARISONS)  # The last bit of an operand can change these.


class Precision:
    """`indexing` has what an index or a bit operator depends on."""

    def __init__(self, ranges: RangeAnalysis, is_image: bool) -> None:
        self.ranges, self.types, self._flow = ranges, ranges.types, ranges.types.flow
        # The use-def chains of the reals. They end at the first integer.
        self._reals: dict[int | None, list[ir.Operand]] = {
            name: self._flow.sources[name]
            for name, _ in self._flow.setters
            if self.types.is_real(name)
        }
        self._sizes: dict[ir.Operand, float] = {}
        self._loop_carried: set[int] = set()  # Variables that are assigned after they are read.
        self._estimate_sizes()
        self._returned = set[int]() if is_image else self._find_returned()
        self.indexing = self._find_indexing()
        self._float64 = self.indexing | self._find_ratios() | self._find_from_integers()

    def dtype(self, x: ir.Operand) -> str:
        """Of a real number."""
        if self._flow.copy_of.get(x, x) in self._float64:
            return "float64"
        if x not in self._returned:
            return "float32"
        # One division or root of numbers that float32 holds rounds as it does by way of float64.
        return "float32" if self._is_ratio_up_to(x, FLOAT32_LIMIT) else "float64"

    def _is_ratio_up_to(self, x: ir.Operand, limit: float) -> bool:
        definitions = self._flow.definitions
        return self.types.is_ratio(x) and self.ranges.size(*definitions[x].operands) <= limit

    def _find_indexing(self) -> set[int]:
        """Back to the floats that it starts from.

        Also what is compared with that: it may be a copy, and a tie must stay a tie.
        """
        edges, wanted = ir.sources(self._flow.body), list[ir.Operand]()
        floats = {x.name for x in self._flow.instructions if isinstance(x, ir.Read)}
        for compute in self._flow.definitions.values():
            op, name = compute.op, compute.name
            is_inexact = op in ALWAYS_FLOAT32 or op in untyped.ROOTS_AND_LOGARITHMS
            if is_inexact and Type.FROM_FRACTION in self.types.of(name):
                floats.add(name)
            if op in untyped.PREDICATES:
                edges[name] = []
            if op in ir.COMPARISONS:
                for x, other in itertools.permutations(self._real_values(compute), 2):
                    edges[self._flow.copy_of.get(x, x)].append(other)
            if op in (*untyped.BITWISE, "index"):
                wanted += compute.operands
        edges |= {name: [] for name in floats}
        return ir.reached(wanted, edges) - floats

    def _find_ratios(self) -> set[int]:
        """Those that are rounded or compared."""
        found = set[int]()
        for use in self._flow.definitions.values():
            if use.op in _DECISIONS and not self._has_small_ratio(use):
                found.update(filter(self.types.is_ratio, self._real_values(use)))
        return found

    def _find_returned(self) -> set[int]:
        """What integers alone make, and a result then holds unchanged."""
        definitions = self._flow.definitions
        forwarding = {
            name: sources
            for name, sources in self._reals.items()
            if name not in definitions or definitions[name].op in _FORWARDING
        }
        stored = [x.value for x in self._flow.instructions if isinstance(x, ir.Store)]
        found = ir.reached(stored, forwarding) - forwarding.keys()
        return {x for x in found if self.types.is_real(x) and self._is_integer_work([x])}

    def _find_from_integers(self) -> set[int]:
        """What integers alone make, on its way to a test, a rounding or a result."""
        wanted = [x for name in self._returned for x in self._reals.get(name, ())]
        for use in self._flow.definitions.values():
            given = self.types.of(*use.operands)
            if self._has_small_ratio(use):
                continue
            if use.op in ("remainder", *untyped.ROUNDINGS) and Type.FROM_FRACTION not in given:
                wanted += [use.name, *use.operands]
            elif use.op in (*untyped.PREDICATES, "sign") and Type.REAL in given:
                is_exact_test = use.op in _EQUALITIES and Type.FROM_FLOAT not in given
                if is_exact_test or self._is_integer_work(use.operands):
                    wanted += use.operands
        return ir.reached(wanted, self._reals)

    def _has_small_ratio(self, use: ir.Compute) -> bool:
        """Whether it rounds a quotient of small elements, or compares one with an integer."""
        reals = [x for x in use.operands if self.types.is_real(x)]
        if use.op not in _DECISIONS or len(reals) != 1:
            return False
        x = self._flow.origin(reals[0])
        is_small = x in self.ranges.from_elements and self._is_ratio_up_to(x, MAX_DIVIDEND)
        return is_small and self._flow.definitions[x].op == "divide"

    def _is_integer_work(self, operands: Sequence[ir.Operand]) -> bool:
        """A guess for what is returned, or put in order by `<`: programs of both sorts do that."""
        types, definitions = self.types, self._flow.definitions
        given = types.of(*operands)
        if Type.FROM_FLOAT in given:
            return False
        found = ir.reached(operands, self._reals)
        inputs = [*operands, *(x for name in found for x in self._reals.get(name, ()))]
        if any(self._size(x) > FLOAT32_LIMIT for x in inputs):
            return True
        steps = [definitions[x] for x in found if x in definitions and types.is_real(x)]
        largest = max((self._size(step.name) for step in steps), default=0)
        is_in_loop = bool(found & self._loop_carried)
        if Type.FROM_SIMPLE in given and not is_in_loop:  # As `j * 0.25`.
            return largest > MAX_DIVIDEND
        if largest > _MAX_FRACTION:
            return True
        if not any(map(self._scales, steps)):  # As `d <= n / d`.
            return Type.FROM_SIMPLE not in given or not any(map(self._multiplies_reals, steps))
        if any(map(self._squares, steps)):  # As `x * x + y * y < 4`, of coordinates.
            return False
        return is_in_loop or any(isinstance(x, int) and not types.is_real(x) for x in operands)

    def _real_values(self, compute: ir.Compute) -> list[int]:
        """Its operands that are real and no constants."""
        return [x for x in compute.operands if isinstance(x, int) and self.types.is_real(x)]

    def _scales(self, step: ir.Compute) -> bool:
        """As `x / width` and `pixel / 255` do."""
        return (
            step.op == "divide"
            and self._size(step.operands[1]) >= _MIN_SCALE
            and self._size(step.name) <= _MAX_SCALED
        )

    def _multiplies_reals(self, step: ir.Compute) -> bool:
        return step.op == "multiply" and len(self._real_values(step)) == 2

    def _squares(self, step: ir.Compute) -> bool:
        return self._multiplies_reals(step) and len(set(map(self._flow.origin, step.operands))) == 1

    def _size(self, x: ir.Operand) -> float:
        """For a real number it is a guess, from large operands and the first trip of each loop."""
        if isinstance(x, ir.Constant):
            return abs(float(x.text)) if math.isfinite(float(x.text)) else 0
        return self._sizes[x] if x in self._sizes else self.ranges.size(x)

    def _estimate_sizes(self) -> None:
        read = set[ir.Operand]()
        for instruction in self._flow.instructions:
            name, operands = ir.target(instruction), ir.operands(instruction)
            read.update(operands)
            if name is None or name not in self._reals:
                continue
            sizes = [self._size(x) for x in operands]
            if isinstance(instruction, ir.Assign):
                if name in read:
                    self._loop_carried.add(name)
                self._sizes[name] = max(self._sizes.get(name, 0), *sizes)
            elif isinstance(instruction, ir.Compute):
                self._sizes[name] = _guess_size(instruction.op, sizes)


def _guess_size(op: str, sizes: Sequence[float]) -> float:
    if op in ("add", "subtract"):
        return sum(sizes)
    if op == "multiply":
        return math.prod(sizes) if all(sizes) else 0
    if op == "divide":
        return sizes[0] / sizes[1] if 0 < sizes[1] < math.inf else sizes[0]
    if op == "power":
        bits = sizes[1] * math.log2(sizes[0]) if sizes[0] > 1 and sizes[1] else 0
        return math.exp2(min(bits, _MAX_GUESSED_BITS))
    return math.sqrt(sizes[0]) if op == "sqrt" else max(sizes, default=1)
