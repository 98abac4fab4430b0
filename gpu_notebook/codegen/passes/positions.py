"""Gives each position of a front end's routine a thread.

Threads lie along three axes, or in one line where the output is too narrow or too long for that.
A Require becomes a report to the fault buffer, and names become identifiers. What remains has no
`position` and no `variables`, like the routines of tapes.

    at (x, y, z, number)            x, y, z = the thread's place in the grid
      require ok, site 1 (i)   ->   if x >= width or y >= height: return
                                    number = (z * height + y) * width + x
                                    if not ok:
                                      atomic minimum of fault[0] and number
                                      if fault[1] == number: fault[2], fault[3] = 1, i
                                      return
"""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects import Dialect
from gpu_notebook.codegen.ir import Dim3
from gpu_notebook.codegen.passes.writing import Value, Writer
from gpu_notebook.support.integers import ceil_divide

_WARP = 32
_MAX_NAME = 24
_WANTED, _DETAILS = 1, 2  # Places in the fault buffer.


class Layout(NamedTuple):
    """What the code depends on, of the way that its threads are launched."""

    is_in_a_line: bool = False  # Whether they are numbered in one line, not along three axes.
    block: Dim3 | None = None  # If the code states it.


def geometry(dialect: Dialect, sizes: Dim3, max_grid: Dim3) -> tuple[Layout, Dim3, Dim3]:
    """With the grid and the block. A line that is too long for a grid has several rows."""
    (x, y, z), threads = sizes, dialect.threads
    width = _WARP if y >= threads // _WARP else threads
    block = width, threads // width, 1
    grid = ceil_divide(x, width), ceil_divide(y, block[1]), z
    fits = all(length <= limit for length, limit in zip(grid, max_grid, strict=True))
    is_in_a_line = not fits or (y * z > 1 and x <= width // 2)
    if is_in_a_line:
        blocks = ceil_divide(x * y * z, threads)
        rows = ceil_divide(blocks, max_grid[0]) or 1
        grid, block = (ceil_divide(blocks, rows), rows, 1), (threads, 1, 1)
    return Layout(is_in_a_line, block if dialect.states_block else None), grid, block


def identifier(text: str, number: int) -> str:
    """Any user's name as one that is no keyword or macro, and that `number` makes unique."""
    return f"{re.sub('[^a-z]', '', text.lower())[:_MAX_NAME] or 'v'}_{number}"


def on_threads(routine: ir.Routine, layout: Layout, fixed: Mapping[int, int]) -> ir.Routine:
    """The `fixed` numbers are constants in the code, and their parameters are ignored."""
    code, numbers = Writer.after(routine), {}
    for name, dtype in routine.numbers.items():
        if name in fixed:
            code.add(ir.Compute(name, dtype, "copy", (ir.Constant(dtype, str(fixed[name])),)))
            name = code.new(dtype)
            code.names[name] = "unused"
        numbers[name] = dtype
    _place(code, routine, layout)
    for name, dtype in routine.variables.items():
        code.add(ir.Declare(name, dtype, ir.Constant(dtype, "0")))
    code.body += code.rewrite(routine.body, functools.partial(_reported, code, routine))
    if routine.checks_loops:
        code.effect("check_loops")
    return dataclasses.replace(
        routine,
        buffers={n: (identifier(x, n) + "p", dtype) for n, (x, dtype) in routine.buffers.items()},
        numbers=numbers,
        position=(),
        variables={},
        body=code.body,
        names={n: identifier(name, n) for n, name in code.names.items()},
        block=layout.block,
    )


def _place(code: Writer, routine: ir.Routine, layout: Layout) -> None:
    x, y, z, number = (Value(code, name, "int32") for name in routine.position)
    width, height, depth = (Value(code, name, "int32") for name in list(routine.numbers)[:3])

    def define(position: Value, value: Value) -> None:
        code.names.setdefault(position.name, "")
        code.add(ir.Compute(position.name, "int32", "copy", (value.operand,)))

    if layout.is_in_a_line:
        define(number, code.op("int32", "line"))
        define(x, number % width)
        define(y, number // width % height)
        define(z, number // width // height)
        with code.only_if(z >= depth):
            code.effect("return")
        return
    for position, axis in ((x, "x"), (y, "y"), (z, "z")):
        define(position, code.op("int32", axis))
    # Signed, or two equal sizes become one test of bits, from which no range is learnt.
    with code.only_if((x >= width) | (y >= height)):
        code.effect("return")
    code.assume_natural(x)
    code.assume_natural(y)
    define(number, (z * height + y) * width + x)


def _reported(code: Writer, routine: ir.Routine, require: ir.Instruction) -> ir.Instruction | None:
    if not isinstance(require, ir.Require):
        return require
    fault, position = routine.fault, routine.position[3]
    assert fault is not None
    with code.when(code.emit("bool", "not", require.condition)):
        code.add(ir.Atomic(None, "minimum", fault, position))
        wanted = code.load("int64", fault, _WANTED).operand
        with code.when(code.emit("bool", "equal", wanted, code.cast("int64", position))):
            details = ir.Constant("int64", str(require.site)), *require.values
            for place, detail in enumerate(details, _DETAILS):
                code.store(fault, place, Value(code, code.cast("int64", detail), "int64"))
        if routine.checks_loops:
            code.effect("check_loops")
        code.effect("return")
    return None
