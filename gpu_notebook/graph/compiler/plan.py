"""The passes in order, and their result: kernels, and where their arguments lie."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpu_notebook.backends.interface import Buffer, Device
from gpu_notebook.codegen import ir
from gpu_notebook.codegen.tuning import Tuning
from gpu_notebook.graph.compiler import building, fusion, lowering, memory
from gpu_notebook.graph.compiler.statements import Value
from gpu_notebook.graph.composites import windows
from gpu_notebook.graph.primitives import Check, Node

ARENA, FAULT = -1, -2


class Place(NamedTuple):
    home: int  # A tensor's number, ARENA or FAULT.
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
    fuses: bool = True,
    earlier: Plan | None = None,
) -> Plan:
    """Tensors go by numbers. With `earlier`, the steps are added to that plan."""
    statements, values = lowering.lower(nodes, inputs, outputs, tuning)
    # The terms of windows are too many to store, even outside a tape.
    fuses = fuses or nodes[-1].op in windows.OPERANDS
    groups = fusion.fuse(statements, tuning, fuses)
    memory.settle_outputs(groups, values)
    stored, arena_bytes = memory.lay_out(groups)
    plan = earlier or Plan([], 0, {})
    plan.arena_bytes = max(plan.arena_bytes, arena_bytes)
    has_checks = bool(plan.checks) or any(statement.check for statement in statements)
    for group in groups:
        site = len(plan.checks) + 1
        if check := group.statements[0].check:
            plan.checks[site] = check
        is_guarded = has_checks and any(s.result.home is not None for s in group.statements)
        kernel, arguments = building.build(group, stored, site, is_guarded)
        places = [_place(argument, stored) for argument in arguments]
        nodes = list(dict.fromkeys(statement.node for statement in group.statements))
        plan.steps.append(Step(kernel, places, nodes, _traffic(group, stored), _flops(group)))
    return plan


def _place(argument: building.Argument, stored: Mapping[Value, int | None]) -> Place:
    value, first = argument
    if value is None:
        return Place(FAULT, 0, 16)
    home, start = (ARENA, stored[value] or 0) if value.home is None else (value.home, 0)
    return Place(
        home, start + first * value.dtype.itemsize, start + value.size * value.dtype.itemsize
    )


def _traffic(group: fusion.Group, stored: Mapping[Value, int | None]) -> int:
    results = {statement.result for statement in group.statements}
    touched: dict[Value, int] = {}
    for statement in group.statements:
        for position, (source, layout) in enumerate(statement.reads):
            if isinstance(source, Value) and source not in results:
                count = math.prod(length for length, stride in layout.runs if stride)
                count = statement.size if statement.op == "take" and position == 0 else count
                touched[source] = max(touched.get(source, 0), min(count, source.size))
        if statement.result in stored:
            touched[statement.result] = min(statement.result.size, statement.size)
    return sum(count * value.dtype.itemsize for value, count in touched.items())


def _flops(group: fusion.Group) -> int:
    if (sliding := group.statements[0].sliding) and group.statements[0].result.dtype.kind == "f":
        return sliding.geometry.terms * (1 if "pool" in sliding.op else 2)
    return sum(
        statement.size * (2 * p.depth // p.parts if (p := statement.product) else 1)
        for statement in group.statements
        if statement.result.dtype.kind == "f" and statement.op not in ("copy", "take", "astype")
    )


class Memory:
    """A plan's memory on a device."""

    def __init__(self, device: Device, plan: Plan, tensors: Sequence[Buffer]) -> None:
        self._device, self._checks = device, plan.checks
        self._homes = dict(enumerate(tensors))
        if plan.arena_bytes:
            self._homes[ARENA] = device.allocate(plan.arena_bytes)
        if plan.checks:
            self._homes[FAULT] = device.allocate(16)
            device.zero(self._homes[FAULT])

    def buffers(self, step: Step) -> list[Buffer]:
        return [
            self._device.part(self._homes[home], start, end) for home, start, end in step.places
        ]

    def raise_fault(self) -> None:
        """Waits for the device if the plan has any index to check."""
        if self._checks:
            fault = np.empty(2, np.int64)
            self._device.download(self._homes[FAULT], fault)
            if fault[0]:
                self._device.zero(self._homes[FAULT])
                raise self._checks[int(fault[0])].error(int(fault[1]))
