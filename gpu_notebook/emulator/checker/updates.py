"""Finding a load and a store that update one element, and the atomic that does the same.

`int old = *a; *a = old + n;` is an update, by `atomicAdd`. So is `if (n > *a) *a = n;`, by
`atomicMax`.
"""

from __future__ import annotations

from typing import NamedTuple

from gpu_notebook.cpu_runtime.abi import Atomic
from gpu_notebook.emulator.checker.flow import Flow
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Instruction, Value

ATOMICS = {
    Atomic.XCHG: "atomicExch",
    Atomic.CMPXCHG: "atomicCAS",
    Atomic.ADD: "atomicAdd",
    Atomic.FADD: "atomicAdd",
    Atomic.SUB: "atomicSub",
    Atomic.FSUB: "atomicSub",
    Atomic.AND: "atomicAnd",
    Atomic.OR: "atomicOr",
    Atomic.XOR: "atomicXor",
    Atomic.MAX: "atomicMax",
    Atomic.UMAX: "atomicMax",
    Atomic.MIN: "atomicMin",
    Atomic.UMIN: "atomicMin",
    Atomic.UINC_WRAP: "atomicInc",
    Atomic.UDEC_WRAP: "atomicDec",
}
EXTREME_INTRINSICS = dict.fromkeys(("smax", "umax", "maxnum"), "atomicMax")
EXTREME_INTRINSICS |= dict.fromkeys(("smin", "umin", "minnum"), "atomicMin")
_WIDTH_CASTS = ("trunc", "zext", "sext", "fptrunc", "fpext")
_OTHER = ""


class Update(NamedTuple):
    loads: list[ops.Load]
    store: ops.Store
    atomic: str  # The one that does the same, for some type. Empty if none does.
    guard: Block | None  # The condition that tests the old value, if that is its only use.
    has_neighbours: bool  # Whether it reads other elements of its array too.


def update_with(flow: Flow, access: ops.Access) -> Update | None:
    """The update that an access is a part of."""
    for store in flow.accesses:
        if isinstance(store, ops.Store) and flow.are_alike(store, access):
            update = _update(flow, store)
            if update and (access is store or access in update.loads):
                return update
            is_beside = set(flow.conditions(access)) == set(flow.conditions(store))
            if update and is_beside and isinstance(access, ops.Load):  # As in `x[*a] = n; ++*a;`.
                return update._replace(loads=[*update.loads, access])
    return None


def _update(flow: Flow, store: ops.Store) -> Update | None:
    conditions = flow.conditions(store)
    made_of = flow.ingredients(store.operands[1])
    sources = flow.sources(store.operands[1], *(block.end for block in conditions))
    others = sources - flow.ingredients(store.operands[0])
    reads = [v for v in flow.accesses if isinstance(v, ops.Load) and v in others]
    loads = [load for load in reads if flow.are_alike(load, store)]
    has_neighbours = any(v not in loads and flow.region(v) is flow.region(store) for v in reads)
    if not made_of.isdisjoint(loads):
        return Update(loads, store, _by_steps(flow, loads, made_of), None, has_neighbours)
    for condition in reversed(conditions):
        is_if_true = flow.homes[store] in flow.side(condition, condition.successors[:1])
        for test in flow.ingredients(condition.end):
            if name := _by_test(flow, loads, test, store.operands[1], is_if_true):
                return Update(loads, store, name, condition, has_neighbours)
    return None


def _by_steps(flow: Flow, loads: list[ops.Load], made_of: set[Instruction]) -> str:
    """From the operations between the old value and the new."""
    olds: list[Instruction] = [*made_of.intersection(loads)]
    steps = graph.reachable(olds, lambda value: made_of.intersection(flow.users[value]))
    names = {name for step in steps.difference(olds) for name in _step(flow, loads, step, steps)}
    if names == {"atomicInc", "atomicAdd"}:
        return "atomicInc"
    if names == {"atomicSub", "atomicAdd"}:
        return "atomicAdd"
    return names.pop() if len(names) == 1 else _OTHER


def _step(
    flow: Flow, loads: list[ops.Load], step: Instruction, steps: set[Instruction]
) -> list[str]:
    places = [place for place, operand in enumerate(step.operands) if operand in steps]
    match step:
        case ops.Keep() | ops.Compare():
            return []
        case ops.Cast(opcode) if opcode in _WIDTH_CASTS:
            return []
        case nodes.Phi():
            tests = [b for b in flow.choosers(step) if flow.ingredients(b.end).intersection(loads)]
            if tests and (arm := tests[0].successors[0]) in step.sources:
                rest = next(v for v in step.operands if v is not step.incoming(arm))
                return [_choice(flow, loads, tests[0].end.operands[0], step.incoming(arm), rest)]
            return [] if len(places) == len(step.operands) else [_OTHER]
        case ops.Select() if 0 in places:
            return [_choice(flow, loads, *step.operands)]
        case ops.Select():
            return [] if places == [1, 2] else [_OTHER]
        case ops.Arithmetic("sub" | "fsub") if places == [0]:
            return ["atomicSub"]
        case ops.Arithmetic("add" | "fadd" | "and" | "or" | "xor" as opcode) if len(places) == 1:
            return [ATOMICS[Atomic[opcode.upper()]]]
        case ops.Intrinsic("fma" | "fmuladd") if places == [2]:
            return ["atomicAdd"]
        case ops.Intrinsic(name) if len(places) == 1:
            return [EXTREME_INTRINSICS.get(name, _OTHER)]
    return [_OTHER]


def _choice(flow: Flow, loads: list[ops.Load], test: Value, yes: Value, no: Value) -> str:
    """For `test ? yes : no`."""
    if no in loads or yes in loads:
        return _by_test(flow, loads, test, yes if no in loads else no, no in loads)
    wraps = isinstance(test, ops.Compare) and test.predicate == "uge" and test.operands[0] in loads
    return "atomicInc" if wraps and yes == Constant(yes.type, 0) else _OTHER


def _by_test(flow: Flow, loads: list[ops.Load], test: Value, new: Value, is_if_true: bool) -> str:
    """For an element that gets the `new` value if a test is true, or else if it is false."""
    if not isinstance(test, ops.Compare):
        return _OTHER
    left, right = (bool(flow.ingredients(value).intersection(loads)) for value in test.operands)
    relation = test.predicate[-2:]
    if left == right:
        return _OTHER
    if relation in ("eq", "ne"):
        return "atomicCAS" if (relation == "eq") == is_if_true else "atomicExch"
    if flow.formula(test.operands[left]) != flow.formula(new):
        return _OTHER
    is_new_larger = (relation[0] == "g") != left
    return "atomicMax" if is_new_larger == is_if_true else "atomicMin"
