"""How often a loop can go round, and what its counters can be meanwhile.

A counter that steps evenly towards a bound gives that by a formula. Any other, such as one that is
halved, is followed round by round.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gpu_notebook.emulator.analysis import intervals
from gpu_notebook.emulator.analysis.conditions import joined
from gpu_notebook.emulator.analysis.intervals import Interval
from gpu_notebook.emulator.analysis.loops import Loop
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Block, Branch, Constant, Instruction, Phi, Value
from gpu_notebook.support.integers import ceil_divide

_MAX_FOLLOWED = 66  # Rounds. A 64-bit counter is halved to nothing in fewer.
_MAX_STEPS = 12  # Instructions between a counter and its next value, or its test.
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_State = dict[Value, Interval]


class Rounds(NamedTuple):
    limit: int  # No thread goes back to the header more often.
    test: Block  # Where it then leaves: the header, or the only latch.
    in_header: _State  # The counters' values.
    in_body: _State


def count_rounds(loop: Loop, known: Callable[[Value], Interval]) -> Rounds | None:
    """`known` has the intervals of the values from before the loop."""
    counters = _Counters(loop, known)
    for test in dict.fromkeys([loop.header, *loop.latches[: len(loop.latches) == 1]]):
        leaves = isinstance(test.end, Branch) and not loop.blocks.issuperset(test.successors)
        if leaves and (rounds := counters.by_formula(test) or counters.by_following(test)):
            return rounds
    return None


class _Counters:
    def __init__(self, loop: Loop, known: Callable[[Value], Interval]) -> None:
        self._loop, self._known = loop, known
        self._inside = {value for block in loop.blocks for value in (*block.phis, *block.body)}
        self._starts: dict[Instruction, list[Value]] = {}
        self._first: _State = {}
        self._next: dict[Value, Value] = {}
        for phi in loop.header.phis:
            later = {phi.incoming(latch) for latch in loop.latches}
            if len(later) == 1 and not phi.type.is_float:
                entries = (source for source in phi.sources if source not in loop.blocks)
                self._starts[phi] = [phi.incoming(source) for source in entries]
                self._first[phi] = intervals.hull(map(known, self._starts[phi]), phi.type.bits)
                self._next[phi] = later.pop()

    def by_formula(self, test: Block) -> Rounds | None:
        if test is not self._loop.header or test.successors[0] not in self._loop.blocks:
            return None
        counts = [n for flag in _conjuncts(test.end.operands[0]) for n in self._counts(flag)]
        if not counts:
            return None
        count = min(counts)
        return Rounds(count, test, self._within(count), self._within(max(count - 1, 0)))

    def _counts(self, flag: Value) -> Iterator[int]:
        if not isinstance(flag, ops.Compare) or flag.predicate[1:] not in _MIRRORED:
            return
        relation, (left, right) = flag.predicate[1:], flag.operands
        for counter, bound, order in (left, right, relation), (right, left, _MIRRORED[relation]):
            if not isinstance(counter, Phi) or not (step := self._step(counter)):
                continue
            start, end = self._first[counter], self._anywhere(bound)
            if (step > 0) != (order[0] == "l") or start.region or end.region:
                continue
            distance = end.high - start.low if step > 0 else start.high - end.low
            if (gap := self._gap(self._starts[counter], bound)) is not None:
                distance = gap if step > 0 else -gap
            count = max(ceil_divide(distance + (order[1] == "e"), abs(step)), 0)
            reach = self._within(count).get(counter)
            if reach and (flag.predicate[0] == "s" or min(reach.low, end.low) >= 0):
                yield count

    def _gap(self, starts: list[Value], bound: Value) -> int | None:
        """For a counter that runs from `x - 1` to `x + 1`, say."""
        return intervals.gap(starts[0], bound, self._anywhere) if len(starts) == 1 else None

    def _anywhere(self, value: Value) -> Interval:
        return self._value(value, {})

    def _step(self, counter: Value) -> int:
        match self._next.get(counter):
            case ops.Arithmetic("add") | ops.Offset() as later if later.operands[0] is counter:
                amount = later.operands[1]
                return amount.signed if isinstance(amount, Constant) else 0
        return 0

    def _within(self, count: int) -> _State:
        """The even counters that do not overflow in so many steps."""
        found = {}
        for counter, (low, high, region) in self._first.items():
            step, whole = self._step(counter), intervals.anything(counter.type.bits)
            low, high = low + min(step * count, 0), high + max(step * count, 0)
            if step and whole.low <= low and high <= whole.high:
                found[counter] = Interval(low, high, region)
        return found

    def by_following(self, test: Block) -> Rounds | None:
        leaving = intervals.FALSE if test.successors[0] in self._loop.blocks else intervals.TRUE
        states = [self._first]
        while self._value(test.end.operands[0], states[-1]) != leaving:
            state = {
                counter: self._value(self._next[counter], states[-1]) for counter in states[-1]
            }
            state = {k: v for k, v in state.items() if v != intervals.anything(k.type.bits)}
            if state == states[-1] or len(states) > _MAX_FOLLOWED:
                return None
            states.append(state)
        in_body = states[:-1] if test is self._loop.header and len(states) > 1 else states
        return Rounds(len(states) - 1, test, _hull(states), _hull(in_body))

    def _value(self, value: Value, state: _State) -> Interval:
        def given(part: Value) -> Interval | None:
            return state.get(part) if part in self._inside else self._known(part)

        return intervals.of_expression(value, given, _MAX_STEPS)


def _conjuncts(flag: Value) -> Iterator[Value]:
    pending = [flag]
    while pending:
        way, parts = joined(each := pending.pop())
        if way == "and":
            pending += parts
        else:
            yield each


def _hull(states: list[_State]) -> _State:
    """A counter that is missing from the last may be anything."""
    return {k: intervals.hull((state[k] for state in states), k.type.bits) for k in states[-1]}
