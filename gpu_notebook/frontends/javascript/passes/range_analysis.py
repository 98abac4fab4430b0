"""Range analysis: bounds on each integer, which show the dtype that it fits.

It is an abstract interpretation: it runs the kernel on ranges in place of numbers. A branch narrows
what its condition compares, and where paths meet their ranges are joined. The whole kernel runs
again until the ranges at the head of each loop stop growing. So that this ends soon, one that has
grown is widened to the next of a few thresholds. Sums are left to `induction_variables.py`.

    const c = this.thread.x % 10;           0 to 9
    for (let i = 0; i < 100; i++) {         0 to 256 at the test, which is a threshold
      const j = i * c;                      0 to 891, since here i is at most 99
    }
"""

from __future__ import annotations

import bisect
import collections
import math
from collections.abc import Mapping, Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.passes import induction_variables, ranges
from gpu_notebook.frontends.javascript.passes.ranges import ANY, Range, hull
from gpu_notebook.frontends.javascript.passes.type_inference import TypeInference
from gpu_notebook.frontends.javascript.untyped import BITWISE, PREDICATES

State = dict[int, Range]  # Of the variables, at one point.

_LIMITS = [*ranges.ARGUMENT_LIMITS, math.inf]
# The ends of the arguments' classes and of 32 bits, and small ones for flags and short loops.
_THRESHOLDS = sorted([0, 1, 256, ranges.INT32_MIN, 2.0**32, *_LIMITS, *(-x for x in _LIMITS)])
# These trade time to compile for tighter ranges. After so many runs, a range that grows is ANY.
_MAX_WIDENINGS = 24
_MAX_NESTED_SUMS = 3


