"""The least and the most that each whole number can be, which shows the integer type it fits."""

from __future__ import annotations

import bisect
import collections
import itertools
import math
from collections.abc import Callable, Mapping, Sequence

from gpu_notebook.codegen import control, ir
from gpu_notebook.frontends.javascript.passes.induction_variables import growth
from gpu_notebook.frontends.javascript.passes.type_inference import TESTS, Kinds
from gpu_notebook.frontends.javascript.translation.library import BITS, ROUNDINGS

Range = tuple[float, float]
State = dict[int, Range]  # Of the variables, at one point.

ANY: Range = (-math.inf, math.inf)  # NaN too.
INT32: Range = (-(2.0**31), 2.0**31 - 1)
# In JavaScript, as in these floats, adding one gets no further than the last.
LIMITS = (*(2.0**bits for bits in (12, 15, 20, 24)), INT32[1], 2.0**53)

_STEPS = sorted({0, 1, 256, INT32[0], *LIMITS, *(-limit for limit in LIMITS), 2.0**32, *ANY})
_ELEMENT_LIMITS = [2**bits - 1 for bits in (1, 4, 6, 8, 12, 16, 20, 24)]
_PATIENT_PASSES, _NESTED_SUMS = 24, 3
_CORNERS: dict[str, Callable[[float, float], float]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "minimum": min,
    "maximum": max,
}


