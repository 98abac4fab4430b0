"""Whether a kernel is quicker with one lane, as a plain loop over its threads.

Vectors gain on arithmetic and on adjacent elements. Where each thread mostly moves elements of its
own, as in an array of structs or a sort of its row, they only add packing and unpacking.
"""

from __future__ import annotations

import itertools

from gpu_notebook.emulator.analysis.addresses import as_sum
from gpu_notebook.emulator.analysis.alignment import find_demands
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.gang import Gang
from gpu_notebook.emulator.analysis.groups import Groups
from gpu_notebook.emulator.analysis.loops import Loop, Loops
from gpu_notebook.emulator.emission.runs import MAX_SPACING
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Instruction, Kernel
from gpu_notebook.emulator.threads.hoisting import counting
from gpu_notebook.emulator.threads.slopes import Slopes
from gpu_notebook.emulator.threads.tiles import has_free_threads

ROUNDS = 16  # That a loop is taken to have.
# Costs are in cycles for each thread, roughly as measured on Zen 5.
_VECTOR_STEP, _VECTOR_MOVE, _GATHER, _SCATTER = 0.03, 0.1, 1, 2
_GROUPED_MOVE, _MIN_MEMBERS = 0.4, 6
_STEP, _MOVE, _SLOW_STEP, _UNFORESEEN_BRANCH = 0.25, 0.5, 4, 2
_NEXT_THREAD = 1.0
_WAIT = 4  # For the result of the round before.
_IDLING = 2  # The factor for lanes that have left a loop, and wait for the last.
_MARGIN = 0.83
_MAX_STEP = 16
_SLOW = (*ops.DIVISIONS, "fdiv", "floordivide")


def suits_one_lane(kernel: Kernel, gang: Gang, loops: Loops, long_loops: list[Loop]) -> bool:
    if not has_free_threads(kernel):  # Between barriers, vectors skip idle threads sooner.
        return False
    if any(map(_leaps, long_loops)):  # Lanes may then share cache lines, and rounds cannot.
        return False
    slopes, in_vectors, alone = Slopes(kernel.entry, "tid.x"), 0.0, _NEXT_THREAD
    facts = Divergence(kernel.entry, loops, gang)
    groups = Groups(facts, find_demands(kernel.entry, facts.pointers))
    grouped = {x for each in groups.all if len(each.members) >= _MIN_MEMBERS for x in each.members}
    masked = {
        block for loop in long_loops if _is_elementwise(loop, groups) for block in loop.blocks
    }
    for block in kernel.entry.blocks:
        around = loops.around(block)
        idling = _IDLING if around and _ends_by_data(around[0], slopes) else 1
        rounds = ROUNDS ** len(around)
        costs = (_GROUPED_MOVE if x in grouped else _vector_cost(x, slopes) for x in block.body)
        in_vectors += rounds * idling * sum(costs)
        alone += rounds * sum(map(_scalar_cost, block.body))
        if block not in masked and _branches_by_data(block, slopes):
            alone += rounds * _UNFORESEEN_BRANCH
    for loop in filter(_has_chain, long_loops):
        if not _is_ragged(loop, slopes):  # Such rows are short, and a CPU overlaps their sums.
            alone += _WAIT * ROUNDS ** len(loops.around(loop.header))
    return alone < _MARGIN * in_vectors


def _vector_cost(value: Instruction, slopes: Slopes) -> float:
    if not isinstance(value, ops.Load | ops.Store):
        return _VECTOR_STEP
    slope = slopes.of(value.operands[0])
    if slope is not None and abs(slope) <= MAX_SPACING * value.type.size:
        return _VECTOR_MOVE
    return _GATHER if isinstance(value, ops.Load) else _SCATTER


def _scalar_cost(value: Instruction) -> float:
    match value:
        case ops.Load() | ops.Store():
            return _MOVE
        case ops.Atomic() | ops.Libm() | ops.Intrinsic("sqrt"):
            return _SLOW_STEP
        case nodes.Invariant() | ops.Keep() | ops.Offset() | ops.Cast("sext" | "zext"):
            return 0
        case ops.Arithmetic("add" | "mul" | "shl", operands=[_, nodes.Constant()]):
            return 0  # Most are a part of an address.
    return _SLOW_STEP if value.mnemonic in _SLOW else _STEP


def _is_elementwise(loop: Loop, groups: Groups) -> bool:
    """Whether no round seems to depend on another. LLVM then makes masks of its branches."""
    accesses = [x for block in loop.blocks for x in block.body if isinstance(x, ops.Access)]
    region, places = groups.facts.pointers.region, groups.places
    if len(loop.header.phis) > 1 or counting(loop) is None:
        return False
    return all(
        region(load) is not region(store) or places[load].offset == places[store].offset
        for load, store in itertools.product(accesses, repeat=2)
        if isinstance(load, ops.Load) and isinstance(store, ops.Store)
    )


def _ends_by_data(loop: Loop, slopes: Slopes) -> bool:
    exits = (block for block in loop.blocks if not loop.blocks.issuperset(block.successors))
    return any(_branches_by_data(block, slopes) for block in exits)


def _is_ragged(loop: Loop, slopes: Slopes) -> bool:
    """Whether each thread has loaded its bound, as for a row of a sparse matrix."""
    return _ends_by_data(loop, slopes) and counting(loop) is not None


def _branches_by_data(block: Block, slopes: Slopes) -> bool:
    sources = graph.sources(block.end.operands)
    return any(isinstance(x, ops.Load) and slopes.of(x) != 0 for x in sources)


def _leaps(loop: Loop) -> bool:
    """Whether a counter has a large step, or an unknown one as in a grid-stride loop."""
    inside = {value for block in loop.blocks for value in block.body}
    for phi in loop.header.phis:
        if not phi.type.is_float:
            terms, step = as_sum(phi.incoming(loop.latches[0]), inside)
            if phi in terms and (len(terms) > 1 or abs(step) > _MAX_STEP):
                return True
    return False


def _has_chain(loop: Loop) -> bool:
    """Whether it carries more than counters from round to round."""
    inside = {value for block in loop.blocks for value in block.body}
    carried = inside & graph.sources(phi.incoming(loop.latches[0]) for phi in loop.header.phis)
    return any(isinstance(value, ops.Load) or value.type.is_float for value in carried)
