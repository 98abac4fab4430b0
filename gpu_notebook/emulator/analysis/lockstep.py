"""Whether threads in lockstep do what a GPU's threads do, which may each wait on their own.

A gang runs one way at a time, so it would hang where a lane waits for one that is parked. `if (t <
n) __syncthreads(); a[t] = 1;` has such a place, since the other lanes are parked at the store. `if
(t >= n) return; __syncthreads();` has none, since they have finished.

A gang splits there, as `emission/parts.py` says. Its parts never join again, so that will not do if
they may yet need each other as a warp. This looks for such obstacles and says why; the compiler
then lets threads go one at a time, which is slower and always right.
"""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import Wait, Warp
from gpu_notebook.emulator import cccl
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.look_back import looks_back
from gpu_notebook.emulator.analysis.loops import Loop, Loops
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.analysis.schedule import Schedule
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.analysis.spins import is_volatile, only_waits, spins
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.graph import reachable, successors
from gpu_notebook.emulator.ir.nodes import (
    SHARED_SPACES,
    Block,
    Function,
    Instruction,
    Kernel,
    Pause,
)


def needs_warps(function: Function) -> bool:
    """Whether it matters which threads share a warp."""
    return any(
        isinstance(value, (ops.Warp, ops.Exchange, ops.Probe))
        or (isinstance(value, ops.Special) and value.register == "laneid")
        or is_volatile(value)
        for value in function.instructions()
    )


def obstacle(kernel: Kernel, loops: Loops) -> str | None:
    """Why lockstep is out of the question, whichever values differ between lanes."""
    if not loops.is_reducible:
        return "a `goto` or a `case` enters a loop in the middle"
    # Lanes make such calls in turn, each to its end.
    if any(_may_wait_for_others(x) for callee in kernel.callees for x in callee.instructions()):
        return "a function that cannot be inlined may wait for another thread"
    if kernel.callees and Pointers(kernel.entry).lost:
        return "a function that cannot be inlined may use the kernel's local variables"
    for end in (block.end for block in kernel.entry.blocks):
        if isinstance(end, Pause) and end.wait is Wait.NAMED:
            return f"warps wait for each other at the named barrier on line {end.line}"
    if not cccl.defines(kernel.entry.symbol):  # A library's lanes never share an address.
        for value in kernel.entry.instructions():
            if isinstance(value, ops.Lock):
                return f"lanes must take turns at the 128-bit atomic on line {value.line}"
    for loop in spin_loops(loops):
        if not looks_back(kernel, loop) and not (_may_split(kernel) and _is_quiet(loop)):
            return _may_wait(loop)
    return None


def _may_wait_for_others(value: Instruction) -> bool:
    return isinstance(value, ops.Atomic) or is_volatile(value)


def _may_wait(loop: Loop) -> str:
    return f"the loop on line {loop.header.end.line} may wait for another thread"


def _may_split(kernel: Kernel) -> bool:
    """The profiler and the checker count on whole gangs, and so does a barrier of the grid."""
    kinds = ops.Probe, ops.Spend, ops.GridArrival
    needs_whole_gangs = any(isinstance(value, kinds) for value in kernel.entry.instructions())
    return not (needs_whole_gangs or cccl.defines(kernel.entry.symbol))


def _is_quiet(loop: Loop) -> bool:
    """Only a thread that runs alone can tell whether its stores are work, or part of a wait."""
    inside = (value for block in loop.blocks for value in block.body)
    return not (only_waits(loop) and any(isinstance(value, ops.Store) for value in inside))


def spin_loops(loops: Loops) -> list[Loop]:
    """The loops that may go round until another thread writes something."""
    return [loop for loop in loops.all if spins(loop, loops.is_reducible)]


def meets_in_step(kernel: Kernel) -> bool:
    """A library's own barriers and warp operations part no lanes, though they often seem to."""
    values = kernel.entry.instructions()
    return cccl.defines(kernel.entry.symbol) and not any(
        value.line for value in values if isinstance(value, (ops.Warp, Pause))
    )


def polling_loops(kernel: Kernel, loops: Loops) -> list[Loop]:
    """The spin loops in which a gang pauses."""
    return [] if cccl.defines(kernel.entry.symbol) else spin_loops(loops)


def needs_parts(kernel: Kernel, schedule: Schedule) -> bool:
    """Whether a gang may split or poll."""
    return not cccl.defines(kernel.entry.symbol) and any(
        isinstance(block.end, Pause) and (parked or block.end.wait is Wait.POLL)
        for block, parked in schedule.parked.items()
    )


def waits_apart(kernel: Kernel, facts: Divergence) -> str | None:
    """Where lanes may wait for others that are parked elsewhere, and a split would not do."""
    schedule = facts.schedule

    def onward(block: Block) -> list[Block]:
        later = [b for b in block.successors if schedule.position[b] > schedule.position[block]]
        return [] if block.pauses else later

    for loop in polling_loops(kernel, facts.loops):
        if any(_need_each_other(facts, latch) for latch in loop.latches):
            return _may_wait(loop)
    collectives = {block: _collectives(block) for block in schedule.parked}
    for block, parked in schedule.parked.items():
        if parked and block.pauses and (not _may_split(kernel) or _need_each_other(facts, block)):
            return f"only some lanes may reach the barrier on line {block.end.line}"
        # On a GPU, a warp operation meets any other of its kind, wherever that stands.
        if parked and collectives[block]:
            others = reachable(parked, onward)
            if any(collectives[block] & collectives[other] for other in others):
                return f"lanes may wait at different warp operations near line {block.end.line}"
    return None


def _need_each_other(facts: Divergence, pause: Block) -> bool:
    """Whether the lanes that pause there, and those that are parked, may later act as a warp."""
    if not (parked := facts.schedule.parked[pause]):
        return False
    sides = [
        [value for block in reachable(starts, successors) for value in block.body]
        for starts in (pause.successors, parked)
    ]
    meet = all(any(isinstance(x, ops.Warp | ops.Exchange) for x in side) for side in sides)
    return meet or any(_counts_on_lockstep(facts, value) for side in sides for value in side)


def _counts_on_lockstep(facts: Divergence, value: Instruction) -> bool:
    """As old code for warps does by volatile stores, unless they are to a flag in global memory."""
    if not (isinstance(value, ops.Store) and value.is_volatile):
        return False
    region = facts.pointers.region(value)
    is_global = region is not None and region.space not in SHARED_SPACES
    return not (is_global and facts.shape(value.operands[0]).kind is Kind.UNIFORM)


def _collectives(block: Block) -> set[Warp]:
    return {value.operation for value in block.body if isinstance(value, ops.Warp)} - {Warp.ACTIVE}
