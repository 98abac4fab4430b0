"""Loops that only let time pass, for as long in every thread.

A GPU's threads go through such a delay side by side. Here they take turns, so all but the first
may move their clock on instead of waiting. `runtime/clock.h` does that.
"""

from __future__ import annotations

from gpu_notebook.emulator.analysis.loops import Loop, find_loops
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Kernel

_SAME_IN_ALL_THREADS = ops.Arithmetic, ops.Cast, ops.Compare, ops.Select, ops.Parameter, ops.Clock


def number_delays(kernel: Kernel) -> None:
    """Give a number to the reading of the clock in each, as in `while (clock64() < end);`."""
    if not any(isinstance(value, ops.Clock) for value in kernel.entry.instructions()):
        return
    loops = find_loops(kernel.entry)
    if loops.is_reducible:
        for number, reading in enumerate(filter(None, map(_delaying, loops.all)), 1):
            reading.delay = number


def _delaying(loop: Loop) -> ops.Clock | None:
    inside = {value for block in loop.blocks for value in block.instructions()}
    quiet = ops.Pure, nodes.Phi, nodes.Jump, nodes.Branch
    match [value for value in inside if not isinstance(value, quiet)]:
        case [ops.Clock() as reading]:
            deciding = graph.sources(v for block in loop.blocks for v in block.end.operands)
            is_alike = all(
                isinstance(value, _SAME_IN_ALL_THREADS)
                or (isinstance(value, nodes.Phi) and value in inside)
                for value in deciding
            )
            counts = any(phi in graph.sources(phi.operands) for b in loop.blocks for phi in b.phis)
            if reading in deciding and is_alike and not counts:
                return reading
    return None
