"""A second version of a kernel, for launches in which no gang spans two rows of a flat index."""

from __future__ import annotations

import copy
import functools
from collections.abc import Iterable
from typing import cast

from gpu_notebook.emulator.analysis import lockstep
from gpu_notebook.emulator.analysis.gang import LANES
from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.analysis.ranges import Ranges
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Function, Instruction, Kernel, Value
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.threads.slopes import Slopes
from gpu_notebook.emulator.types import BOOL

_MAX_INSTRUCTIONS = 400  # For the time of a build.
_LANE_BITS = LANES.bit_length() - 1
_WHOLE_GANGS = (1 << 31) - LANES  # The bits that a positive multiple of the lanes may have.


def version_by_divisors(kernel: Kernel) -> None:
    """`i / n` and `i % n` vary, so the accesses that use them must look at each lane.

    If `n` is a multiple of the lanes, the first is uniform and the second linear. So the kernel
    starts with a test of such divisors, and goes on in a copy that writes them as multiples.

    For `a[t % n] = 0;` in blocks of 64

          %7: i32 = srem %2, %6

    becomes

          %1: i32 = and %0, 2147483632
          %2: i32 = lshr %1, 4
          %3: i32 = intrinsic umax %2, 1
          %4: i32 = shl %3, 4
          %5: i1 = compare eq %0, %4
          branch %5, b1, b2
        b1:
          ...
          %8: i32 = select true, %4, 1
          ...
        b2:
    """
    function, block = kernel.entry, kernel.block
    assert block
    is_small = sum(len(each.body) for each in function.blocks) <= _MAX_INSTRUCTIONS
    meets = lockstep.needs_warps(function) or any(each.pauses for each in function.blocks)
    if block[0] % LANES or kernel.callees or meets or not is_small:
        return
    if not (divisors := _row_lengths(kernel)):
        return
    general = function.blocks[0]
    twins, start = _copy(function)
    builder, holds = Builder(function), []
    multiples: dict[Instruction, Value] = {}
    hoisted: dict[Value, Value] = {}
    for divisor in divisors:
        given = _hoisted(builder, divisor, hoisted)
        multiples[twins[divisor]] = multiple = _as_multiple(builder, given)
        holds.append(builder.compare("eq", given, multiple))
    all_hold = functools.reduce(functools.partial(builder.binary, "and"), holds)
    builder.branch(all_hold, start, general)
    function.replace(multiples | _settled_guards(twins.values(), multiples))
    function.blocks = graph.reverse_postorder(builder.block, graph.successors)


def _row_lengths(kernel: Kernel) -> list[Instruction]:
    """The divisors of successive numbers, if they are the same throughout a launch."""
    function, divisors = kernel.entry, _fixed_divisors(kernel.entry)
    if not divisors or not (loops := find_loops(function)).is_reducible:
        return []
    slopes, ranges = Slopes(function, "tid.x"), Ranges.of_kernel(kernel, loops)
    divisions = [value for value in divisors if slopes.of(value.operands[0]) == 1]

    def gains(value: Instruction) -> bool:
        """Negative numbers round the other way, so a gang of those may have two quotients."""
        is_unsigned = value.mnemonic in ("udiv", "urem")
        return is_unsigned or ranges.of(value.operands[0], function.blocks[0]).low >= 0

    if not any(map(gains, divisions)):
        return []
    return list(dict.fromkeys(divisors[value] for value in divisions))


def _fixed_divisors(function: Function) -> dict[Instruction, Instruction]:
    """By their divisions."""
    fixed: set[Value] = set()
    found = {}
    for value in function.instructions():
        if _is_fixed(value, fixed):
            fixed.add(value)
        elif value.mnemonic in ops.DIVISIONS and value.type.bits >= 32:
            divisor = _unguarded(value.operands[1])
            if isinstance(divisor, Instruction) and divisor in fixed:
                found[value] = divisor
    return found


def _is_fixed(value: Instruction, fixed: set[Value]) -> bool:
    if isinstance(value, nodes.Invariant):
        return isinstance(value, ops.Parameter)
    is_computed = isinstance(value, ops.Pure)
    return is_computed and all(isinstance(x, Constant) or x in fixed for x in value.operands)


def _unguarded(divisor: Value) -> Value:
    """Lowering puts 1 in place of a divisor that would trap."""
    match divisor:
        case ops.Select(operands=[_, Constant(_, 1), other] | [_, other, Constant(_, 1)]):
            return _unguarded(other)
    return divisor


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


def _hoisted(builder: Builder, value: Value, known: dict[Value, Value]) -> Value:
    if isinstance(value, Instruction) and value not in known:
        operands = [_hoisted(builder, operand, known) for operand in value.operands]
        known[value] = builder.add(copy.copy(value), value.type, *operands)
    return known.get(value, value)


def _as_multiple(builder: Builder, value: Value) -> Value:
    """The same number if it is a positive one, in a form that shows so."""
    count = builder.binary("lshr", builder.binary("and", value, _WHOLE_GANGS), _LANE_BITS)
    count = builder.add(ops.Intrinsic("umax"), value.type, count, nodes.constant(value.type, 1))
    return builder.binary("shl", count, _LANE_BITS)


def _settled_guards(
    values: Iterable[Instruction], multiples: dict[Instruction, Value]
) -> dict[Instruction, Value]:
    """The tests for 0 and -1."""
    settled: dict[Instruction, Value] = {}
    for value in values:
        match value:
            case ops.Compare("eq" | "ne" as predicate, operands=[left, Constant() as right]):
                if left in multiples and right.signed <= 0:
                    settled[value] = Constant(BOOL, int(predicate == "ne"))
    return settled
