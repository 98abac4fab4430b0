"""Working out beforehand what can be known, and dropping what is not needed."""

from __future__ import annotations

import functools
from collections.abc import Hashable

from gpu_notebook.emulator.analysis.loops import find_loops
from gpu_notebook.emulator.analysis.ranges import Ranges
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Constant, Function, Instruction, Kernel, Value
from gpu_notebook.emulator.lowering.simplify import simplify
from gpu_notebook.emulator.optimising.identities import narrowed, simplified


def fold_constants(kernel: Kernel) -> None:
    """Integer arithmetic is done or made simpler, as far as constants and intervals allow.

    What a block computes twice is computed once. Nothing is shared between blocks: LLVM does that,
    and here it would only give more values to keep across barriers. An access that cannot leave its
    array is marked, and needs no check.

    For `__shared__ int s[8]; if (t < 256) s[t / 8] = n;` in blocks of 64

          %2: i1 = compare slt %1, 256
          branch %2, b1, b2
        b1:
          %3: i32 = sdiv %1, 8

    becomes

          %3: i32 = udiv %1, 8
          %4: i64 = sext %3 [cannot_wrap]
          %5: i64 = mul %4, 4
          %6: i64 = offset %2, %5
          store %6, %0 [alignment=4, is_in_bounds]
    """
    function = kernel.entry
    _share_invariants(function)
    _fold_plainly(function)
    if (loops := find_loops(function)).is_reducible:
        _fold_by_ranges(function, Ranges(kernel, loops))
    simplify(kernel)
    graph.drop_unused(function)


def formula(value: Instruction, operands: list[Value]) -> tuple[object, ...]:
    """Equal for pure instructions that compute the same."""
    own = (item for name, item in vars(value).items() if name not in ("operands", "line"))
    return type(value), *own, *operands


def _share_invariants(function: Function) -> None:
    known: dict[Hashable, Instruction] = {}
    repeats: dict[Instruction, Value] = {}
    for block in function.blocks:
        for value in block.body:
            if isinstance(value, nodes.Invariant):
                first = known.setdefault(formula(value, []), value)
                if first is not value:
                    repeats[value] = first
        block.body = [value for value in block.body if not isinstance(value, nodes.Invariant)]
    function.blocks[0].body[:0] = known.values()
    function.replace(repeats)


def _fold_plainly(function: Function) -> None:
    """It comes first, since a loop's rounds are counted before its body is looked at."""
    replaced: dict[Instruction, Value] = {}
    for block in function.blocks:
        known: dict[Hashable, Value] = {}
        for value in block.body:
            if isinstance(value, ops.Pure):
                _update(value, replaced)
                new = simplified(value)
                if new is value:
                    new = known.setdefault(formula(value, value.operands), value)
                if new is not value:
                    replaced[value] = new
        block.body = [value for value in block.body if value not in replaced]
    function.replace(replaced)


def _fold_by_ranges(function: Function, ranges: Ranges) -> None:
    replaced: dict[Instruction, Value] = {}
    for block in function.blocks:
        ranges.enter(block)
        interval = functools.partial(ranges.of, block=block)
        for value in block.body:
            _update(value, replaced)
            if isinstance(value, ops.Pure):
                result, new = ranges.note(value, block), simplified(value)
                if new is value:
                    new = narrowed(value, result, interval)
                if new is not value:
                    replaced[value] = new
            elif isinstance(value, ops.Access):
                value.is_in_bounds = ranges.is_in_bounds(value, block)
        block.body = [v for v in block.body if v not in replaced and not _always_holds(v)]
    function.replace(replaced)


def _update(value: Instruction, replaced: dict[Instruction, Value]) -> None:
    value.operands = [x if isinstance(x, Constant) else replaced.get(x, x) for x in value.operands]


def _always_holds(value: Instruction) -> bool:
    return isinstance(value, ops.Require) and value.operands[0] == nodes.TRUE
