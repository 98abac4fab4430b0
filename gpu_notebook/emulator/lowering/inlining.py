"""Inlining what clang could not. Lanes keep in lockstep, and in a profile, only within a kernel."""

from __future__ import annotations

import collections
import dataclasses
from typing import cast

from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Failure, Function, Instruction, Kernel, Value
from gpu_notebook.emulator.lowering.simplify import simplify

MAX_DEPTH = 32  # Of calls within calls.
# In instructions: of all copies, and of those that are within a copy of the same function.
_MAX_SIZE, _MAX_RECURSIVE_SIZE = 50_000, 2000
_MAX_TUNED_SIZE = 3000  # Of all copies. LLVM takes about half a second for so many.


def inline_without_recursion(kernel: Kernel) -> None:
    """Inline all callees, as those of virtual calls and function pointers, or else none."""
    size, calls = 0, _calls(kernel.entry)
    for _ in range(MAX_DEPTH):
        size += sum(1 for call in calls for _ in call.callee.instructions())
        if size > _MAX_TUNED_SIZE:
            return
        calls = [inner for call in calls for inner in _calls(call.callee)]
    if not calls:
        inline_calls(kernel)


def _calls(function: Function) -> list[ops.Call]:
    return [value for value in function.instructions() if isinstance(value, ops.Call)]


def inline_calls(kernel: Kernel) -> None:
    """Copy each callee to each of its calls, the outermost first, as far as the limits allow.

    A call through a pointer has already become a choice between direct calls. So lanes that call
    different functions part, and meet again afterwards. A thread that goes beyond the copies fails.
    """
    if not kernel.callees:
        return
    entry, size, recursive_size = kernel.entry, 0, 0
    pending: collections.deque[tuple[Block, list[Function]]]
    pending = collections.deque((block, []) for block in entry.blocks)
    replaced: dict[Instruction, Value] = {}
    results: dict[Value, list[nodes.Phi]] = {}
    while pending:
        block, callers = pending.popleft()
        call = next((value for value in block.body if isinstance(value, ops.Call)), None)
        if call is None:
            continue
        after = _split(entry, block, call)
        pending.appendleft((after, callers))
        results[call] = after.phis
        length = sum(1 for _ in call.callee.instructions())
        size += length
        recursive_size += length if call.callee in callers else 0
        is_too_deep = call.callee in callers and recursive_size > _MAX_RECURSIVE_SIZE
        if is_too_deep or size > _MAX_SIZE or len(callers) == MAX_DEPTH:
            block.end = nodes.Fail(_too_deep(len(callers)), line=call.line)
        else:
            copies = _copy(entry, call, after, replaced)
            block.end = nodes.Jump(targets=copies[:1], line=call.line)
            pending += ((copy, [*callers, call.callee]) for copy in copies)
    for block in entry.blocks:
        for value in block.body:
            if isinstance(value, ops.Result):
                replaced[value] = results[value.operands[0]][value.position]
        block.body = [value for value in block.body if value not in replaced]
    entry.replace(replaced)
    kernel.callees = []
    simplify(kernel)


def _too_deep(depth: int) -> Failure:
    action = f"made a call within {depth} others, and here the profiler follows no more than that"
    return Failure("crash", "calls too deep to profile", action)


def _split(entry: Function, block: Block, call: ops.Call) -> Block:
    """Gives what follows the call, with a phi for each result."""
    position = block.body.index(call)
    phis = [nodes.Phi(type=type, line=call.line) for type in call.callee.results]
    after = Block(phis, block.body[position + 1 :], block.end)
    del block.body[position:]
    for successor in after.successors:
        successor.rename_predecessor(block, after)
    entry.blocks.append(after)
    return after


def _copy(
    entry: Function, call: ops.Call, after: Block, replaced: dict[Instruction, Value]
) -> list[Block]:
    """Gives the new blocks. Their parameters are to be `replaced` by the call's arguments."""
    callee = call.callee
    blocks = {block: Block() for block in callee.blocks}
    copies = {value: dataclasses.replace(value) for value in callee.instructions()}
    numbered = enumerate(callee.locals, len(entry.locals))
    locals = {region: dataclasses.replace(region, key=number) for number, region in numbered}
    for copy in copies.values():
        copy.operands = [copies[x] if isinstance(x, Instruction) else x for x in copy.operands]
        match copy:
            case ops.Parameter(position):
                replaced[copy] = call.operands[position]
            case ops.Address(region):
                copy.region = locals.get(region, region)
            case ops.Probe(branch=ops.Probe() as branch):
                copy.branch = cast(ops.Probe, copies[branch])
            case nodes.Phi(sources):
                copy.sources = [blocks[source] for source in sources]
            case nodes.Terminator():
                copy.targets = [blocks[target] for target in copy.targets]
    for old, new in blocks.items():
        new.phis = [cast(nodes.Phi, copies[phi]) for phi in old.phis]
        new.body = [copies[value] for value in old.body]
        new.end = cast(nodes.Terminator, copies[old.end])
        if isinstance(new.end, nodes.Return):
            for phi, value in zip(after.phis, new.end.operands, strict=True):
                phi.set_incoming(new, value)
            new.end = nodes.Jump(targets=[after], line=new.end.line)
    entry.locals += locals.values()
    entry.blocks += blocks.values()
    return list(blocks.values())
