"""Combines a value over a team of threads, and gives every member the result.

The team first narrows its values to a few: by shuffles within each warp, or where there are no
warps through shared memory. Every member then gathers those few in the same order, so all agree to
the last bit. `spreading.py` chooses the teams, and writes each thread's own share of the loop.

    total, over 64 neighbours   ->  for bits in 1, 2, 4, 8, 16: total += shuffle(total, bits)
                                    partials[thread] = total; barrier
                                    first = thread / 64 * 64
                                    total = partials[first] + partials[first + 32]; barrier
"""

from __future__ import annotations

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.passes.teams import THREADS
from gpu_notebook.codegen.passes.writing import Grid, Value
from gpu_notebook.support import dtypes

_MAX_GATHERED = 16  # The square root of THREADS, so that neither of the two rounds is longer.


def combined(op: str, total: Value, value: Value) -> Value:
    """The order of a sum of floats is ours to choose, so it needs no guard against reordering."""
    is_float_sum = op == "add" and dtypes.of(total.dtype).is_float
    return total.code.op(total.dtype, "+" if is_float_sum else op, total, value)


def across_team(code: Grid, op: str, value: Value, team: int, apart: int) -> Value:
    """The numbers of a team's threads are `apart` apart. All threads of the block must get here."""
    total, thread = code.variable("total", value.dtype, value), code.thread
    span, warp = team * apart, code.dialect.warp
    if warp:
        code.effect("warp_barrier")
        bits = apart
        while bits < min(span, warp):
            shuffled = code.op(total.dtype, "shuffle", total, code.value(bits))
            total.set(combined(op, total, shuffled))
            bits *= 2
        if span <= warp:
            return total
    partials = code.shared(f"partials_{dtypes.of(total.dtype).short}", total.dtype, THREADS)

    def gather(first: Value, count: int, spacing: int) -> None:
        total.set(partials.at(first))
        unroll = ir.Unroll.FULLY if code.dialect.wants_unrolling else ir.Unroll.NO
        with code.loop("other", count - 1, unroll) as other:
            total.set(combined(op, total, partials.at(first + (other + 1) * spacing)))

    partials.set(total, thread)
    code.effect("barrier")
    count = span // max(apart, warp) if warp else min(team, _MAX_GATHERED)
    if not warp and team > count:
        with code.only_if(thread % span < count * apart):
            gather(thread, team // count, count * apart)
            partials.set(total, thread)
        code.effect("barrier")
    gather(code.let("first", thread // span * span + thread % apart), count, max(apart, warp))
    code.effect("barrier")
    return total
