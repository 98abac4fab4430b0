"""Whether threads in lockstep do what a GPU's threads do, which may each wait on their own."""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import Atomic, Warp
from gpu_notebook.emulator.analysis.loops import Loop, Loops
from gpu_notebook.emulator.analysis.schedule import Schedule
from gpu_notebook.emulator.ir.graph import reachable
from gpu_notebook.emulator.ir.nodes import Block, Constant, Function, Instruction, Value


def is_volatile(value: Instruction) -> bool:
    return value.op in ("load", "store") and value.detail.is_volatile


def needs_warps(function: Function) -> bool:
    """Whether it matters which threads share a warp."""
    return any(
        value.op in ("warp", "probe") or value.detail == "laneid" or is_volatile(value)
        for value in function.instructions()
    )


def spin_loops(loops: Loops) -> list[Loop]:
    """The loops that may go round until another thread writes something."""
    return [loop for loop in loops.all if _spins(loop, loops.is_reducible)]


def _spins(loop: Loop, is_reducible: bool) -> bool:
    inside = {value for block in loop.blocks for value in block.instructions()}

    def sources(*values: Value) -> set[Instruction]:
        """What the values are computed from within the loop."""
        starts = inside.intersection(values)
        return reachable(starts, lambda value: inside.intersection(value.operands))

    def is_fixed(*values: Value) -> bool:
        return is_reducible is False or sources(*values).isdisjoint(loop.header.phis)

    for value in sources(*(block.end for block in loop.blocks)):
        if is_volatile(value):
            return True
        # Retrying with the value just seen, trying the next slot and drawing a ticket all end
        # without another thread's help.
        if value.op == "atomic" and is_fixed(value.operands[0], *value.operands[2:]):
            amount = value.operands[1]
            is_count = isinstance(amount, Constant) and amount.bits != 0
            if not (is_count and value.detail.atomic in (Atomic.ADD, Atomic.SUB)):
                return True
    return False


def waits_apart(function: Function, schedule: Schedule) -> bool:
    """Whether some lanes may wait for others that are parked elsewhere."""

    def onward(block: Block) -> list[Block]:
        later = [b for b in block.successors if schedule.position[b] > schedule.position[block]]
        return [] if block.end.op == "pause" else later

    collectives = {block: _collectives(block) for block in function.blocks}
    for block, parked in schedule.parked.items():
        if parked and block.end.op == "pause":
            return True
        # On a GPU, a warp operation meets any other of its kind, wherever that stands.
        if parked and collectives[block]:
            others = reachable(parked, onward)
            if any(collectives[block] & collectives[other] for other in others):
                return True
    return False


def _collectives(block: Block) -> set[Warp]:
    return {value.detail for value in block.body if value.op == "warp"} - {Warp.ACTIVE}
