"""The branches that only choose between values, as a select does.

`simplify` leaves one if its sides are long, load or call the C library, as those of `sinf` do. An
unset condition does no harm there: it only makes unset what is chosen. The sides may also hold
whole loops and write to small local arrays, as in `if (v > 0) for (i = 0; i < 4; i++) u[i] *= 2;`.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction, Phi, Region

_WITHOUT_EFFECT = (ops.Pure, ops.Libm, ops.Load, ops.BadIndex, ops.Declare, ops.Spend)
_MAX_ARRAY_BYTES = 512  # All of it is marked at each unset choice, which a trial does not count.


class Choice(NamedTuple):
    # The blocks on the ways from the branch, in order, each with those of the loop that it heads.
    # Other ways may lead there too, as that of `a` does for the test of `b` in `if (a || b)`.
    steps: dict[Block, set[Block]]
    join: Block  # Where the ways meet.
    phis: list[Phi]  # There, with values that differ by the way.
    arrays: list[Region]  # The locals that are written on the ways.


def find_choices(function: Function, pointers: Pointers) -> dict[Block, Choice]:
    """By the block that branches."""
    order = graph.reverse_postorder(function.blocks[0], graph.successors)
    position = {block: index for index, block in enumerate(order)}
    before = graph.predecessors(function.blocks)
    nest = find_loops(function)
    loops = {loop.header: loop.blocks for loop in nest.all if nest.is_reducible}
    small = [region for region in function.locals if (region.size or 0) <= _MAX_ARRAY_BYTES]

    def is_private(value: Instruction) -> bool:
        if isinstance(value, ops.Store):
            return pointers.region(value) in small
        return isinstance(value, _WITHOUT_EFFECT)

    def only_computes(block: Block) -> bool:
        goes_on = isinstance(block.end, (nodes.Jump, nodes.Branch))
        return goes_on and all(map(is_private, block.body))

    def choice(start: Block) -> Choice | None:
        def distance(block: Block) -> float:
            return position[block] if position[block] > position[start] else math.inf

        steps: dict[Block, set[Block]] = {}
        inside, ahead = {start}, set(start.successors)
        while len(ahead) > 1:
            block = min(ahead, key=distance)
            taken = loops.get(block, {block})
            is_behind = distance(block) == math.inf or not inside.isdisjoint(taken)
            if is_behind or not all(map(only_computes, taken)):
                return None
            steps[block] = taken
            inside |= taken
            ahead |= {after for each in taken for after in each.successors}
            ahead -= taken
        (join,) = ahead
        sources = inside.intersection(before[join])
        phis = [x for x in join.phis if len({*map(x.incoming, sources)}) > 1]
        stores = (x for block in inside - {start} for x in block.body if isinstance(x, ops.Store))
        written = set(map(pointers.region, stores))
        return Choice(steps, join, phis, [region for region in small if region in written])

    branches = [x for x in order if isinstance(x.end, nodes.Branch) and not tests_index(x)]
    return {block: found for block in branches if (found := choice(block))}


def tests_index(block: Block) -> bool:
    """Whether it ends in clang's check of an index."""
    return any(isinstance(x, ops.BadIndex) for side in block.successors for x in side.body[:1])
