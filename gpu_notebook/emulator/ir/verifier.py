"""Checks that a function is well formed, so that a faulty pass is caught where it ran.

Edges and phis must agree, operands must have the right types, and each value must be defined on
every way to its uses. Blocks that cannot be reached may hold anything, until `simplify` drops them.
It runs only under `gn.debug()` and in tests.
"""

from __future__ import annotations

from collections.abc import Iterator

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Function, Instruction
from gpu_notebook.emulator.ir.printer import print_function
from gpu_notebook.emulator.types import BOOL, I32, I64, Scalar

in_all_compiles = False  # The tests set it.
_TARGET_COUNTS = {nodes.Jump: 1, nodes.Pause: 1, nodes.Branch: 2, nodes.Return: 0, nodes.Fail: 0}


def verify(function: Function, stage: str) -> None:
    """Raises AssertionError, with the function printed and the first faulty instruction marked."""
    faulty, problem = next(_problems(function), (None, ""))
    if problem:
        text = print_function(function, lambda value: "<- here" if value is faulty else "")
        raise AssertionError(f"invalid IR {stage}: {problem}\n{text}")


def _problems(function: Function) -> Iterator[tuple[Instruction, str]]:
    """Each check counts on those before it."""
    homes, blocks = function.homes(), set(function.blocks)
    for block in function.blocks:
        if len(blocks.intersection(block.successors)) != _TARGET_COUNTS[type(block.end)]:
            yield block.end, "the targets are too few, too many or not in the function"
    before = graph.predecessors(function.blocks)
    seen: set[Instruction] = set()
    for block in graph.reverse_postorder(function.blocks[0], graph.successors):
        for phi in block.phis:
            if len(phi.sources) != len(before[block]) or set(phi.sources) != set(before[block]):
                yield phi, "the sources are not the block's predecessors"
        for value in block.instructions():
            if value in seen:
                yield value, "it is defined twice"
            if [operand.type for operand in value.operands] != _operand_types(value, function):
                yield value, "the operands have the wrong number or types"
            defined = homes if isinstance(value, nodes.Phi) else seen
            if any(isinstance(x, Instruction) and x not in defined for x in value.operands):
                yield value, "an operand is not defined before it"
            seen.add(value)
    for value in graph.live_in(function)[function.blocks[0]]:
        yield value, "a way to one of its uses goes round it"


def _operand_types(value: Instruction, function: Function) -> list[Scalar]:
    own, given = value.type, [operand.type for operand in value.operands]
    match value:
        case ops.Arithmetic("fneg") | ops.Keep():
            return [own]
        case ops.Arithmetic() | ops.FloorDivide():
            return [own, own]
        case ops.Offset() | ops.Print() | ops.Tell() | ops.Spoil() | ops.Derived():
            return [I64, I64]
        case ops.Compare() | ops.AllBelow():
            return given[:1] * 2
        case ops.Select():
            return [BOOL, own, own]
        case ops.Load() | ops.Declare() | ops.ScreenDeclare():
            return [I64]
        case ops.ScreenAccess():
            return [I64, *given[1:]]
        case ops.Atomic(abi.Atomic.CMPXCHG):
            return [I64, own, own]
        case ops.Store() | ops.Atomic():
            return [I64, own]
        case ops.Service():
            return [I64] * len(given)
        case ops.Warp() | ops.Offer() | ops.TrackCopies() | ops.ScreenWarp():
            return [I32] * len(given)
        case ops.Exchange() | ops.Exchanged() | ops.Deposit():
            return given[:1] * len(given)
        case ops.Require(failure) if failure.explain or isinstance(failure, nodes.IndexFailure):
            return [BOOL, I64, I64]
        case ops.Require() | ops.Tally() | ops.Lock() | nodes.Branch():
            return [BOOL]
        case nodes.Phi(sources):
            return [own] * len(sources)
        case ops.Call(callee):
            return callee.parameters
        case nodes.Return():
            return function.results
        case ops.Cast() | ops.Result() | ops.Intrinsic() | ops.Libm() | ops.Probe():
            return given
    return []
