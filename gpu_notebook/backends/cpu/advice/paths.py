"""The ways from one access to another with no barrier on them, and where one would close them."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from gpu_notebook.backends.cpu.advice.statements import Statements
from gpu_notebook.backends.cpu.advice.words import Cure
from gpu_notebook.emulator.analysis.loops import Loop
from gpu_notebook.emulator.checker.flow import Flow
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.lines import InlinedLine
from gpu_notebook.emulator.ir.nodes import Block, Instruction, Space

_Edge = tuple[Instruction, Instruction]
# What a thread does in the source's order. Arithmetic may have left its condition.
_STEPS = (ops.Access, ops.Offer, ops.Fence, nodes.Terminator)
_MAX_PLACES = 64  # Each costs a walk over the kernel.


class Place(NamedTuple):
    """For a new barrier."""

    cure: Cure
    line: int | None
    edges: frozenset[_Edge]  # Those that it would close.
    conditions: list[Block]  # Those that may keep some threads from it, outermost first.
    depth: int  # In loops and calls.


class Paths:
    def __init__(
        self,
        flow: Flow,
        statements: Statements,
        varying: Collection[str],
        barriers: Iterable[Instruction],
    ) -> None:
        """`varying` are the indices that differ within a block, and `barriers` end a way."""
        self.flow, self.statements = flow, statements
        self._varying, self.barriers = varying, set(barriers)
        self._parts: dict[Block, bool] = {}
        steps = {
            b: [v for v in b.instructions() if isinstance(v, _STEPS)] for b in flow.function.blocks
        }
        self._first = {block: own[0] for block, own in steps.items()}
        self._next: dict[Instruction, list[Instruction]] = {}
        for block, own in steps.items():
            self._next.update((step, [after]) for step, after in itertools.pairwise(own))
            self._next[block.end] = [self._first[after] for after in block.successors]
        self._order = {step: number for number, step in enumerate(self._next)}

    def parting(self, value: Instruction) -> list[Block]:
        """Those of its conditions on which the threads of a block may differ."""
        conditions = self.flow.conditions(value)
        for block in conditions:
            if block not in self._parts:
                self._parts[block] = not self.flow.indices(block.end).isdisjoint(self._varying)
        return [block for block in conditions if self._parts[block]]

    def after(
        self,
        start: Instruction,
        closed: Collection[_Edge] = (),
        barriers: Collection[Instruction] | None = None,
    ) -> set[Instruction]:
        """All that a thread may come to from there, up to and with the next barriers."""
        ends = self.barriers if barriers is None else barriers

        def onward(step: Instruction) -> list[Instruction]:
            return [after for after in self._next[step] if (step, after) not in closed]

        return graph.reachable(onward(start), lambda step: () if step in ends else onward(step))

    def goes_round(self, first: Instruction, second: Instruction) -> bool:
        """Whether each way between them leads into another round of a loop."""
        back = {edge for loop in self.flow.loops.all for edge in self._back_edges(loop)}
        return second not in self.after(first, back)

    def place(self, first: ops.Access, second: ops.Access, beside: Place | None) -> Place | None:
        """The best for a barrier on all ways between them, perhaps `beside` another new one."""
        reached = self.after(first)
        near = [
            place
            for place in self._places
            if any(a is first or a in reached for a, _ in place.edges)
        ]
        near.sort(key=lambda place: self._distance(place, second))
        fitting = [
            place for place in near[:_MAX_PLACES] if second not in self.after(first, place.edges)
        ]
        # A read must be parted from all writes. Of two writes, the one in a loop meets more.
        focus = max(first, second, key=lambda v: (not isinstance(v, ops.Store), self._depth(v)))

        def rank(place: Place) -> tuple[int, ...]:
            closed = place.edges | beside.edges if beside else place.edges
            is_at_end = place.cure is Cure.BARRIER_IN_LOOP
            return (
                len(place.conditions),
                *self._open_pairs(closed, focus),
                place.depth,
                not is_at_end,
            )

        return min(fitting, key=rank, default=None)

    def has_room(self, first: ops.Access, second: ops.Access) -> bool:
        """Whether all threads pass some point between them, though no line may start there."""
        steps = sorted(self.after(first), key=lambda step: step is not second)[:_MAX_PLACES]
        steps = [step for step in steps if not self.parting(step)]
        return any(second not in self.after(first, self._edges_to(step)) for step in steps)

    def _distance(self, place: Place, second: Instruction) -> int:
        target = next(iter(place.edges))[1]
        return (self._order[second] - self._order[target]) % len(self._order)

    def _depth(self, step: Instruction) -> int:
        return len(self.flow.loops.around(self.flow.homes[step]))

    def _open_pairs(self, closed: Collection[_Edge], focus: ops.Access) -> tuple[int, int, int]:
        """How many pairs that may race would have no barrier between them.

        The likeliest to race come first: those with the `focus`, those in one loop, and then all.
        """
        bits, rivals = self._rivals
        earlier = dict.fromkeys(self._next, 0)
        changed = True
        while changed:
            changed = False
            for step, onward in self._next.items():
                known = 0 if step in self.barriers else earlier[step] | bits.get(step, 0)
                for after in onward:
                    if known & ~earlier[after] and (step, after) not in closed:
                        earlier[after] |= known
                        changed = True
        own = in_loops = in_all = 0
        for access, others in rivals.items():
            found = earlier[access] & others
            loop = self.flow.loops.innermost.get(self.flow.homes[access])
            own += (found if access is focus else found & bits.get(focus, 0)).bit_count()
            in_loops += (found & self._in_loop[loop]).bit_count()
            in_all += found.bit_count()
        return own, in_loops, in_all

    @cached_property
    def _in_loop(self) -> dict[Loop | None, int]:
        """The bits of the accesses in each."""
        found: dict[Loop | None, int] = {None: 0}
        for access, bit in self._rivals[0].items():
            for loop in self.flow.loops.around(self.flow.homes[access]):
                found[loop] = found.get(loop, 0) | bit
        return found

    @cached_property
    def _rivals(self) -> tuple[dict[Instruction, int], dict[Instruction, int]]:
        """A bit for each access, and for each the bits of those that it may race with."""
        flow = self.flow
        accesses = [v for v in flow.accesses if flow.space(v) is not Space.LOCAL]
        bits: dict[Instruction, int] = {v: 1 << number for number, v in enumerate(accesses)}
        groups: dict[object, int] = {}
        for v in accesses:
            for key in flow.region(v), type(v), ("address", flow.formula(v.operands[0])):
                groups[key] = groups.get(key, 0) | bits[v]
        rivals: dict[Instruction, int] = {}
        for v in accesses:
            harmless = groups["address", flow.formula(v.operands[0])]
            harmless |= 0 if isinstance(v, ops.Store) else groups[type(v)]
            rivals[v] = groups[flow.region(v)] & ~harmless
        return bits, rivals

    @cached_property
    def _places(self) -> list[Place]:
        """A barrier in a function is in each copy that inlining has made."""
        copies: dict[tuple[int, str], list[Instruction]] = {}
        depths: dict[int, int] = {}
        for step in self._next:
            lines = [] if isinstance(step, (nodes.Jump, nodes.Return)) else _calls(step.line)
            for depth, line in enumerate(reversed(lines)):
                start = self.statements.start(line)
                copies.setdefault((start, getattr(line, "call", "")), []).append(step)
                depths[start] = depth
        merged: dict[tuple[Cure, int], Place] = {}
        for (start, _), steps in copies.items():
            for place in self._places_at(start, steps, depths[start]):
                if old := merged.get((place.cure, start)):
                    conditions = old.conditions + place.conditions
                    place = old._replace(edges=old.edges | place.edges, conditions=conditions)
                merged[place.cure, start] = place
        return [place for place in merged.values() if place.edges]

    def _places_at(self, start: int, steps: list[Instruction], depth: int) -> Iterator[Place]:
        """For one copy of a statement."""
        if not self.statements.has_room_before(start):
            return
        flow, first = self.flow, steps[0]
        edges, conditions = self._edges_to(first), self.parting(first)
        depth += self._depth(first)
        tests = (flow.homes[step] for step in steps if isinstance(step, nodes.Branch))
        loops = [flow.loops.innermost[test] for test in tests if flow.ends_loop(test)]
        if self.statements.is_loop(start) and loops and flow.homes[first] in loops[0].blocks:
            loop, depth = loops[0], depth - 1
            back = self._back_edges(loop)
            if not self.statements.has_continue:
                yield Place(Cure.BARRIER_IN_LOOP, start, back, conditions, depth + 1)
            edges = self._edges_to(self._first[loop.header]) - back
            conditions = [block for block in conditions if block not in loop.blocks]
        yield Place(Cure.BARRIER, start, edges, conditions, depth)

    def _back_edges(self, loop: Loop) -> frozenset[_Edge]:
        return frozenset((latch.end, self._first[loop.header]) for latch in loop.latches)

    def _edges_to(self, step: Instruction) -> frozenset[_Edge]:
        return frozenset((before, step) for before in self._before[step])

    @cached_property
    def _before(self) -> dict[Instruction, list[Instruction]]:
        found: dict[Instruction, list[Instruction]] = {step: [] for step in self._next}
        for step, onward in self._next.items():
            for after in onward:
                found[after].append(step)
        return found


def _calls(line: int | None) -> list[int]:
    """A line, and those of the calls that lead to it."""
    lines = [line] if line else []
    while lines and isinstance(lines[-1], InlinedLine):
        lines.append(lines[-1].caller)
    return lines
