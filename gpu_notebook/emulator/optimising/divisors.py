"""A second version of a kernel, for gangs that lie within one row of a flat index."""

from __future__ import annotations

import copy
import functools
from typing import cast

from gpu_notebook.emulator.analysis import lockstep
from gpu_notebook.emulator.analysis.gang import LANES
from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Function, Instruction, Kernel, Value
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.threads.slopes import Slopes
from gpu_notebook.emulator.threads.vectors import long_loops
from gpu_notebook.emulator.types import BOOL

_MAX_INSTRUCTIONS = 400  # For the time of a build.
_MIN_CONSTANT = 3 * LANES  # With shorter rows, too many gangs span two.


def version_by_divisors(kernel: Kernel) -> None:
    """`i / n` and `i % n` vary, so the accesses that use them must look at each lane.

    Yet in most gangs the first is uniform, and the second linear. So the kernel starts with a test
    of that, and goes on in a copy that uses such divisions in place of its own.

    For `a[t % n] = 0;` in blocks of 64

          %7: i32 = srem %2, %6

    becomes

          %6: i32 = urem %0, %5 [has_one_quotient]
          %7: i1 = compare sgt %1, 0
          %8: i1 = allbelow %0, 2147483647
          %9: i1 = allbelow %6, %5
          ...
          branch %12, b1, b2
    """
    function = kernel.entry
    is_small = sum(len(block.body) for block in function.blocks) <= _MAX_INSTRUCTIONS
    meets = lockstep.needs_warps(function) or any(block.pauses for block in function.blocks)
    divisions = _of_flat_indices(function) if is_small and not (meets or kernel.callees) else []
    if not divisions or not _would_gain(kernel, divisions):
        return
    general = function.blocks[0]
    twins, start = _copy(function)
    marked = [cast(ops.Arithmetic, twins[division]) for division in divisions]
    for division in marked:
        division.opcode = "urem" if division.opcode.endswith("rem") else "udiv"
        division.has_one_quotient = True
    function.replace({x: x.operands[2] for x in twins.values() if _may_negate(x)})
    builder = Builder(function)
    hoisted: dict[Value, Value] = {}
    tests = [test for division in marked for test in _tests(builder, division, hoisted)]
    function.replace({division: _hoisted(builder, division, hoisted) for division in marked})
    all_hold = functools.reduce(functools.partial(builder.binary, "and"), tests)
    builder.branch(all_hold, start, general)
    function.blocks = graph.reverse_postorder(builder.block, graph.successors)


def _of_flat_indices(function: Function) -> list[Instruction]:
    """The divisions of successive numbers by one, if a thread can make them as it starts."""
    early: set[Value] = set()
    found = []
    for value in function.instructions():
        is_known = all(isinstance(x, Constant) or x in early for x in value.operands)
        if isinstance(value, ops.Pure) and is_known:
            early.add(value)
            if value.mnemonic in ops.DIVISIONS and _may_be_a_row(value.operands[1]):
                found.append(value)
    if not found:
        return []
    slopes = Slopes(function, "tid.x")
    return [value for value in found if list(map(slopes.of, value.operands)) == [1, 0]]


def _would_gain(kernel: Kernel, divisions: list[Instruction]) -> bool:
    """Whether they lead to an address, where the kernel spends its time."""
    function, loops = kernel.entry, find_loops(kernel.entry)
    if not loops.is_reducible:
        return False
    busy = [block for loop in long_loops(kernel, loops) for block in loop.blocks]
    accesses = (
        x for block in busy or function.blocks for x in block.body if isinstance(x, ops.Access)
    )

    def sources(value: Value) -> list[Value]:
        return value.operands if isinstance(value, ops.Pure | nodes.Phi) else []

    return not graph.reachable((x.operands[0] for x in accesses), sources).isdisjoint(divisions)


def _may_be_a_row(length: Value) -> bool:
    """One that is known to be whole gangs needs no test."""
    if isinstance(length, Constant):
        return length.signed >= _MIN_CONSTANT and length.signed % LANES > 0
    return True


def _unguarded(divisor: Value) -> Value:
    """Lowering puts 1 in place of a divisor that would trap."""
    match divisor:
        case ops.Select(operands=[_, Constant(_, 1), other] | [_, other, Constant(_, 1)]):
            return _unguarded(other)
    return divisor


def _may_negate(value: Instruction) -> bool:
    """Whether it gives a marked quotient, unless the divisor is -1."""
    match value:
        case ops.Select(
            operands=[
                ops.Compare("eq", operands=[left, Constant(signed=-1)]),
                _,
                ops.Arithmetic(has_one_quotient=True, operands=[_, divisor]),
            ]
        ):
            return left is _unguarded(divisor)
    return False


def _copy(function: Function) -> tuple[dict[Instruction, Instruction], Block]:
    """Adds a twin of each block. Gives those of the instructions, and that of the entry."""
    twins = {value: copy.copy(value) for value in function.instructions()}
    blocks = {block: Block() for block in function.blocks}
    for twin in twins.values():
        twin.operands = [x if isinstance(x, Constant) else twins[x] for x in twin.operands]
    for old, new in blocks.items():
        new.body = [twins[value] for value in old.body]
        new.phis = [cast(nodes.Phi, twins[phi]) for phi in old.phis]
        new.end = cast(nodes.Terminator, twins[old.end])
        new.end.targets = [blocks[target] for target in old.successors]
        for phi in new.phis:
            phi.sources = [blocks[source] for source in phi.sources]
    function.blocks += blocks.values()
    return twins, blocks[function.blocks[0]]


def _tests(builder: Builder, division: Instruction, hoisted: dict[Value, Value]) -> list[Value]:
    """That neither number is negative, and that the first lane's remainder has room to grow."""
    top, bottom = (_hoisted(builder, operand, hoisted) for operand in division.operands)
    rest = builder.add(ops.Arithmetic("urem", has_one_quotient=True), top.type, top, bottom)
    largest = nodes.constant(top.type, (1 << top.type.bits - 1) - 1)
    return [
        builder.compare("sgt", _unguarded(bottom), 0),
        builder.add(ops.AllBelow(), BOOL, top, largest),
        builder.add(ops.AllBelow(), BOOL, rest, bottom),
    ]


def _hoisted(builder: Builder, value: Value, known: dict[Value, Value]) -> Value:
    if isinstance(value, Instruction) and value not in known:
        operands = [_hoisted(builder, operand, known) for operand in value.operands]
        known[value] = builder.add(copy.copy(value), value.type, *operands)
    return known.get(value, value)
