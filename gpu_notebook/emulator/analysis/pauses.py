"""Where threads stop for one another, and what they must remember there."""

from __future__ import annotations

from typing import NamedTuple

from gpu_notebook.cpu_runtime.abi import Wait, Warp
from gpu_notebook.emulator.analysis.lockstep import spin_loops
from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.analysis.spins import is_volatile
from gpu_notebook.emulator.ir import graph, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction, Kernel, Pause


def add_pauses(kernel: Kernel) -> None:
    """For threads that run one at a time: pause wherever lockstep would have been relied on.

    That is in each warp operation, before each volatile access, and at the end of a round of a loop
    that spins or has those steps. `runtime/threads.h` decides which thread goes on.

    For `*a = __ballot_sync(~0u, t);`

          %4: i32 = warp ballot -1, %3

    becomes

          offer ballot -1, %3
          pause collective b1
        b1:
          %4: i32 = answer
    """
    function, loops = kernel.entry, find_loops(kernel.entry)
    spinning = spin_loops(loops)
    stepping = {block for block in function.blocks if any(map(_needs_step, block.body))}
    latches = {
        latch: Wait.POLL if loop in spinning else Wait.STEP
        for loop in loops.all
        if loop in spinning or not stepping.isdisjoint(loop.blocks)
        for latch in loop.latches
    }
    blocks = []
    answers: dict[Instruction, Instruction] = {}
    for block in function.blocks:
        body, end = block.body, block.end
        block.body = []
        blocks.append(block)
        for value in body:
            if isinstance(value, ops.Warp):
                offer = ops.Offer(value.operation, operands=value.operands, line=value.line)
                blocks[-1].body.append(offer)
                _pause(blocks, Wait.STEP if _needs_step(value) else Wait.COLLECTIVE, value.line)
                answers[value] = ops.Answer(type=value.type, line=value.line)
            elif is_volatile(value):
                _pause(blocks, Wait.STEP)
            blocks[-1].body.append(answers.get(value, value))
        if block in latches:
            _pause(blocks, latches[block])
        blocks[-1].end = end
        for successor in end.targets:
            successor.rename_predecessor(block, blocks[-1])
    function.blocks = blocks
    function.replace(answers)


def add_polls(kernel: Kernel) -> None:
    """For threads in lockstep: pause at the end of each round of a spin loop.

    For `while (*(volatile int*)a) {}`

        b3:
          jump b2

    becomes

        b3:
          pause poll b4
        b4:
          jump b2
    """
    blocks = kernel.entry.blocks
    for loop in spin_loops(find_loops(kernel.entry)):
        for latch in loop.latches:
            after = Block(end=latch.end)
            latch.end = Pause(Wait.POLL, targets=[after])
            loop.header.rename_predecessor(latch, after)
            blocks.insert(blocks.index(latch) + 1, after)


def _needs_step(value: Instruction) -> bool:
    return is_volatile(value) or (isinstance(value, ops.Warp) and value.operation is Warp.ACTIVE)


def _pause(blocks: list[Block], wait: Wait, line: int | None = None) -> None:
    blocks.append(Block())
    blocks[-2].end = Pause(wait, targets=[blocks[-1]], line=line)


class State(NamedTuple):
    """What a thread must remember at a pause."""

    live: list[Instruction]  # To restore.
    changed: list[Instruction]  # To save: those that may be newer than the last pause.


def states_at_pauses(function: Function) -> dict[Block, State]:
    """For each block that pauses, in order. Emission gives the values their places in a frame.

    In `int v = a[t]; __syncthreads(); a[t] = v;` only `v` is live, as `a` and `t` are invariant.
    """
    blocks = [block for block in function.blocks if block.pauses]
    if not blocks:
        return {}
    before = graph.predecessors(function.blocks)
    homes, live = function.homes(), graph.live_in(function)
    position = {value: index for index, value in enumerate(homes)}
    states = {}
    for block in blocks:
        since = graph.reachable([block], lambda b: [p for p in before[b] if not p.pauses])
        values = sorted(live[block.successors[0]], key=position.__getitem__)
        states[block] = State(values, [value for value in values if homes[value] in since])
    return states
