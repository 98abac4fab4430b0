"""What the checker must know of a kernel beforehand."""

from __future__ import annotations

import dataclasses

from gpu_notebook.cpu_runtime.abi import Atomic, Role
from gpu_notebook.emulator.analysis.lockstep import spin_loops
from gpu_notebook.emulator.analysis.loops import Loops, find_loops
from gpu_notebook.emulator.analysis.pauses import FIXED
from gpu_notebook.emulator.ir.graph import predecessors, reachable
from gpu_notebook.emulator.ir.nodes import ACCESSES, Block, Function, Instruction, Kernel, Value

_PASSES_ON = ("phi", "bitcast", "keep")


def assign_roles(kernel: Kernel) -> None:
    _assign_roles(kernel.entry, find_loops(kernel.entry))
    for function in kernel.callees:
        _assign_roles(function, Loops())


def _assign_roles(function: Function, loops: Loops) -> None:
    """Some loads are meant to meet other threads' writes: a spin loop's, and a CAS loop's first."""
    values = list(function.instructions())
    used = {operand for value in values for operand in value.operands}
    spinning = {v for loop in spin_loops(loops) for block in loop.blocks for v in block.body}
    guesses = reachable(
        (v.operands[2] for v in values if v.op == "atomic" and v.detail.atomic is Atomic.CMPXCHG),
        lambda v: v.operands if isinstance(v, Instruction) and v.op in _PASSES_ON else (),
    )
    for value in values:
        if value.op not in ACCESSES or value.detail.role:
            continue
        if value.op == "atomic":
            role = Role.TICKET if value in used else Role.ATOMIC
        elif value.op == "store":
            role = Role.VOLATILE_WRITE if value.detail.is_volatile else Role.WRITE
        elif value in guesses or (value.detail.is_volatile and value in spinning):
            role = Role.POLL
        else:
            role = Role.VOLATILE_READ if value.detail.is_volatile else Role.READ
        is_unused = value.op == "load" and value not in used
        value.detail = dataclasses.replace(value.detail, role=role, is_unused=is_unused)


def formulas(function: Function) -> dict[Value, int]:
    """A number for each value: the same for those computed alike, as in `a[i] = a[i] + 1`."""
    numbers: dict[Value, int] = {}
    known: dict[object, int] = {}
    for value in function.instructions():
        operands = (numbers.get(operand, operand) for operand in value.operands)
        steps = value.op, value.detail if value.op in FIXED else None, *operands
        numbers[value] = known.setdefault(value if value.op == "phi" else steps, len(known))
    return numbers


def accesses_past(function: Function, barrier: Block) -> set[Instruction]:
    """A thread that makes one of these has either passed the barrier or gone round it."""
    after = reachable(barrier.successors, lambda block: block.successors)
    before = reachable([barrier], predecessors(function.blocks).__getitem__)
    return {value for block in after - before for value in block.body if value.op in ACCESSES}
