"""Loops in which each thread walks along a row of its own, as in `sum += x[row * n + k]`.

A **walk** is a group whose addresses all move by one small step in each round. If nothing else in
the loop can tell, the elements of many rounds can move at once: loads early, and stores late.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gpu_notebook.emulator.analysis.addresses import as_sum
from gpu_notebook.emulator.analysis.alignment import NO_DEMAND
from gpu_notebook.emulator.analysis.groups import ROW_BYTES, Group, Groups, is_orderly
from gpu_notebook.emulator.analysis.loops import Loop
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Instruction, Region, Value

_MAX_STEP = ROW_BYTES // 4


class Walk(NamedTuple):
    loop: Loop
    step: int  # In elements.
    index_steps: dict[Instruction, int]  # Of the widened indices in the first member's address.
    rivals: set[Region]
    is_constant: bool  # Whether the kernel never writes the array, so long as it has no rival.


def find_walk(groups: Groups, group: Group) -> Walk | None:
    loop = groups.facts.loops.innermost.get(group.block)
    if loop is None or group.length * group.size > ROW_BYTES // 2:
        return None
    found = {index: _step(groups, loop, index.operands[0], {}) for index in group.index_reach()}
    index_steps = {index: step for index, step in found.items() if step is not None}
    step = _step(groups, loop, group.first.operands[0], index_steps)
    if not step or abs(step) > _MAX_STEP or step % group.size:
        return None
    demand = groups.demands.get(group.first, NO_DEMAND)
    if step & demand.low_bits or not (step > 0 or demand.depends_only_on_start):
        return None
    blocks = [block for block in groups.facts.function.blocks if block in loop.blocks]
    body = [value for block in blocks for value in block.body]
    if any(block.pauses for block in blocks) or not all(map(is_orderly, body)):
        return None
    rivals = _rivals(groups, group, step, body)
    if rivals is None or _has_fickle_mask(groups, group, loop):
        return None
    writers = (value for value in groups.places if not isinstance(value, ops.Load))
    written = set(map(groups.facts.pointers.region, writers))
    calls = any(isinstance(value, ops.Call) for value in groups.homes)  # They may write anywhere.
    is_constant = not calls and written.isdisjoint((None, group.region))
    if not is_constant and any(isinstance(value, ops.Atomic) for value in body):
        return None  # It may be a lock, under which threads share the rows.
    rivals |= {region for region in written if region and is_constant}
    return Walk(loop, step // group.size, index_steps, rivals, is_constant)


def _step(groups: Groups, loop: Loop, value: Value, known: Mapping[Instruction, int]) -> int | None:
    """By how much it grows in each round."""
    total = 0
    for term, factor in as_sum(value, groups.homes).terms.items():
        if term in known:
            total += factor * known[term]
        elif isinstance(term, nodes.Phi) and term in loop.header.phis:
            terms, constant = as_sum(term.incoming(loop.latches[0]), groups.homes)
            if terms != {term: 1}:
                return None
            total += factor * constant
        elif not all(isinstance(x, ops.Pure) for x in _inputs(groups, loop, term)):
            return None
    return total


def _inputs(groups: Groups, loop: Loop, value: Instruction) -> set[Instruction]:
    """It and all that it is computed from, as far as they are in the loop."""

    def inside(values: Iterable[Value]) -> list[Instruction]:
        return [x for x in values if isinstance(x, Instruction) and groups.homes[x] in loop.blocks]

    return graph.reachable(inside([value]), lambda user: inside(user.operands))


def _has_fickle_mask(groups: Groups, group: Group, loop: Loop) -> bool:
    """Whether the data may choose other lanes in each round. Each change would move whole rows."""
    schedule = groups.facts.schedule
    if schedule.parked[group.block].isdisjoint(loop.blocks):
        return False
    branches = [
        x.end
        for x in loop.blocks
        if x in schedule.divergent and loop.blocks.issuperset(x.successors)
    ]
    return any(isinstance(x, ops.Load) for end in branches for x in _inputs(groups, loop, end))


def _rivals(groups: Groups, group: Group, step: int, body: list[Instruction]) -> set[Region] | None:
    """None if an access in the loop may conflict with the walk in any launch."""
    rivals = set()
    for other in body:
        if not isinstance(other, ops.Access) or other in group.members:
            continue
        if not group.stores and isinstance(other, ops.Load):
            continue
        region = groups.facts.pointers.region(other)
        if region and region is not group.region:
            rivals.add(region)
            continue
        pairs = [(other, x) if group.stores else (x, other) for x in group.members]
        if not all(_reads_ahead(groups, load, store, step, body) for load, store in pairs):
            return None
    return rivals


def _reads_ahead(
    groups: Groups, load: ops.Access, store: ops.Access, step: int, body: list[Instruction]
) -> bool:
    """Whether the load never sees what the store has written, as in `row[k] *= 2`."""
    read, written = groups.places[load], groups.places[store]
    if not isinstance(load, ops.Load) or read.family != written.family:
        return False
    if groups.overlap(load, store) and body.index(store) < body.index(load):
        return False
    lead = read.offset - (written.offset - step)  # Over the store of the round before.
    return lead >= store.type.size if step > 0 else -lead >= load.type.size
