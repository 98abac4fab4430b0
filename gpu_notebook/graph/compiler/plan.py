"""The passes in order, and their result: kernels, and where their arguments lie."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpu_notebook.backends.interface import Buffer, Device
from gpu_notebook.codegen import ir
from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.graph import text
from gpu_notebook.graph.compiler import building, fusion, lowering, memory
from gpu_notebook.graph.compiler.statements import Statement, Value
from gpu_notebook.graph.primitives import Check, Node
from gpu_notebook.support import debugging

ARENA, FAULT = -1, -2
_FAULT_BYTES = 16  # Two int64: the site of the check that failed, and its index.


class Place(NamedTuple):
    buffer: int  # A tensor's number, ARENA or FAULT.
    start: int  # In bytes.
    end: int


class Step(NamedTuple):
    kernel: ir.Kernel
    places: list[Place]
    nodes: list[Node]
    nbytes: int  # The least that it must read and write.
    flops: int


@dataclass
class Plan:
    steps: list[Step]
    arena_bytes: int
    checks: dict[int, Check]  # By site.


def make_plan(
    nodes: Sequence[Node],
    inputs: Mapping[Node, int],
    outputs: Mapping[int, Node],
    tuning: Tuning,
    earlier: Plan | None = None,
) -> Plan:
    """Tensors go by numbers. With `earlier`, the steps are added to that plan."""
    debugging.dump("graph", lambda: text.graph(nodes, inputs, outputs))
    statements, values = lowering.lower(nodes, inputs, outputs, tuning)
    debugging.dump("statements", lambda: "\n".join(map(str, statements)))
    groups = fusion.fuse(statements, tuning)
    debugging.dump("groups", lambda: "\n".join(map(str, groups)))
    memory.place_outputs(groups, values)
    arena = memory.allocate(groups)
    debugging.dump("memory plan", lambda: memory.text(groups, arena))
    plan = earlier or Plan([], 0, {})
    plan.arena_bytes = max(plan.arena_bytes, arena.nbytes)
    has_checks = bool(plan.checks) or any(statement.check for statement in statements)
    for group in groups:
        site = len(plan.checks) + 1
        if check := group.statements[0].check:
            plan.checks[site] = check
        is_guarded = has_checks and any(s.result.tensor is not None for s in group.statements)
        kernel, arguments = building.build(group, arena, site, is_guarded)
        places = [_place(argument, arena) for argument in arguments]
        origins = list(dict.fromkeys(statement.node for statement in group.statements))
        flops = sum(map(_flops, group.statements))
        plan.steps.append(Step(kernel, places, origins, _traffic(group, arena), flops))
    return plan


def _place(argument: building.Argument, arena: memory.Arena) -> Place:
    value, first = argument
    if value is None:
        return Place(FAULT, 0, _FAULT_BYTES)
    buffer, start = (ARENA, arena.offsets[value]) if value.tensor is None else (value.tensor, 0)
    itemsize = value.dtype.itemsize
    return Place(buffer, start + first * itemsize, start + value.size * itemsize)


def _traffic(group: fusion.Group, arena: memory.Arena) -> int:
    results = {statement.result for statement in group.statements}
    touched: dict[Value, int] = {}
    for statement in group.statements:
        for position, (source, elements) in enumerate(statement.reads):
            if isinstance(source, Value) and source not in results:
                is_gathered = statement.op == "take" and position == 0
                count = statement.size if is_gathered else elements.size_without_broadcasts
                touched[source] = max(touched.get(source, 0), min(count, source.size))
        if arena.is_stored(statement.result):
            touched[statement.result] = min(statement.result.size, statement.size)
    return sum(count * value.dtype.itemsize for value, count in touched.items())


def _flops(statement: Statement) -> int:
    if statement.result.dtype.kind != "f" or statement.op in ("copy", "take", "astype"):
        return 0
    if statement.matmul:
        return statement.size * (2 * statement.matmul.depth // statement.matmul.parts)
    return statement.flops if statement.composite else statement.size


class Memory:
    """A plan's memory on a device."""

    def __init__(self, device: Device, plan: Plan, tensors: Sequence[Buffer]) -> None:
        self._device, self._checks = device, plan.checks
        self._buffers = dict(enumerate(tensors))
        if plan.arena_bytes:
            self._buffers[ARENA] = device.allocate(plan.arena_bytes)
        if plan.checks:
            self._buffers[FAULT] = device.allocate(_FAULT_BYTES)
            device.zero(self._buffers[FAULT])

    def buffers(self, step: Step) -> list[Buffer]:
        return [self._device.part(self._buffers[n], start, end) for n, start, end in step.places]

    def raise_fault(self) -> None:
        """Waits for the device if the plan has any index to check."""
        if self._checks:
            fault = np.empty(2, np.int64)
            self._device.download(self._buffers[FAULT], fault)
            if fault[0]:
                self._device.zero(self._buffers[FAULT])
                raise self._checks[int(fault[0])].error(int(fault[1]))
