"""Finding the loads for which an old value does no harm, since it only makes a thread repeat work.

The load in `if (n > *a) atomicMax(a, n);` is such a look, and so is that in `if (!a[n]) a[n] = 1;`.
The one in `if (!a[n]) { a[n] = 1; atomicAdd(x, 1); }` is not: two threads may both count.
"""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import Atomic
from gpu_notebook.emulator.checker.flow import Flow
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Instruction, Space, Value

_EXTREMES = (Atomic.MAX, Atomic.MIN, Atomic.UMAX, Atomic.UMIN)
_REPEATABLE = (*_EXTREMES, Atomic.AND, Atomic.OR, Atomic.CMPXCHG)
_KEEPERS = (ops.Access, nodes.Phi, ops.Offer, ops.Tally, ops.Print, ops.Call, nodes.Return)


def find_looks(flow: Flow) -> dict[ops.Load, list[ops.Access]]:
    """Each with the writes that it is meant to meet."""
    writes = [v for v in flow.accesses if _may_be_repeatable(v)]
    regions = {flow.region(v) for v in writes if flow.space(v) is not Space.LOCAL}
    looks: dict[ops.Load, list[ops.Access]] = {}
    deciders: list[Instruction] = [
        v for v in flow.homes if isinstance(v, (nodes.Branch, ops.Atomic))
    ]
    tested = graph.reachable(deciders, _computed_from)
    loads = [v for v in flow.accesses if isinstance(v, ops.Load) and v in tested]
    loads = [v for v in loads if flow.region(v) in regions]
    for load in reversed(loads):  # An outer one may count on an inner one.
        if partners := _partners(flow, load, looks):
            looks[load] = partners
    return looks


def _computed_from(value: Instruction) -> list[Instruction]:
    operands = [] if isinstance(value, (ops.Load, nodes.Phi)) else value.operands
    return [operand for operand in operands if isinstance(operand, Instruction)]


def _may_be_repeatable(value: ops.Access) -> bool:
    """A quick test, so that most kernels need no other."""
    if isinstance(value, ops.Atomic):
        return value.operation in (*_REPEATABLE, Atomic.XCHG, Atomic.ADD)
    if not isinstance(value, ops.Store):
        return False
    stored = value.operands[1]
    return not isinstance(stored, ops.Arithmetic) or stored.opcode not in ops.FLOAT_OPCODES


def _partners(
    flow: Flow, load: ops.Load, inner: dict[ops.Load, list[ops.Access]]
) -> list[ops.Access]:
    def onward(value: Instruction) -> list[Instruction]:
        return flow.users[value] if isinstance(value, ops.Pure) else []

    uses = graph.reachable(flow.users[load], onward)
    tests = [flow.homes[use] for use in uses if isinstance(use, nodes.Branch)]
    keepers = {use for use in uses if isinstance(use, _KEEPERS)}
    if not tests and not any(isinstance(use, ops.Atomic) for use in keepers):
        return []
    blocks = {block for test in tests for block in flow.decided[test]}
    writes = [v for v in flow.accesses if not isinstance(v, ops.Load)]
    writes = [v for v in writes if flow.homes[v] in blocks or v in keepers]
    near = [v for v in writes if flow.region(v) is flow.region(load)]
    if swaps := [v for v in near if _does(v, Atomic.CMPXCHG) and flow.are_alike(v, load)]:
        return swaps  # It decides, whatever the load gave.
    extremes = [v for v in near if _does(v, *_EXTREMES) and v.operands[0] not in uses]
    met = {v for look, found in inner.items() if flow.homes[look] in blocks for v in found}
    partners = [v for v in near if v in extremes or v in met or flow.are_alike(v, load)]
    stores = [v for v in partners if isinstance(v, ops.Store) and v.operands[0] not in uses]
    if not partners or not keepers.issubset([*extremes, *stores]):
        return []
    atomics = [v for v in partners if isinstance(v, ops.Atomic)]

    def is_settled(value: Instruction) -> bool:
        """Whether the result of an atomic decides on it."""
        return not flow.sources(*(b.end for b in flow.conditions(value))).isdisjoint(atomics)

    tested = flow.ingredients(*(block.end for block in flow.decided))
    writes = [v for v in writes if v not in atomics or v not in tested]  # Those decide anew.
    effects = [v for block in blocks for v in block.body if isinstance(v, (ops.Print, ops.Call))]
    if all(_is_repeatable(flow, v) or is_settled(v) for v in (*writes, *effects)):
        return [] if any(_leaves_a_mark(flow, test, atomics) for test in tests) else partners
    return []


def _does(value: Instruction, *operations: Atomic) -> bool:
    return isinstance(value, ops.Atomic) and value.operation in operations


def _is_repeatable(flow: Flow, value: Instruction) -> bool:
    """Whether it is all the same if two threads do it, or one."""
    if isinstance(value, ops.Store):
        return flow.space(value) is not Space.LOCAL and _is_one_value(flow, value)
    is_flag = _does(value, Atomic.XCHG) and not flow.indices(value.operands[1])
    return is_flag or _does(value, *_REPEATABLE)


def _is_one_value(flow: Flow, store: ops.Store) -> bool:
    """Whether all threads store the same, as under `if (a[t] == n)` they do with `a[t] + 1`."""
    fixed = set()
    for block in flow.conditions(store):
        test = block.end.operands[0]
        if isinstance(test, ops.Compare) and test.predicate in ("eq", "ne"):
            unequal = flow.side(block, [block.successors[test.predicate == "eq"]])
            if flow.homes[store] not in unequal and not all(map(flow.indices, test.operands)):
                fixed |= set(map(flow.formula, test.operands))

    def is_fixed(value: Value) -> bool:
        loads = (v for v in flow.ingredients(value) if isinstance(v, ops.Load))
        changes = flow.indices(value) or flow.region(store) in map(flow.region, loads)
        return flow.formula(value) in fixed or not changes

    stored = store.operands[1]
    parts = stored.operands if isinstance(stored, ops.Arithmetic) else []
    return is_fixed(stored) or (bool(parts) and all(map(is_fixed, parts)))


def _leaves_a_mark(flow: Flow, test: Block, atomics: list[ops.Atomic]) -> bool:
    """Whether a variable shows afterwards which way the thread went."""
    join = flow.joins[test]
    marks = [phi for phi in join.phis if test in flow.choosers(phi)] if join else []
    return any(flow.sources(phi).isdisjoint(atomics) for phi in marks)
