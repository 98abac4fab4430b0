"""Unsigned indices that wrap only in threads which never use them."""

from __future__ import annotations

from gpu_notebook.emulator.analysis import intervals
from gpu_notebook.emulator.analysis.intervals import Interval
from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.analysis.ranges import Ranges
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Kernel, Value

_MAX_STEPS = 48  # Instructions that are looked into, for one condition or index.
_Guard = tuple[Value, Interval]  # A branch's flag, and what it was.


def widen_as_signed(kernel: Kernel) -> None:
    """`threadIdx.x - 1` is huge in the first lane, so the lanes' addresses would not be adjacent.

    If the branches on the way keep such threads out, the index is as well read as signed.

    For `if (threadIdx.x > 0) a[threadIdx.x - 1] = n;` in blocks of 64

        %4: i32 = add %2, -1
        %5: i64 = zext %4

    becomes

        %4: i32 = add %2, -1
        %5: i64 = sext %4
    """
    function = kernel.entry
    casts = [
        (value, block)
        for block in function.blocks
        for value in block.body
        if isinstance(value, ops.Cast) and value.opcode == "zext" and not value.cannot_wrap
        if value.operands[0].type.bits == 32
    ]
    if casts and (loops := find_loops(function)).is_reducible:
        ranges, guards = Ranges.of_kernel(kernel, loops), _guards(function)
        for cast, block in casts:
            if _is_natural(cast.operands[0], block, ranges, guards[block]):
                cast.opcode = "sext"


def _guards(function: Function) -> dict[Block, set[_Guard]]:
    """Those that are on every way to each block."""
    before, found = graph.predecessors(function.blocks), {function.blocks[0]: set[_Guard]()}

    def leaving(source: Block, target: Block) -> set[_Guard]:
        if not isinstance(source.end, nodes.Branch):
            return found[source]
        outcome = intervals.TRUE if target is source.successors[0] else intervals.FALSE
        return found[source] | {(source.end.operands[0], outcome)}

    for block in function.blocks[1:]:
        found[block] = set.intersection(*(leaving(s, block) for s in before[block] if s in found))
    return found


def _is_natural(index: Value, block: Block, ranges: Ranges, guards: set[_Guard]) -> bool:
    """Whether only the first few threads along x make it negative, and a guard stops them."""

    def among(threads: Interval, value: Value) -> Interval:
        def given(part: Value) -> Interval | None:
            if isinstance(part, ops.Special) and part.register == "tid.x":
                return threads
            is_computed = isinstance(part, ops.Pure) and part.operands
            return None if is_computed else ranges.of(part, block)

        return intervals.of_expression(value, given, _MAX_STEPS)

    few, last = -ranges.of(index, block).low, ranges.specials["tid.x"].high
    if not 0 < few <= last or among(Interval(few, last), index).low < 0:
        return False
    stopped = ((among(Interval(0, few - 1), flag), outcome) for flag, outcome in guards)
    return any(found.is_exact and found != outcome for found, outcome in stopped)
