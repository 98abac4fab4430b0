"""Profiling a launch on `cpu`, whichever device the kernel is for, without changing its data."""

from __future__ import annotations

import math
import numbers
import reprlib
from typing import TYPE_CHECKING, Any

from gpu_notebook.backends.counts import Choice, Counted, Counts
from gpu_notebook.backends.interface import Device, Function, LaunchShape
from gpu_notebook.backends.selection import resolve
from gpu_notebook.cpu_runtime.abi import WARP
from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.cuda.unit import Unit
from gpu_notebook.kernels import shapes
from gpu_notebook.kernels.arguments import Call
from gpu_notebook.tutor.profile import Profile

if TYPE_CHECKING:
    from gpu_notebook.kernels.launch import Compiled


def profile(compiled: Compiled, shape: LaunchShape, call: Call, block: Any, warp: Any) -> Profile:
    name, cpu = compiled.signature.name, resolve("cpu")
    chosen, counted = Choice(0, 0), Counted({}, [], {}, {})
    if all(shape.grid):
        chosen = Choice(_block_number(name, block, shape), _warp_number(name, warp, shape))
        if compiled.device is cpu:
            arguments = call.stage()
            with cpu.restoring(call.written() + compiled.variables.writable()):
                counted = compiled.function.profile(shape, arguments, chosen)
        else:
            function = _rebuilt(compiled, cpu)
            shapes.check(name, shape, cpu.limits, function)
            counted = function.profile(shape, call.stage_copies(cpu), chosen)
    busy = {line: counts for line, counts in counted.lines.items() if line and counts != Counts()}
    lines, total = dict(sorted(busy.items())), sum(counted.lines.values(), Counts())
    source, device = compiled.variables.unit.source.text, compiled.device.name
    return Profile(name, cpu.name, lines, total, source, shape, device, chosen, counted)


def _rebuilt(compiled: Compiled, cpu: Device) -> Function:
    """Another device's kernel, with copies of its variables as they are now."""
    name, original = compiled.signature.name, compiled.variables.unit
    unit = Unit(cpu, original.source.text, original.defines, original.source.options)
    template, bracket, rest = name.partition("<")
    try:
        program, found = unit.instantiate(template, bracket + rest) if bracket else unit.build()
        wanted = {symbol: found[symbol] for symbol in found if found[symbol].name == name}
        if not wanted:
            raise CompileError(f"there the source has no kernel `{name}`")
        (function,) = program.functions(wanted).values()
    except CompileError as error:
        problem = f"the profiler runs on cpu, for which {name} does not compile:\n{error}"
        raise CompileError(problem, error.line) from None
    compiled.variables.copy_to(program, cpu)
    return function


def _block_number(kernel: str, block: Any, shape: LaunchShape) -> int:
    """From a `blockIdx`, or from a position among all the blocks."""
    if not isinstance(block, tuple | list):
        return _index(kernel, "block", block, math.prod(shape.grid), "the grid")
    if not 1 <= len(block) <= 3:
        raise ValueError(f"{kernel}: `block` has 1 to 3 indices, not {len(block)}.")
    x, y, z = (
        _index(kernel, "block", index, size, f"the grid's {axis}")
        for axis, index, size in zip("xyz", [*block, 0, 0], shape.grid, strict=False)
    )
    return (z * shape.grid[1] + y) * shape.grid[0] + x


def _warp_number(kernel: str, warp: Any, shape: LaunchShape) -> int:
    threads = math.prod(shape.block)
    return _index(kernel, "warp", warp, math.ceil(threads / WARP), f"a block of {threads} threads")


def _index(kernel: str, what: str, value: Any, count: int, whole: str) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{kernel}: `{what}` takes integers, not {reprlib.repr(value)}.")
    if not -count <= int(value) < count:
        has = f"{what}s 0 to {count - 1}" if count > 1 else f"only {what} 0"
        raise ValueError(f"{kernel}: there is no {what} {value}: {whole} has {has}.")
    return int(value) % count
