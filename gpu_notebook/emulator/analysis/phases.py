"""The stretches of code between barriers, where all of a block's threads take the same barriers.

A **phase** is all that can run from one barrier, or from the start, up to the next. Each becomes a
loop over the gangs, and what is common to the block is then kept once, outside those loops.

A phase that begins with `if (t < half)`, and does nothing otherwise, has a **cutoff**. The loop
skips the gangs that would fail that test.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gpu_notebook.cpu_runtime.abi import Wait
from gpu_notebook.emulator.analysis.conditions import joined
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.pauses import states_at_pauses
from gpu_notebook.emulator.analysis.spread import Spread
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Instruction, Value

_MAX_GROWTH = 3  # Of the code, since a block that is in several phases is emitted for each.
_MAX_DEPTH = 12  # Of the arithmetic in a cutoff.
# For `left OP right`: which operand must be the larger for it to fail, and if a tie fails too.
_FAILS = {"lt": (0, True), "le": (0, False), "gt": (1, True), "ge": (1, False)}
_NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}


class Cutoff(NamedTuple):
    """A thread has nothing to do if, at the end of `block`, `number` is above `limit`.

    `number` changes by the same amount from each thread of a row to the next. Neither may be
    negative, so signs do not matter.
    """

    block: Block
    number: Value
    limit: Value
    includes_limit: bool


class Phase(NamedTuple):
    start: Block
    blocks: list[Block]
    live: list[Instruction]  # At its start.
    saved: dict[Block, list[Instruction]]  # At each pause that ends it: those that it makes.
    cutoff: Cutoff | None


class Phases:
    """`all` is empty if gangs may be at different barriers, or the code would be too long."""

    def __init__(self, facts: Divergence) -> None:
        self._facts, self._function = facts, facts.function
        spread = Spread(facts.function, facts.loops, differing=_contested_loads(facts))
        self.differing, self._schedule = spread.differing, spread.schedule
        self._states = states_at_pauses(facts.function)
        self._homes = facts.function.homes()
        self._before = graph.predecessors(facts.function.blocks)
        # Whether some threads may have returned when others come to a barrier.
        self.may_leave = not self._schedule.after_returns().isdisjoint(self._states)
        self.all: dict[Block | None, Phase] = {}  # By the pause before it.
        if all(map(self._is_reached_together, self._states)):
            phases = {pause: self._phase(pause) for pause in (None, *self._states)}
            size = sum(_size(phase.blocks) for phase in phases.values())
            self.all = phases if size <= _MAX_GROWTH * _size(facts.function.blocks) else {}

    def _is_reached_together(self, pause: Block) -> bool:
        is_barrier = isinstance(pause.end, nodes.Pause) and pause.end.wait is Wait.BLOCK
        return is_barrier and not self._schedule.parked[pause]

    def _phase(self, pause: Block | None) -> Phase:
        def onward(block: Block) -> list[Block]:
            return [*(() if block.pauses else block.successors), *parked[block]]

        parked = self._facts.schedule.parked
        start = pause.successors[0] if pause else self._function.blocks[0]
        inside = graph.reachable([start], onward)
        blocks = [block for block in self._function.blocks if block in inside]
        saved = {
            block: [value for value in self._states[block].live if self._homes[value] in inside]
            for block in blocks
            if block.pauses
        }
        live = self._states[pause].live if pause else []
        gang = self._facts.gang
        has_one_row = gang.in_rows and gang.down == 1 and gang.lanes > 1
        may_skip = pause and has_one_row and not (self.may_leave and saved)
        return Phase(start, blocks, live, saved, self._cutoff(start, saved) if may_skip else None)

    def _cutoff(self, start: Block, saved: dict[Block, list[Instruction]]) -> Cutoff | None:
        """Threads that it skips must do nothing, on any way that the block may take."""

        def sources(block: Block) -> set[Block]:
            return {source for source in self._before[block] if not source.pauses}

        def is_idle(blocks: set[Block]) -> bool:
            made = {value for block in blocks for value in (*block.phis, *block.body)}
            kept = {value for block in blocks for value in saved.get(block, ())}
            has_effect = any(not isinstance(x, ops.Pure | ops.Keep | nodes.Phi) for x in made)
            fails = any(isinstance(block.end, nodes.Fail) for block in blocks)
            return not (has_effect or fails or made & kept & self.differing)

        inside, divergent = _up_to_pauses(start), self._schedule.divergent
        for test in (b for b in self._function.blocks if b in inside and b in divergent):
            leading = graph.reachable([test], lambda b: sources(b) & inside)
            if len(leading.intersection(divergent)) > 1:
                continue
            ways = list(map(_up_to_pauses, test.successors))
            for side, after in enumerate(ways if test not in ways[0] | ways[1] else ()):
                found = self._test(test, test.end.operands[0], works_if=bool(side))
                if found and is_idle(leading | after):
                    return found
        return None

    def _test(self, block: Block, flag: Value, works_if: bool) -> Cutoff | None:
        joint, parts = joined(flag)
        if joint == ("and" if works_if else "or"):
            found = (self._test(block, part, works_if) for part in parts)
            return next(filter(None, found), None)
        if not isinstance(flag, ops.Compare) or self._homes[flag] is not block:
            return None
        relation = flag.predicate[-2:]
        if flag.operands[0].type.name != "i32":
            return None
        relation = relation if works_if else _NEGATED[relation]
        ways = [(0, False), (1, False)] if relation == "eq" else [_FAILS.get(relation)]
        for larger, includes_limit in filter(None, ways):
            index, limit = flag.operands[larger], flag.operands[1 - larger]
            if limit not in self.differing and self._steps_evenly(index, _MAX_DEPTH):
                return Cutoff(block, index, limit, includes_limit)
        return None

    def _steps_evenly(self, value: Value, depth: int) -> bool:
        if value not in self.differing or isinstance(value, ops.Special):
            return not (isinstance(value, ops.Special) and value.register == "laneid")
        if not (depth and isinstance(value, ops.Arithmetic)):
            return False
        is_common = [operand not in self.differing for operand in value.operands]
        scales = any(is_common) if value.opcode == "mul" else value.opcode == "shl" and is_common[1]
        is_linear = scales or value.opcode in ("add", "sub")
        return is_linear and all(self._steps_evenly(x, depth - 1) for x in value.operands)


def _up_to_pauses(start: Block) -> set[Block]:
    return graph.reachable([start], lambda block: () if block.pauses else block.successors)


def _contested_loads(facts: Divergence) -> set[Instruction]:
    """Each gang reads for itself, and an array may be written meanwhile: `if (*found) return;`.

    Shared memory can change only by the code between the same barriers.
    """
    blocks, region = facts.function.blocks, facts.pointers.region

    def among(stretch: Iterable[Block], is_shared: bool) -> Iterator[Instruction]:
        accesses = [x for block in stretch for x in block.body if isinstance(x, ops.Access)]
        written = {region(x) for x in accesses if not isinstance(x, ops.Load)}
        for load in (x for x in accesses if isinstance(x, ops.Load)):
            array = region(load)
            if array in written and is_shared == bool(array and array.space in nodes.SHARED_SPACES):
                yield load

    starts = [blocks[0], *(block.successors[0] for block in blocks if block.pauses)]
    shared = (load for start in starts for load in among(_up_to_pauses(start), is_shared=True))
    return {*shared, *among(blocks, is_shared=False)}


def _size(blocks: list[Block]) -> int:
    return sum(len(block.body) + 1 for block in blocks)
