"""Walks over control-flow graphs. None recurses, so depth is no limit."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction, Invariant, Phi, Value
from gpu_notebook.emulator.ir.ops import Pure

Node = TypeVar("Node", bound=Hashable)


def reverse_postorder(entry: Node, successors: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """What `entry` reaches. First successors come first, as they do in the source."""
    order = []
    seen = {entry}
    stack = [(entry, reversed(successors(entry)))]
    while stack:
        node, rest = stack[-1]
        following = next((other for other in rest if other not in seen), None)
        if following is None:
            order.append(node)
            stack.pop()
        else:
            seen.add(following)
            stack.append((following, reversed(successors(following))))
    return order[::-1]


def reachable(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """`starts`, and all that they lead to."""
    seen = set(starts)
    pending = list(seen)
    while pending:
        for node in neighbours(pending.pop()):
            if node not in seen:
                seen.add(node)
                pending.append(node)
    return seen


def sources(values: Iterable[Value]) -> set[Instruction]:
    """The instructions among them, and all that those are computed from."""

    def instructions(among: Iterable[Value]) -> list[Instruction]:
        return [value for value in among if isinstance(value, Instruction)]

    return reachable(instructions(values), lambda value: instructions(value.operands))


def successors(block: Block) -> list[Block]:
    return block.successors


def predecessors(blocks: Sequence[Block]) -> dict[Block, list[Block]]:
    before: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for successor in block.successors:
            before[successor].append(block)
    return before


def live_in(function: Function) -> dict[Block, set[Instruction]]:
    """For each block, the values from before it that it or a later block uses."""
    before = predecessors(function.blocks)
    live: dict[Block, set[Instruction]] = {block: set() for block in function.blocks}
    for use in function.distant_uses():
        pending = [] if isinstance(use.value, Invariant) else [use.place]
        while pending:
            place = pending.pop()
            if place is not use.home and use.value not in live[place]:
                live[place].add(use.value)
                pending += before[place]
    return live


def drop_unused(function: Function) -> None:
    """Of the phis and the pure instructions."""
    used = sources(x for x in function.instructions() if not isinstance(x, Pure | Phi))
    for block in function.blocks:
        block.phis = [phi for phi in block.phis if phi in used]
        block.body = [value for value in block.body if value in used]
