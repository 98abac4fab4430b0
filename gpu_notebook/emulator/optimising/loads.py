"""Loads whose result a thread has already."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from gpu_notebook.emulator.analysis.loops import Loop, find_loops, invariant_steps, regularise
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction, Kernel, Phi, Space, Value
from gpu_notebook.emulator.optimising.folding import formula
from gpu_notebook.emulator.types import Scalar

_QUIET = (ops.Pure, ops.Libm, ops.Require, Phi, nodes.Jump, nodes.Branch)
_OVERLAPPING = {
    Space.BUFFER: Space.BUFFER,
    Space.VARIABLE: Space.BUFFER,
    Space.DYNAMIC_SHARED: Space.DYNAMIC_SHARED,
}
ANYWHERE = None
_Memory = nodes.Region | Space | None  # Two that differ have no byte in common, but for ANYWHERE.


class _Place(NamedTuple):
    address: Value  # The first of all that are computed alike.
    type: Scalar
    memory: _Memory


class _Content(NamedTuple):
    value: Value
    width: int  # That the address is known to be aligned to.
    block: Block


_State = dict[_Place, _Content]


def share_loads(kernel: Kernel) -> None:
    """A load goes if the thread has just read or written that address, on every way there.

    That access has had the same check. Between the two there is no store that may overlap, and
    nothing that could order another thread's. Arguments may overlap each other. A load in a loop's
    test moves before the loop, and an element that each round ends by writing is carried round.

    For `if (*a > 0) *x = *a;` in blocks of 64

        %4: i32 = load %0 [alignment=4]
        %5: float = sitofp %4

    becomes

        %4: float = sitofp %2
    """
    if not find_loops(kernel.entry).is_reducible:
        return
    regularise(kernel)
    _Sharing(kernel.entry).run()


class Writes:
    """What instructions may change, or let other threads change."""

    def __init__(self, function: Function) -> None:
        self._pointers = Pointers(function)

    def memory(self, access: ops.Access) -> _Memory:
        region = self._pointers.region(access)
        return region and _OVERLAPPING.get(region.space, region)

    def of(self, values: Iterable[Instruction]) -> set[_Memory]:
        return {
            self.memory(value) if isinstance(value, ops.Store) and is_plain(value) else ANYWHERE
            for value in values
            if not isinstance(value, _QUIET) and not (type(value) is ops.Load and is_plain(value))
        }

    def in_loop(self, loop: Loop) -> set[_Memory]:
        return self.of(value for block in loop.blocks for value in block.instructions())

    def last_stores(self, block: Block) -> list[ops.Store]:
        """Those whose values are still in memory at its end."""
        found: list[ops.Store] = []
        written: set[_Memory] = set()
        for value in reversed(block.instructions()):
            if isinstance(value, ops.Store) and is_plain(value):
                found += [] if may_change(self.memory(value), written) else [value]
            written |= self.of([value])
        return found


def is_plain(access: ops.Access) -> bool:
    return not access.is_volatile and not isinstance(access, ops.Atomic)


def may_change(memory: _Memory, written: set[_Memory]) -> bool:
    return bool(written) and (memory is ANYWHERE or memory in written or ANYWHERE in written)


class _Sharing:
    def __init__(self, function: Function) -> None:
        self._function, self._loops = function, find_loops(function)
        self._before = graph.predecessors(function.blocks)
        self._writes = Writes(function)
        self._alike: dict[Value, Value] = {}
        self._formulas: dict[Hashable, Value] = {}
        self._at_ends: dict[Block, _State] = {}
        self._shared: dict[Instruction, Value] = {}

    def run(self) -> None:
        for loop in self._loops.all:
            self._hoist_from_test(loop)
        for block in self._function.blocks:
            self._number(block)
        for block in self._function.blocks:
            state = self._at_start(block)
            for value in (*block.body, block.end):
                state = self._step(value, block, state)
            block.body = [value for value in block.body if value not in self._shared]
            self._at_ends[block] = state
        self._function.replace(self._shared)

    def _hoist_from_test(self, loop: Loop) -> None:
        """Every thread that comes to the loop makes these, and before anything else can fail."""
        header = loop.header
        (entry,) = (block for block in self._before[header] if block not in loop.blocks)
        inside = {*header.phis, *header.body}
        for value in [value for value in header.body if not isinstance(value, ops.Pure)]:
            if not (isinstance(value, ops.Load) and is_plain(value)):
                return
            steps = invariant_steps(value.operands[0], inside)
            if steps is None or may_change(self._writes.memory(value), self._writes.in_loop(loop)):
                return
            inside -= {*steps, value}
            entry.body += [each for each in header.body if each not in inside]
            header.body = [each for each in header.body if each in inside]

    def _number(self, block: Block) -> None:
        for value in block.body:
            if isinstance(value, ops.Pure) and not value.type.is_float:
                key = formula(value, [self._alike.get(x, x) for x in value.operands])
                self._alike[value] = self._formulas.setdefault(key, value)

    def _place(self, access: ops.Access) -> _Place:
        address = access.operands[0]
        return _Place(self._alike.get(address, address), access.type, self._writes.memory(access))

    def _at_start(self, block: Block) -> _State:
        sources = [source for source in self._before[block] if source in self._at_ends]
        first, *others = [self._leaving(source, block) for source in sources] or [{}]
        state = {k: v for k, v in first.items() if all(other.get(k) is v for other in others)}
        loop = self._loops.innermost.get(block)
        if not (state and loop and loop.header is block):
            return state
        written = self._writes.in_loop(loop)
        kept = {k: v for k, v in state.items() if not may_change(k.memory, written)}
        last, *more = self._before[loop.latches[0]]  # The latch itself is empty.
        for store in [] if more else self._writes.last_stores(last):
            if content := state.get(place := self._place(store)):
                values = [content.value, store.operands[1]]
                block.phis.append(Phi([*sources, *loop.latches], type=place.type, operands=values))
                kept[place] = _Content(block.phis[-1], content.width, block)
        return kept

    def _leaving(self, source: Block, target: Block) -> _State:
        """A value from inside a loop would have to be kept in each round, which costs more."""
        left = [loop for loop in self._loops.around(source) if target not in loop.blocks]
        state = self._at_ends[source]
        return {k: v for k, v in state.items() if v.block not in left[-1].blocks} if left else state

    def _step(self, value: Instruction, block: Block, state: _State) -> _State:
        if isinstance(value, ops.Pure):
            return state
        if written := self._writes.of([value]):
            state = {k: v for k, v in state.items() if not may_change(k.memory, written)}
        if isinstance(value, ops.Access) and is_plain(value) and not value.in_texture:
            place, width = self._place(value), value.width or value.type.size
            if isinstance(value, ops.Store):
                state[place] = _Content(value.operands[1], width, block)
            elif place in state and state[place].width >= width:
                self._shared[value] = state[place].value
            else:
                state[place] = _Content(value, width, block)
        return state
