"""From the loop IR to source: the order of the passes, and the dumps of `gn.debug()`."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, ParamSpec, TypeVar

from gpu_notebook.codegen import ir, printer
from gpu_notebook.codegen.dialects import Dialect
from gpu_notebook.codegen.passes import breaks, chaining, positions, rounding, spreading, tiling
from gpu_notebook.codegen.passes.writing import Grid
from gpu_notebook.support import debugging, dtypes

ENTRY = "run"  # The name of a tape's function. In a program, a number follows it.

_P = ParamSpec("_P")
_T = TypeVar("_T")
_STRUCT_ALIGNMENT = 8
_MAX_SHARED = 256


class Code(NamedTuple):
    """A function that takes its pointers and then, unless that would be empty, one struct.

    In a dialect without pointers it takes allocations, as bytes, and the struct starts with a
    uint64 for each buffer: the byte at which it starts in its allocation.
    """

    text: str
    pointers: tuple[str, ...]  # Their dtypes.
    struct_bytes: int


class Printed(NamedTuple):
    code: Code
    numbers: bytes  # The rest of the struct.
    blocks: int


def print_kernels(
    dialect: Dialect,
    kernels: Sequence[ir.Kernel],
    lifts: bool,
    blocks_to_fill: int,
    aliases: Mapping[int, int] | None = None,
) -> Printed:
    """One kernel, or a chain of small ones. If it `lifts`, the text serves other sizes too."""
    debugging.dump("loop IR", lambda: "\n".join(map(ir.kernel_text, kernels)))
    if tuned := [kernel.composite.op for kernel in kernels if kernel.composite]:
        raise NotImplementedError(f"{tuned[0]} is in Tuning.composites, but has no tuned kernel")
    first, buffers = kernels[0], [dtype for kernel in kernels for dtype in kernel.buffers]
    code = Grid(dialect, buffers, lifts)
    if first.matmul:
        blocks = tiling.tile(code, first, blocks_to_fill)
    elif len(kernels) == 1:
        blocks = spreading.spread(code, first)
    else:
        chaining.in_turn(code, kernels)
        blocks = 1
    routine = code.routine(aliases or {})
    if first.matmul:  # Two blocks hide each other's barriers, if their sums fit the registers.
        resident = 2 if dtypes.of(first.matmul.dtype).size <= 4 else 1
        routine = dataclasses.replace(
            routine, fuses=True, may_overlap=False, resident_blocks=resident
        )
    numbers = bytes(code.lifted) + bytes(-len(code.lifted) % _STRUCT_ALIGNMENT)
    if routine.starts:
        buffers = ["uint8"] * len({routine.aliases.get(n, n) for n in routine.buffers})
    finish = _finish_shared if lifts else _finish  # Sizes that it serves give equal routines.
    text, struct_bytes = finish(dialect, ENTRY, routine), 8 * len(routine.starts) + len(numbers)
    return Printed(Code(text, tuple(buffers), struct_bytes), numbers, blocks)


def print_routine(
    dialect: Dialect,
    name: str,
    routine: ir.Routine,
    layout: positions.Layout,
    fixed: Mapping[int, int],
) -> str:
    """One from a front end. The `fixed` numbers are compiled in."""
    debugging.dump("loop IR", lambda: ir.routine_text(routine))
    routine = positions.on_threads(routine, layout, fixed)
    if not dialect.has_goto:
        routine = breaks.with_breaks(routine)
    return _finish(dialect, name, routine)


def _finish(dialect: Dialect, name: str, routine: ir.Routine) -> str:
    if dialect.reorders_floats and not routine.fuses:
        routine = rounding.rounded_apart(routine)
    debugging.dump("loop IR after its passes", lambda: ir.routine_text(routine))
    text = printer.function(dialect, name, routine)
    debugging.dump(dialect.name, lambda: text)
    return text


def cached(function: Callable[_P, _T], size: int | None = None) -> Callable[_P, _T]:
    """Like `functools.lru_cache`. While debugging is on it always calls, so stages are dumped."""
    remembering: Callable[..., _T] = functools.lru_cache(size)(function)

    def call(*arguments: _P.args, **keywords: _P.kwargs) -> _T:
        return (function if debugging.is_on() else remembering)(*arguments, **keywords)

    return call


_finish_shared = cached(_finish, _MAX_SHARED)
