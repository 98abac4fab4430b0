"""Where threads stop for one another, and what they must remember there."""

from __future__ import annotations

from dataclasses import dataclass

from gpu_notebook.cpu_runtime.abi import Wait, Warp
from gpu_notebook.emulator.analysis.lockstep import is_volatile, spin_loops
from gpu_notebook.emulator.analysis.loops import Loops
from gpu_notebook.emulator.ir.graph import predecessors, reachable
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction, terminator

FIXED = ("special", "parameter", "region")  # Any block can ask for these afresh.


def add_pauses(function: Function, loops: Loops) -> None:
    """For threads that run one at a time: pause wherever lockstep would have been relied on."""
    spinning = spin_loops(loops)
    stepping = {block for block in function.blocks if any(map(_needs_step, block.body))}
    latches = {
        latch: Wait.POLL if loop in spinning else Wait.STEP
        for loop in loops.all
        if loop in spinning or not stepping.isdisjoint(loop.blocks)
        for latch in loop.latches
    }
    blocks = []
    for block in function.blocks:
        body, end = block.body, block.end
        block.body = []
        blocks.append(block)
        for value in body:
            if value.op == "warp":
                offer = Instruction("offer", value.type, value.operands, value.detail, value.line)
                blocks[-1].body.append(offer)
                _pause(blocks, Wait.STEP if _needs_step(value) else Wait.COLLECTIVE, value.line)
                value.op, value.operands = "answer", []
            elif is_volatile(value):
                _pause(blocks, Wait.STEP)
            blocks[-1].body.append(value)
        if block in latches:
            _pause(blocks, latches[block])
        blocks[-1].end = end
        for successor in end.blocks:
            successor.rename_predecessor(block, blocks[-1])
    function.blocks = blocks


def _needs_step(value: Instruction) -> bool:
    return is_volatile(value) or value.detail is Warp.ACTIVE


def _pause(blocks: list[Block], wait: Wait, line: int | None = None) -> None:
    blocks.append(Block())
    blocks[-2].end = terminator("pause", [blocks[-1]], detail=wait, line=line)


@dataclass
class Pause:
    block: Block
    live: list[Instruction]  # To restore.
    changed: list[Instruction]  # To save: those that may be newer than the last pause.


def find_pauses(function: Function) -> list[Pause]:
    blocks = [block for block in function.blocks if block.end.op == "pause"]
    if not blocks:
        return []
    before = predecessors(function.blocks)
    home = {value: block for block in function.blocks for value in block.instructions()}
    live = _live_in(function, before)
    position = {value: index for index, value in enumerate(home)}
    pauses = []
    for block in blocks:
        since = reachable([block], lambda b: [p for p in before[b] if p.end.op != "pause"])
        values = sorted(live[block.successors[0]], key=position.__getitem__)
        pauses.append(Pause(block, values, [value for value in values if home[value] in since]))
    return pauses


def _live_in(function: Function, before: dict[Block, list[Block]]) -> dict[Block, set[Instruction]]:
    live: dict[Block, set[Instruction]] = {block: set() for block in function.blocks}
    for use in function.distant_uses():
        pending = [] if use.value.op in FIXED else [use.place]
        while pending:
            place = pending.pop()
            if place is not use.home and use.value not in live[place]:
                live[place].add(use.value)
                pending += before[place]
    return live