def within(inner: Range, outer: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def around(number: int) -> Range:
    """One of a few ranges, so that a kernel is compiled again only for a very different size."""
    limit = next(limit for limit in LIMITS if abs(number) <= limit)
    return (1, limit) if number > 0 else (-limit, 0)


def of_elements(low: int, high: int) -> Range:
    """Like `around`, for an array with these as its least and its most."""
    limit = next((limit for limit in _ELEMENT_LIMITS if max(-low, high) <= limit), None)
    return ANY if limit is None else (-limit if low < 0 else 0, limit)


def _hull(*numbers: float) -> Range:
    is_exact = all(abs(number) <= LIMITS[-1] for number in numbers)
    return (min(numbers), max(numbers)) if is_exact else ANY


def _joined(one: State | None, other: State | None) -> State | None:
    if one is None or other is None:
        return other if one is None else one
    differing = (name for name, known in other.items() if one.get(name, known) != known)
    return other | one | {name: _hull(*one[name], *other[name]) for name in differing}


class Ranges:
    """Runs the kernel on ranges until those at the start of each loop stop growing.

    `elements` has the range of each buffer of integers. A read outside one gives NaN, so what is
    in `from_elements` may be NaN too.
    """

    def __init__(
        self,
        body: Sequence[control.Statement],
        kinds: Kinds,
        given: Mapping[int, Range],
        elements: Mapping[int, Range],
    ) -> None:
        self._kinds, self._elements = kinds, elements
        self.from_elements = _from_elements(body, elements)
        self._found = dict(given)  # For a variable, of all that is read from it.
        self._heads: dict[int, State | None] = {}
        self._exits: dict[int, State | None] = {}
        self._copies: dict[int, set[int]] = collections.defaultdict(set)  # Still current ones.
        self._growth: dict[int, dict[int, Range]] = {}  # By loop.
        self._settle(body)
        # What is now known bounds the turns of loops, and with them the sums of elements.
        for _ in range(_NESTED_SUMS if elements else 0):
            loops = (s for s in control.walk(body) if isinstance(s, control.Repeat))
            found = {id(loop): growth(loop, kinds, self.of, self._bounds) for loop in loops}
            if found == self._growth:
                break
            self._growth, self._found, self._heads = found, dict(given), {}
            self._settle(body)

    def _settle(self, body: Sequence[control.Statement]) -> None:
        for self._passes in itertools.count():
            self._has_grown = False
            self._run(body, {})
            if not self._has_grown:
                break

    def of(self, operand: ir.Operand) -> Range:
        return ANY if operand in self.from_elements else self._bounds(operand)

    def size(self, *operands: ir.Operand) -> float:
        """How far from zero they can be, if they are not NaN."""
        return max(abs(end) for operand in operands for end in self._bounds(operand))

    def _bounds(self, operand: ir.Operand) -> Range:
        if isinstance(operand, int):
            return self._found.get(operand, ANY)
        return _hull(float(operand.text))

    def _note(self, name: int, found: Range) -> None:
        self._found[name] = _hull(*found, *self._found.get(name, ()))

    def _run(self, body: Sequence[control.Statement], state: State | None) -> State | None:
        """It may change `state`. None is the state of code that is never reached."""
        for statement in body:
            if state is None:
                break
            match statement:
                case ir.Compute(name, _, "copy", (int(variable),)):
                    self._copies[variable].add(name)
                    for each in name, variable:
                        self._note(each, state.get(variable, ANY))
                case ir.Compute():
                    self._note(statement.name, self._result(statement))
                case control.Read(name, _, buffer):
                    self._note(name, self._elements.get(buffer, ANY))
                case control.Assign(variable, value) if not self._kinds.is_real(variable):
                    state[variable] = self._bounds(value)
                    self._copies[variable].clear()
                case control.If(condition, then, otherwise):
                    yes, no = (
                        self._given(condition, holds, dict(state)) for holds in (True, False)
                    )
                    state = _joined(self._run(then, yes), self._run(otherwise, no))
                case control.Leave(label):
                    self._exits[label], state = _joined(self._exits.get(label), state), None
                case control.Block(label, inner):
                    state = _joined(self._run(inner, state), self._exits.pop(label, None))
                case control.Repeat():
                    state = self._repeat(statement, state)
        return state

    def _repeat(self, loop: control.Repeat, state: State) -> State | None:
        self._copies.clear()
        head = self._heads[id(loop)] = _joined(self._heads.get(id(loop)), state) or {}
        if self._passes == 2 * _PATIENT_PASSES:  # A chain of variables takes a pass for each.
            head.update(dict.fromkeys(head, ANY))
        sums = {
            name: _hull(state[name][0] + least, state[name][1] + most)
            for name, (least, most) in self._growth.get(id(loop), {}).items()
            if name in state and name in self.from_elements
        }
        for variable, (low, high) in (self._run(loop.body, head | sums) or {}).items():
            if variable in sums:
                continue
            if variable in head and not within((low, high), old := head[variable]):
                low = _STEPS[bisect.bisect_right(_STEPS, low) - 1] if low < old[0] else old[0]
                high = _STEPS[bisect.bisect_left(_STEPS, high)] if high > old[1] else old[1]
                head[variable] = _hull(low, high) if self._passes < _PATIENT_PASSES else ANY
                self._has_grown = True
        return None

    def _given(self, condition: ir.Operand, holds: bool, state: State) -> State:
        """The state, narrowed by what a comparison shows."""
        made = self._kinds.made.get(condition) if isinstance(condition, int) else None
        if made and made.op in ("not", "truth"):
            return self._given(made.operands[0], holds != (made.op == "not"), state)
        of = self._bounds if holds else self.of  # With NaN it never holds.
        if made and made.op in ("less", "less_equal") and ANY not in map(of, made.operands):
            small, large = made.operands if holds else reversed(made.operands)
            gap = (made.op == "less") == holds and not self._kinds.is_real(small, large)
            self._narrow(small, -math.inf, math.ceil(of(large)[1]) - gap, state)
            self._narrow(large, math.floor(of(small)[0]) + gap, math.inf, state)
        return state

    def _narrow(self, operand: ir.Operand, low: float, high: float, state: State) -> None:
        variable = self._kinds.source(operand) if isinstance(operand, int) else -1
        if variable in state and operand in self._copies[variable]:
            low, high = max(low, state[variable][0]), min(high, state[variable][1])
            if low <= high:
                state[variable] = _hull(low, high)

    def _with_zero(self, operand: ir.Operand) -> Range:
        """To a bit operator, NaN is zero."""
        return _hull(*self._bounds(operand), *[0] * (operand in self.from_elements))

    def _result(self, made: ir.Compute) -> Range:
        op = made.op
        ranges = [*map(self._with_zero if op in BITS else self._bounds, made.operands)]
        if op in TESTS or op in BITS:
            return (0, 1) if op in TESTS else _of_bits(op, *ranges)
        if op == "index" and (ranges[0] == ANY or self._kinds.is_real(*made.operands)):
            return ANY if ranges[0] == ANY else (math.floor(ranges[0][0]), math.ceil(ranges[0][1]))
        if ANY in ranges or (
            self._kinds.is_real(made.name) and not self._kinds.is_ratio(made.name)
        ):
            return ANY
        return _of_arithmetic(op, ranges)


def _from_elements(body: Sequence[control.Statement], elements: Mapping[int, Range]) -> set[int]:
    reads, users = [], collections.defaultdict[int | None, list[ir.Operand]](list)
    for statement in control.walk(body):
        if isinstance(statement, control.Read):
            reads += [statement.name] * (statement.buffer in elements)
        elif isinstance(statement, ir.Compute) and statement.op in (*TESTS, *BITS):
            continue
        elif (name := control.target(statement)) is not None:
            for operand in control.operands(statement):
                if isinstance(operand, int):
                    users[operand].append(name)
    return control.reached(reads, users)


def _of_arithmetic(op: str, ranges: Sequence[Range]) -> Range:
    low, high = ranges[0]
    if op in _CORNERS and not (op == "divide" and within((0, 0), ranges[1])):
        return _hull(*(_CORNERS[op](float(a), float(b)) for a, b in itertools.product(*ranges)))
    if op in (*ROUNDINGS, "number", "index"):
        return math.floor(low), math.ceil(high)
    if op == "remainder" and ranges[1][0] >= 1:
        most = ranges[1][1] - 1
        return min(0, max(low, -most)), max(0, min(high, most))
    if op == "where":
        return _hull(*ranges[1], *ranges[2])
    if op == "sqrt" and low >= 0:
        return math.floor(math.sqrt(low)), math.ceil(math.sqrt(high))
    simple = {"negative": (-high, -low), "abs": (max(low, -high, 0), max(-low, high))}
    return {**simple, "sign": (-1, 1)}.get(op, ANY)


def _of_bits(op: str, *ranges: Range) -> Range:
    tops = [math.ceil(high) for low, high in ranges if within((low, high), (0, INT32[1]))]
    if op == "clz32":
        return 0, 32
    if op == "and" and tops:
        return 0, min(tops)
    if op in ("or", "xor") and len(tops) == 2:
        return 0, 2 ** max(tops).bit_length() - 1
    if op in ("shift_right", "shift_unsigned") and within(ranges[0], (0, INT32[1])):
        return 0, tops[0]
    if op == "shift_left" and len(tops) == 2 and tops[1] < 31 and tops[0] << tops[1] <= INT32[1]:
        return 0, tops[0] << tops[1]
    if op == "shift_unsigned":
        return 0, INT32[1] if within(ranges[1], (1, 31)) else 2.0**32 - 1
    return INT32
