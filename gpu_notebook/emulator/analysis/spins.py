"""Loops that may go round until another thread writes something.

`while (*(volatile int*)a == 0) {}` is one, and only waits. `for (int i = 0; i < n && !*(volatile
int*)a; i++)` is one too, but may end on its own. `while (atomicAdd(a, 1) < n) {}` is none.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TypeGuard

from gpu_notebook.cpu_runtime.abi import Atomic, Wait
from gpu_notebook.emulator.analysis.loops import Loop, Loops
from gpu_notebook.emulator.analysis.pointers import carried
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.graph import reachable, successors
from gpu_notebook.emulator.ir.nodes import Constant, Instruction, Region, Space, Value

_OWN_SPACES = (Space.LOCAL, *nodes.SHARED_SPACES)
_KEEP_A_FLAG = ("phi", "select", "compare", "and", "or", "zext", "trunc")
_ZERO_IS_NEUTRAL = (Atomic.ADD, Atomic.SUB, Atomic.OR, Atomic.XOR, Atomic.UMAX, Atomic.FADD)


def is_volatile(value: Instruction) -> bool:
    return isinstance(value, ops.Access) and value.is_volatile


def spins(loop: Loop, is_reducible: bool) -> bool:
    flow = _Flow(loop, is_reducible)
    polls = flow.may_see_others() and (flow.branches_on_a_poll() or flow.only_polls())
    return polls and not _always_syncs_grid(loop)


def _always_syncs_grid(loop: Loop) -> bool:
    """Then all other threads have their turn in each round anyway."""

    def onward(block: nodes.Block) -> Iterable[nodes.Block]:
        arrives = any(isinstance(value, ops.GridArrival) for value in block.body)
        return () if arrives else loop.blocks.intersection(block.successors)

    return loop.header not in reachable(onward(loop.header), onward)


def only_waits(loop: Loop) -> bool:
    """Whether a spin loop that changes no memory goes on for ever, unless another thread helps."""
    inside = [value for block in loop.blocks for value in block.body]
    writes = [value for value in inside if isinstance(value, (ops.Store, ops.Atomic))]
    if not _Flow(loop).counts(loop.blocks, writes):
        return True
    # It may be one look at several flags, within a loop that waits for them all.
    outer = loop.parent
    if outer is None or not spins(outer, True) or not only_waits(outer):
        return False
    return not any(_is_work(value) for block in outer.blocks for value in block.body)


def waiting_loop(loops: Loops, block: nodes.Block) -> Loop | None:
    """The outermost spin loop around a block that only waits."""
    around = reversed(loops.around(block))
    return next((loop for loop in around if spins(loop, True) and only_waits(loop)), None)


def stays_within_block(loop: Loop) -> bool:
    """Whether it can see no memory but its block's."""
    inside = [value for block in loop.blocks for value in block.body]
    calls = any(isinstance(value, (ops.Call, ops.Service)) for value in inside)
    return not calls and all(is_own(value) for value in inside if isinstance(value, ops.Access))


def line_of(loop: Loop) -> int | None:
    """Where a spin loop looks at what it waits for."""
    deciding = _Flow(loop).deciding(loop.blocks)
    reads = [v for v in deciding if isinstance(v, (ops.Load, ops.Atomic)) and v.line]
    first = min(reads, key=lambda read: (is_own(read), read.line), default=loop.header.end)
    return first.line


