"""Writing out a loop's first round, so that the others can use what it has loaded."""

from __future__ import annotations

from gpu_notebook.emulator.analysis.loops import Loop, find_loops, invariant_steps
from gpu_notebook.emulator.ir import graph, ops
from gpu_notebook.emulator.ir.nodes import Kernel, Value
from gpu_notebook.emulator.optimising.copying import Plan, write_out
from gpu_notebook.emulator.optimising.loads import (
    ANYWHERE,
    Writes,
    is_plain,
    may_change,
)

_MAX_SIZE = 150  # In instructions.


def peel_loops(kernel: Kernel) -> None:
    """For an inner loop in which each thread reads its own element over and over.

    Moving that load before the loop would change which access fails first, or make one fail that
    the thread never comes to. `share_loads` then takes it out of the other rounds.

    For `for (int i = 0; i < n; i++) x[t] += a[i];` in blocks of 64

        %4: i32 = phi 0 from b0, %16 from b2

    becomes

        %12: i32 = phi 1 from b1, %24 from b3
    """
    loops = find_loops(kernel.entry)
    if not (loops.all and loops.is_reducible):
        return
    writes, outer = Writes(kernel.entry), {loop.parent for loop in loops.all}
    chosen = [loop for loop in loops.all if loop not in outer and _reads_again(loop, writes)]
    if chosen:
        write_out(kernel, loops, dict.fromkeys(chosen, Plan(1, None)))


def _reads_again(loop: Loop, writes: Writes) -> bool:
    inside = {value for block in loop.blocks for value in block.instructions()}
    written = writes.in_loop(loop)
    if len(inside) > _MAX_SIZE or len(loop.latches) > 1 or ANYWHERE in written:
        return False
    body = loop.blocks - {loop.header} or loop.blocks  # A load in the test can simply move.
    updated = [store.operands[0] for store in writes.last_stores(loop.latches[0])]
    return any(
        _is_own(address := load.operands[0])
        and invariant_steps(address, inside) is not None
        and (address in updated or not may_change(writes.memory(load), written))
        for block in filter(loop.always_passes, body)
        for load in block.body
        if isinstance(load, ops.Load) and is_plain(load) and not load.in_texture
    )


def _is_own(address: Value) -> bool:
    sources = graph.sources([address])
    return any(isinstance(v, ops.Special) and v.register.startswith("tid") for v in sources)
