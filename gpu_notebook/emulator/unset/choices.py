"""The branches that only choose between values, as a select does.

`simplify` leaves one if its sides are long, load or call the C library, as those of `sinf` do. An
unset condition does no harm there: it only makes unset what is chosen.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction, Phi


class Choice(NamedTuple):
    sources: set[Block]  # The branch's own block, and all on the ways from it to where they meet.
    phis: list[Phi]  # There, with values that differ by the way.


def find_choices(function: Function) -> dict[Block, Choice]:
    """By the block that branches."""
    order = graph.reverse_postorder(function.blocks[0], graph.successors)
    position = {block: index for index, block in enumerate(order)}
    before = graph.predecessors(function.blocks)

    def choice(start: Block) -> Choice | None:
        def distance(block: Block) -> float:
            return position[block] if position[block] > position[start] else math.inf

        inside, ahead = {start}, set(start.successors)
        while len(ahead) > 1:
            block = min(ahead, key=distance)
            if block in inside or not inside.issuperset(before[block]) or not _only_computes(block):
                return None
            inside.add(block)
            ahead = ahead - {block} | set(block.successors)
        (join,) = ahead
        sources = inside.intersection(before[join])
        return Choice(inside, [x for x in join.phis if len({*map(x.incoming, sources)}) > 1])

    branches = [x for x in order if isinstance(x.end, nodes.Branch) and not tests_index(x)]
    return {block: found for block in branches if (found := choice(block))}


def tests_index(block: Block) -> bool:
    """Whether it ends in clang's check of an index."""
    return any(isinstance(x, ops.BadIndex) for side in block.successors for x in side.body[:1])


def _only_computes(block: Block) -> bool:
    return isinstance(block.end, (nodes.Jump, nodes.Branch)) and all(
        map(_has_no_effect, block.body)
    )


def _has_no_effect(value: Instruction) -> bool:
    return isinstance(value, (ops.Pure, ops.Libm, ops.Load, ops.BadIndex))
