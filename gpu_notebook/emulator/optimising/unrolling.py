"""Which short loops to write out."""

from __future__ import annotations

import collections
from collections.abc import Iterator

from gpu_notebook.emulator.analysis.loops import Loop, find_loops
from gpu_notebook.emulator.analysis.ranges import Ranges
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Kernel, Value
from gpu_notebook.emulator.optimising.copying import Plan, write_out
from gpu_notebook.emulator.optimising.registers import plain_accesses

# Sizes are in instructions, and bound the time of a build: about 0.15 s for each thousand.
_CHECKED_ACCESS = 16  # What its check adds to that time.
_MAX_GROWTH_FOR_LOCALS = 6000  # Enough for attention with rows of 32.
_MAX_GROWTH, _MAX_SIZE = 2000, 800  # Of the kernel and of one loop, for the loop's own sake.
_FEW_ROUNDS = 8


def unroll_loops(kernel: Kernel) -> None:
    """A loop is written out if that makes a local array's indices constant, or if it is small.

    For `for (int i = 0; i < 2; i++) a[i] = n;` in blocks of 64

        b1:
          %2: i32 = phi 0 from b0, %7 from b2

    becomes

          store %0, %1 [alignment=4]
          %2: i64 = offset %0, 4
          store %2, %1 [alignment=4]
    """
    loops = find_loops(kernel.entry)
    if not (loops.all and loops.is_reducible):
        return
    choice = _Choice(kernel, Ranges.of_kernel(kernel, loops))
    if plans := choice.plans():
        write_out(kernel, loops, plans)


class _Choice:
    def __init__(self, kernel: Kernel, ranges: Ranges) -> None:
        self._function, self._ranges, self._loops = kernel.entry, ranges, ranges.loops
        self._sizes: dict[Loop | None, int] = collections.Counter()  # Without inner loops.
        self._inner: dict[Loop | None, list[Loop]] = collections.defaultdict(list)
        for block in self._function.blocks:
            self._sizes[self._loops.innermost.get(block)] += _size(block)
        for loop in self._loops.all:
            self._inner[loop.parent].append(loop)
        self._rounds = {k: v for k, v in ranges.rounds.items() if _meets_alike(k)}

    def plans(self) -> dict[Loop, Plan]:
        chosen: set[Loop] = set()
        before = self._size(None, chosen)
        for needed in self._for_locals():
            if self._size(None, chosen | needed) <= before + _MAX_GROWTH_FOR_LOCALS:
                chosen |= needed
        limit = max(before + _MAX_GROWTH, self._size(None, chosen))
        for loop in reversed(self._loops.all):
            more = chosen | {loop}
            if loop in self._rounds and chosen.issuperset(self._inner[loop]):
                fits = self._size(loop, more) <= _MAX_SIZE and self._size(None, more) <= limit
                if fits and not (self._follows_outer_loop(loop) or self._is_plain_sum(loop)):
                    chosen = more
        return {loop: Plan(self._rounds[loop].limit, self._rounds[loop].test) for loop in chosen}

    def _size(self, loop: Loop | None, chosen: set[Loop]) -> int:
        size = self._sizes[loop] + sum(self._size(inner, chosen) for inner in self._inner[loop])
        if loop is None or loop not in chosen:
            return size
        count, test, *_ = self._rounds[loop]
        return size * (count if test is loop.header and loop.latches != [test] else count + 1)

    def _follows_outer_loop(self, loop: Loop) -> bool:
        """Then it seldom comes to its limit, and each round would keep its test."""
        sources = graph.sources(self._rounds[loop].test.end.operands)
        outer_loops = self._loops.around(loop.header)[1:]
        return any(phi in sources for outer in outer_loops for phi in outer.header.phis)

    def _is_plain_sum(self, loop: Loop) -> bool:
        """As over a matmul's tile. LLVM unrolls it, and as a loop it earns a gang more vectors."""
        steps = (v for block in loop.blocks for v in block.body if not isinstance(v, ops.Pure))
        is_straight = len(loop.blocks) <= 2 and self._rounds[loop].limit > _FEW_ROUNDS
        return is_straight and all(isinstance(v, ops.Load) and v.is_in_bounds for v in steps)

    def _for_locals(self) -> Iterator[set[Loop]]:
        """For each local whose indices are made of constants and counters, the counters' loops."""
        counters = {phi: loop for loop in self._rounds for phi in loop.header.phis}
        for accesses in plain_accesses(self._function).values() if self._function.locals else ():
            sources = graph.sources(access.operands[0] for access in accesses)
            if all(value in counters or _may_fold(value) for value in sources):
                yield {counters[value] for value in sources if value in counters}


def _size(block: Block) -> int:
    checked = sum(isinstance(value, ops.Access) and not value.is_in_bounds for value in block.body)
    return 1 + len(block.body) + checked * _CHECKED_ACCESS


def _meets_alike(loop: Loop) -> bool:
    """Whether threads that meet in it, as at a barrier, would do so at one copy of that."""
    kinds = ops.Warp, ops.Exchange, nodes.Pause
    meetings = [b for b in loop.blocks if any(isinstance(v, kinds) for v in b.instructions())]
    exits = [block for block in loop.blocks if not loop.blocks.issuperset(block.successors)]
    return not meetings or (len(exits) == 1 and all(map(loop.always_passes, meetings)))


def _may_fold(value: Value) -> bool:
    is_computed = isinstance(value, ops.Pure) and not isinstance(value, nodes.Invariant)
    return is_computed or isinstance(value, ops.Address)
