"""Finding the accesses that cannot change a result, whatever other threads do meanwhile.

`Body b = a[n]; *x = b.x;` reads `b.v` too, but nothing uses that. Where `*a = min(*a, n);` leaves
the value as it is, it does no more than `if (n < *a) *a = n;`.
"""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import Role
from gpu_notebook.emulator.checker.flow import Flow
from gpu_notebook.emulator.checker.updates import EXTREME_INTRINSICS
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Instruction, Region, Value

_SATURATING = ("and", "or", *EXTREME_INTRINSICS)


def unused_loads(flow: Flow) -> list[ops.Load]:
    """Their values reach nothing, or only local variables from which they go no further."""
    prints = (v for v in flow.homes if isinstance(v, ops.Print))
    printed = {flow.pointers.origin(operand) for v in prints for operand in v.operands}
    private = set(flow.function.locals).difference(flow.pointers.lost, printed)
    stored: dict[Region | None, list[Value]] = {region: [] for region in private}
    needed: list[Value] = []
    for value in flow.homes:
        if isinstance(value, ops.Store) and flow.region(value) in private:
            needed.append(value.operands[0])
            stored[flow.region(value)].append(value.operands[1])
        elif not isinstance(value, (ops.Pure, nodes.Phi)):
            needed += value.operands

    def inputs(value: Value) -> list[Value]:
        if isinstance(value, ops.Load):
            return stored.pop(flow.region(value), [])
        return value.operands if isinstance(value, Instruction) else []

    used = graph.reachable(needed, inputs)
    loads = (v for v in flow.accesses if isinstance(v, ops.Load) and not v.is_volatile)
    return [load for load in loads if load not in used]


def choosing_stores(flow: Flow) -> list[ops.Store]:
    """Each is made to leave, at times, the value that it has just read there.

    It could then undo another thread's write, but that races with the read, if the read is plain.
    So loads must have their roles first.
    """
    stores = (v for v in flow.accesses if isinstance(v, ops.Store) and not v.is_volatile)
    return [store for store in stores if _may_keep(flow, store)]


def _may_keep(flow: Flow, store: ops.Store) -> bool:
    choice = store.operands[1]
    if not isinstance(choice, Instruction):
        return False
    home = flow.homes[choice]
    match choice:
        case ops.Load():  # As for a member of a struct that is written back whole.
            options: list[tuple[Value, Block]] = [(choice, home)]
        case nodes.Phi() if all(loop.header is not home for loop in flow.loops.all):
            options = list(zip(choice.operands, choice.sources, strict=True))
        case ops.Select():
            options = [(option, home) for option in choice.operands[1:]]
        case ops.Arithmetic(name) | ops.Intrinsic(name) if name in _SATURATING:
            options = [(option, home) for option in choice.operands]
        case _:
            return False
    loads = [option for option, _ in options if isinstance(option, ops.Load)]
    if any(flow.region(v) is flow.region(store) and not flow.are_alike(v, store) for v in loads):
        return False  # A step of a reduction or a sort, which other data would not leave alone.
    return any(
        isinstance(old, ops.Load)
        and old.role in (Role.READ, Role.COPY)
        and flow.are_alike(old, store)
        and not _pauses_between(flow, flow.homes[old], chosen_in)
        and not _pauses_between(flow, home, flow.homes[store])
        for old, chosen_in in options
    )


def _pauses_between(flow: Flow, first: Block, last: Block) -> bool:
    """Past a barrier, a store of the old value could undo another thread's write."""
    if not flow.pauses:
        return False
    before = graph.predecessors(flow.function.blocks)
    ways = graph.reachable([last], lambda block: () if block is first else before[block])
    return any(block.pauses for block in ways if block is not last)
