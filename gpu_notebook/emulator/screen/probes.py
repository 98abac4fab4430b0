"""Showing the screen what a kernel does, if the screen knows the meaning of all of that."""

from __future__ import annotations

import itertools
from collections import defaultdict

from gpu_notebook.cpu_runtime.abi import Atomic, Role, Wait, Warp
from gpu_notebook.emulator.analysis.lockstep import spin_loops
from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Function, Instruction, Kernel, Region, Space
from gpu_notebook.emulator.screen.unset import DOUBT
from gpu_notebook.emulator.types import BOOL

_KNOWN = (
    *(nodes.Phi, nodes.Terminator, ops.Pure, ops.Libm, ops.Require, ops.BadIndex, ops.Print),
    *(ops.Access, ops.Declare, ops.Fence, ops.Call, ops.Result, ops.Parameter),
    *(ops.Warp, ops.Exchange, ops.Exchanged, ops.Tally, ops.Tallied),
)
_KNOWN_ROLES = (Role.TEXEL, Role.POLL, Role.ATOMIC, Role.TICKET)
_BLOCK_ROLES = (Role.BLOCK_ATOMIC, Role.BLOCK_TICKET)
# Those whose order leaves no trace in memory.
_COMMUTING = {Atomic.ADD, Atomic.SUB, Atomic.AND, Atomic.OR, Atomic.XOR}
_COMMUTING |= {Atomic.MAX, Atomic.MIN, Atomic.UMAX, Atomic.UMIN}


class CannotScreen(Exception):
    """Only the checker can judge this kernel. The message says why."""


def require_known(kernel: Kernel) -> None:
    """The screen could not take back a `malloc`, and models only the commonest kinds of order."""
    for value in (value for function in kernel.functions for value in function.instructions()):
        is_async = isinstance(value, ops.Access) and value.role is Role.ASYNC_WRITE
        is_named = isinstance(value, nodes.Pause) and value.wait is not Wait.BLOCK
        if is_async or is_named or not isinstance(value, _KNOWN):
            raise CannotScreen(f"it has a {value.mnemonic} on line {value.line}")


def cut_spin_loops(kernel: Kernel) -> None:
    """Make a doubt of a spin loop's second round. One that waits for an earlier block has none.

    For `while (*(volatile int*)a) {}`

        branch %2, b1, b2

    becomes

        branch %2, b3, b2
    """
    function = kernel.entry
    for loop in spin_loops(find_loops(kernel.entry)):
        for latch in loop.latches:
            doubt = nodes.Block(end=nodes.Fail(DOUBT, line=latch.end.line))
            function.blocks.append(doubt)
            latch.end.targets = [doubt if to is loop.header else to for to in latch.successors]
            for phi in loop.header.phis:
                phi.remove_incoming(latch)


def add_screens(kernel: Kernel) -> None:
    """Put a call of the screen before each access, barrier, fence and warp operation.

    Accesses must have their roles. The screen knows only reads, writes and atomics, and takes any
    other as the one of those that races with at least as much.

    For `a[1] = 1; __syncthreads();`

        store %1, 1 [alignment=4, role=write]
        pause block b1

    becomes

        screenaccess a 4 write %1
        store %1, 1 [alignment=4, role=write]
        screenbarrier 0
        pause block b1
    """
    for function in kernel.functions:
        _add_screens(function)


def _add_screens(function: Function) -> None:
    pointers, barriers = Pointers(function), itertools.count()
    declarations = (value for value in function.instructions() if isinstance(value, ops.Declare))
    declared = {pointers.origin(value.operands[0]) for value in declarations}

    def screened(value: Instruction) -> list[Instruction]:
        line, first = value.line, value.operands[:1]
        match value:
            case ops.Access() if value.role is not Role.UNUSED:
                region = pointers.region(value)
                if region and region.space is Space.LOCAL and declared.isdisjoint([region, None]):
                    return [value]
                size, shown = (
                    value.type.size,
                    value.operands if value.role is Role.CHOICE else first,
                )
                screens = (
                    ops.ScreenAccess(region, size, role, operands=list(shown), line=line)
                    for role in _roles(value, region)
                )
                return [*screens, value]
            case ops.Fence(is_global=True):
                return [ops.ScreenFence(line=line)]
            case ops.Declare(size=size):
                return [ops.ScreenDeclare(size, operands=first, line=line)]
            case ops.Warp(operation) if operation is not Warp.ACTIVE:
                return [ops.ScreenWarp(operation, operands=first, line=line), value]
            case ops.BadIndex():
                return [ops.Require(DOUBT, operands=[nodes.constant(BOOL, 0)], line=line)]
        return [value]

    for block in function.blocks:
        block.body = [new for value in block.body for new in screened(value)]
        if block.pauses:
            block.body.append(ops.ScreenBarrier(next(barriers), line=block.end.line))


def _roles(access: ops.Access, region: Region | None) -> list[Role]:
    if isinstance(access, ops.Store):
        return [Role.CHOICE if access.role is Role.CHOICE else Role.WRITE]
    if access.role in _BLOCK_ROLES:
        is_shared = region and region.space in nodes.SHARED_SPACES
        return [Role.ATOMIC] if is_shared else [Role.READ, Role.WRITE]
    return [access.role if access.role in _KNOWN_ROLES else Role.READ]


def depends_on_order(function: Function) -> bool:
    """Whether its atomics may give other results if blocks run in another order."""
    pointers = Pointers(function)
    operations: dict[Region | None, set[Atomic]] = defaultdict(set)
    for value in function.instructions():
        if not isinstance(value, ops.Access) or value.role < Role.POLL:
            continue
        if (region := pointers.region(value)) and region.space in nodes.SHARED_SPACES:
            continue
        is_unread = value.role in (Role.ATOMIC, Role.BLOCK_ATOMIC)
        if not (isinstance(value, ops.Atomic) and is_unread and value.operation in _COMMUTING):
            return True
        operations[region].add(Atomic.ADD if value.operation is Atomic.SUB else value.operation)
    anywhere = operations[None]
    return any(len(found | anywhere) > 1 for found in operations.values())