class RangeAnalysis:
    """`elements` has the range of each buffer of integers. A read outside one gives NaN, so what is
    in `from_elements` may be NaN too."""

    def __init__(
        self, types: TypeInference, given: Mapping[int, Range], elements: Mapping[int, Range]
    ) -> None:
        self.types, self._flow, self._elements = types, types.flow, elements
        self.from_elements = self._find_from_elements()
        self._exits: dict[int, State | None] = {}  # By label, joined over the jumps to it.
        # Each variable's copies that still equal it.
        self._copies = collections.defaultdict[int, set[int]](set)
        self._growth: dict[int, dict[int, Range]] = {}  # By the id of a loop.
        self._solve(given)
        # What is known by now bounds the trip counts of loops, and with them the sums of elements.
        loops = [x for x in self._flow.instructions if isinstance(x, ir.Repeat)]
        for _ in range(_MAX_NESTED_SUMS if elements else 0):
            found = {
                id(x): induction_variables.growth(x, types, self.of, self._bounds) for x in loops
            }
            if found == self._growth:
                break
            self._growth = found
            self._solve(given)

    def of(self, x: ir.Operand) -> Range:
        return ANY if x in self.from_elements else self._bounds(x)

    def size(self, *operands: ir.Operand) -> float:
        """How far from zero they can be, if they are not NaN."""
        return max(abs(end) for x in operands for end in self._bounds(x))

    def describe(self, name: int) -> str:
        low, high = self._bounds(name)
        if (low, high) == ANY:
            return ""
        return f"{low:.16g} to {high:.16g}{', or NaN' if name in self.from_elements else ''}"

    def _bounds(self, x: ir.Operand) -> Range:
        """Like `of`, but leaving aside the NaN of a missing element."""
        return self._found.get(x, ANY) if isinstance(x, int) else hull(float(x.text))

    def _find_from_elements(self) -> set[int]:
        """A read, a predicate and a bit operator do not pass on the NaN of an operand."""
        reads, edges = [], dict[int | None, list[ir.Operand]]()
        for name, setter in self._flow.setters:
            if isinstance(setter, ir.Read):
                if setter.buffer in self._elements:
                    reads.append(name)
            elif not (isinstance(setter, ir.Compute) and setter.op in (*PREDICATES, *BITWISE)):
                for x in ir.operands(setter):
                    if isinstance(x, int):
                        edges.setdefault(x, []).append(name)
        return ir.reached(reads, edges)

    def _solve(self, given: Mapping[int, Range]) -> None:
        """Run the kernel until it reaches a fixed point."""
        self._found = dict(given)  # For a variable, of all that is read from it.
        self._heads: dict[int, State] = {}  # By the id of a loop.
        self._runs, self._has_grown = 0, True
        while self._has_grown:
            self._has_grown = False
            self._run(self._flow.body, {})
            self._runs += 1

    def _include(self, name: int, found: Range) -> None:
        self._found[name] = hull(*found, *self._found.get(name, ()))

    def _run(self, body: Sequence[ir.Instruction], state: State | None) -> State | None:
        """It may change `state`. None is the state of code that is never reached."""
        for instruction in body:
            if state is None:
                break
            match instruction:
                case ir.Compute(name, _, "copy", (int(variable),)):
                    self._copies[variable].add(name)
                    for each in name, variable:
                        self._include(each, state.get(variable, ANY))
                case ir.Compute(name):
                    self._include(name, self._result(instruction))
                case ir.Read(name, _, buffer):
                    self._include(name, self._elements.get(buffer, ANY))
                case ir.Assign(variable, value) if not self.types.is_real(variable):
                    state[variable] = self._bounds(value)
                    self._copies[variable].clear()
                case ir.If(condition, then, otherwise):
                    if_true = self._assuming(condition, True, dict(state))
                    if_false = self._assuming(condition, False, dict(state))
                    state = _join(self._run(then, if_true), self._run(otherwise, if_false))
                case ir.Leave(label):
                    self._exits[label], state = _join(self._exits.get(label), state), None
                case ir.Block(label, inner):
                    state = _join(self._run(inner, state), self._exits.pop(label, None))
                case ir.Repeat():
                    self._run_loop(instruction, state)
                    state = None  # Only a jump leaves it.
        return state

    def _run_loop(self, loop: ir.Repeat, entry: State) -> None:
        """Run its body once, and widen the state at its head to hold the state at its end."""
        self._copies.clear()
        head = self._heads[id(loop)] = _join(self._heads.get(id(loop)), entry) or {}
        if self._runs == 2 * _MAX_WIDENINGS:  # A chain of variables takes a run for each.
            head.update(dict.fromkeys(head, ANY))
        sums = {
            name: hull(entry[name][0] + low, entry[name][1] + high)
            for name, (low, high) in self._growth.get(id(loop), {}).items()
            if name in entry and name in self.from_elements
        }
        for name, found in (self._run(loop.body, head | sums) or {}).items():
            if name in head and name not in sums and not ranges.within(found, head[name]):
                head[name] = _widen(head[name], found) if self._runs < _MAX_WIDENINGS else ANY
                self._has_grown = True

    def _assuming(self, condition: ir.Operand, holds: bool, state: State) -> State:
        """The state, narrowed by what a comparison shows."""
        test = self._flow.definitions.get(condition)
        if test and test.op in ("not", "truth"):
            return self._assuming(test.operands[0], not holds if test.op == "not" else holds, state)
        of = self._bounds if holds else self.of  # With NaN it never holds.
        if test and test.op in ("less", "less_equal") and ANY not in map(of, test.operands):
            small, large = test.operands if holds else reversed(test.operands)
            is_strict = test.op == ("less" if holds else "less_equal")
            gap = 1 if is_strict and not self.types.is_real(small, large) else 0
            self._narrow(small, -math.inf, math.ceil(of(large)[1]) - gap, state)
            self._narrow(large, math.floor(of(small)[0]) + gap, math.inf, state)
        return state

    def _narrow(self, x: ir.Operand, low: float, high: float, state: State) -> None:
        variable = self._flow.copy_of.get(x)
        if variable in state and x in self._copies[variable]:
            low, high = max(low, state[variable][0]), min(high, state[variable][1])
            if low <= high:
                state[variable] = hull(low, high)

    def _result(self, compute: ir.Compute) -> Range:
        op, operands, types = compute.op, compute.operands, self.types
        if op in PREDICATES:
            return 0, 1
        if op in BITWISE:
            return ranges.of_bitwise(op, [self._with_nan_as_zero(x) for x in operands])
        given = [self._bounds(x) for x in operands]
        if ANY in given or (types.is_real(compute.name) and not types.is_ratio(compute.name)):
            return ANY
        return ranges.of_arithmetic(op, given)

    def _with_nan_as_zero(self, x: ir.Operand) -> Range:
        return hull(*self._bounds(x), 0) if x in self.from_elements else self._bounds(x)


def _join(one: State | None, other: State | None) -> State | None:
    if one is None or other is None:
        return other if one is None else one
    differing = (name for name, known in other.items() if one.get(name, known) != known)
    return other | one | {name: hull(*one[name], *other[name]) for name in differing}


def _widen(old: Range, new: Range) -> Range:
    """Each end that has moved outward goes on to the next threshold."""
    low, high = old
    if new[0] < low:
        low = _THRESHOLDS[bisect.bisect_right(_THRESHOLDS, new[0]) - 1]
    if new[1] > high:
        high = _THRESHOLDS[bisect.bisect_left(_THRESHOLDS, new[1])]
    return hull(low, high)