class _Flow:
    """What the values in a loop are computed from."""

    def __init__(self, loop: Loop, is_reducible: bool = True) -> None:
        self._loop, self._is_reducible = loop, is_reducible
        self._inside = {value for block in loop.blocks for value in block.instructions()}
        self._exits = [b for b in loop.blocks if not loop.blocks.issuperset(b.successors)]

    def may_see_others(self) -> bool:
        """Without one of these, a GPU's compiler would read memory just once."""
        return any(
            is_volatile(value)
            or isinstance(value, (ops.Atomic, ops.Fence))
            or (isinstance(value, nodes.Pause) and value.wait is Wait.BLOCK)
            for value in self._inside
        )

    def branches_on_a_poll(self) -> bool:
        """What it has seen may pass through a local variable that has stayed in memory."""

        def inputs(value: Instruction) -> Iterable[Instruction]:
            region = _region(value) if isinstance(value, ops.Load) else None
            is_local = region is not None and region.space is Space.LOCAL
            stores = self._stores.get(region, []) if is_local else []
            return [*self._inside.intersection(value.operands), *stores]

        ends: list[Instruction] = [block.end for block in self._loop.blocks]
        return any(map(self._is_poll, reachable(ends, inputs)))

    def only_polls(self) -> bool:
        """Nothing but global memory that it leaves alone can end it.

        The load may be a plain one, and one thread may pass its answer on to the rest of the block.
        """
        if any(map(_is_work, self._inside)) or self.counts(self._exits):
            return False
        deciding = self.deciding(self._exits)
        stored = self._sources(v.operands[1] for v in deciding if isinstance(v, ops.Store))
        if any(isinstance(value, ops.Load) and is_own(value) for value in stored):
            return False
        return any(isinstance(v, (ops.Load, ops.Atomic)) and not is_own(v) for v in deciding)

    def counts(self, blocks: Iterable[nodes.Block], writes: Iterable[Value] = ()) -> bool:
        """Whether the blocks' branches, or the writes, depend on how often it has gone round."""
        sources = self.deciding(blocks) | self._sources(writes)
        if any(map(self._is_counter, sources.intersection(self._loop.header.phis))):
            return True
        return any(isinstance(value, ops.Clock) for value in self.deciding(self._exits))

    def deciding(self, blocks: Iterable[nodes.Block]) -> set[Instruction]:
        """What the blocks' branches depend on, through the block's own memory and votes too."""

        def inputs(value: Instruction) -> Iterable[Instruction]:
            if isinstance(value, (ops.Tallied, ops.Answer)):
                half = ops.Tally if isinstance(value, ops.Tallied) else ops.Offer
                return [other for other in self._inside if isinstance(other, half)]
            is_passed_on = isinstance(value, ops.Load) and is_own(value)
            stores = self._stores.get(_region(value), []) if is_passed_on else []
            return [*self._inside.intersection(value.operands), *stores]

        return reachable((block.end for block in blocks), inputs)

    def _is_counter(self, phi: Instruction) -> bool:
        """Unlike a flag, or the value last seen, it is computed from itself."""
        steps = (v for v in self._sources(phi.operands) if v.mnemonic not in _KEEP_A_FLAG)
        return phi in self._sources(steps) and not self._starts_again(phi)

    def _starts_again(self, phi: Instruction) -> bool:
        """As the index does with which a loop looks at several flags, over and over."""
        joins = reachable([phi], lambda v: (x for x in v.operands if self._is_join(x)))
        is_reset = any(
            isinstance(operand, Constant) and source in self._loop.blocks
            for join in joins
            if isinstance(join, nodes.Phi)
            for source, operand in zip(join.sources, join.operands, strict=True)
        )
        return is_reset and not any(map(_is_work, self._inside))

    def _is_join(self, value: Value) -> TypeGuard[nodes.Phi]:
        return isinstance(value, nodes.Phi) and value in self._inside

    def _is_poll(self, value: Instruction) -> bool:
        if not isinstance(value, ops.Atomic):
            return is_volatile(value)
        # Retrying with the value just seen, trying the next slot and drawing a ticket all end
        # without another thread's help.
        address, amount, *expected = value.operands
        is_count = isinstance(amount, Constant) and amount.bits != 0
        is_ticket = is_count and value.operation in (Atomic.ADD, Atomic.SUB)
        return not is_ticket and (self._is_fixed(address, *expected) or self._is_borrowing(value))

    def _is_borrowing(self, swap: Instruction) -> bool:
        """Whether it takes a slot that is freed afterwards. Then all may be taken for a while."""
        _, _, *expected = swap.operands
        return any(
            isinstance(value, ops.Atomic)
            and value.operation is Atomic.XCHG
            and value.operands[1:] == expected
            and _region(value) is _region(swap)
            for block in reachable(self._exits, successors)
            for value in block.body
        )

    def _is_fixed(self, *values: Value) -> bool:
        return not self._is_reducible or self._sources(values).isdisjoint(self._loop.header.phis)

    @functools.cached_property
    def _stores(self) -> dict[Region | None, list[Instruction]]:
        found: dict[Region | None, list[Instruction]] = {}
        for value in self._inside:
            if isinstance(value, ops.Store):
                found.setdefault(_region(value), []).append(value)
        return found

    def _sources(self, values: Iterable[Value]) -> set[Instruction]:
        inside = self._inside
        return reachable(inside.intersection(values), lambda v: inside.intersection(v.operands))


def _is_work(value: Instruction) -> bool:
    """Whether it writes memory, other than to pass an answer on. `atomicAdd(p, 0)` only reads."""
    if not isinstance(value, ops.Atomic):
        is_call = isinstance(value, (ops.Call, ops.Service))
        return is_call or (isinstance(value, ops.Store) and not is_own(value))
    _, amount, *expected = value.operands
    adds_zero = value.operation in _ZERO_IS_NEUTRAL and amount == Constant(amount.type, 0)
    return not adds_zero and expected != [amount]


def is_own(access: Instruction) -> bool:
    region = _region(access)
    return region is not None and region.space in _OWN_SPACES


def _region(access: Instruction) -> Region | None:
    def bases(value: Value) -> list[Value]:
        return carried(value) if isinstance(value, Instruction) else []

    roots = [value for value in reachable(access.operands[:1], bases) if not bases(value)]
    regions = {root.region if isinstance(root, ops.Address) else None for root in roots}
    return regions.pop() if len(regions) == 1 else None
