"""A tape as plain data and as text: its graph, its listing and its profile."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from gpu_notebook.codegen import ir
from gpu_notebook.graph import composites, text
from gpu_notebook.graph.compiler.plan import Step
from gpu_notebook.graph.primitives import Node
from gpu_notebook.support.wording import counted
from gpu_notebook.tape.program import Program
from gpu_notebook.tensors.graphs import Graph, add_node, equation
from gpu_notebook.tensors.recording import Launch, Recording, Section
from gpu_notebook.tensors.storage import Elements, Storage, View


class Text(str):
    """A string that a notebook shows as it would be printed."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def graph(recording: Recording, program: Program, names: dict[Elements, str]) -> Graph:
    """An operand is a node's id, or the text of a number."""
    nodes: list[dict[str, Any]] = []
    ids: dict[Node | Launch, int] = {}
    latest: dict[Storage, int] = {}
    add = functools.partial(add_node, nodes)

    def read(storage: Storage, reader: Node | Launch) -> int:
        if storage in latest and nodes[latest[storage]]["op"] != "launch":
            return latest[storage]
        earlier = [latest[storage]] if storage in latest else []
        latest[storage] = add("input", earlier, reader, storage, name=names[storage])
        return latest[storage]

    for part in recording.parts:
        if isinstance(part, Section):
            for node in part.nodes:
                if node in part.inputs:
                    ids[node] = read(part.inputs[node], node)
                    continue
                operands = [ids[x] if isinstance(x, Node) else str(x) for x in node.operands]
                ids[node] = add(node.op, operands, node, node, attributes=text.attributes(node))
            for storage, node in part.outputs().items():
                if storage in program.written:
                    nodes[ids[node]]["stores"].append(names[storage])
                    latest[storage] = ids[node]
        else:
            operands = [read(storage, part) for storage in part.read]
            stores = [names[storage] for storage in part.written]
            ids[part] = add("launch", list(operands), part, None, name=part.name, stores=stores)
            latest.update(dict.fromkeys(part.written, ids[part]))
    for view, label in names.items():
        recorded = view.recorded if isinstance(view, View) else None
        if recorded and recorded[1] in ids and label != names[view.base]:
            nodes[ids[recorded[1]]]["stores"].append(label)
    kernels = []
    for step in program.steps:
        inside = [ids[node] for node in step.nodes] if isinstance(step, Step) else [ids[step]]
        shape = list(step.kernel.shape) if isinstance(step, Step) else None
        kernels.append({"name": _name(step), "nodes": inside, "shape": shape})
    return Graph(nodes=nodes, kernels=kernels)


def listing(found: Graph, program: Program) -> Text:
    nodes, kernels = found["nodes"], found["kernels"]
    count = sum(node["op"] != "input" for node in nodes)
    lines, place = [f"Recorded: {counted(count, 'operation')}"], ""
    for node in nodes:
        place, previous = " > ".join([node["phase"], *node["scope"]]), place
        if place != previous:
            lines.append(f"  # {place}")
        lines.append(f"  {equation(node)}")
    scratch = f"{program.plan.arena_bytes:,} bytes of scratch"
    lines += ["", f"Fused: {counted(len(kernels), 'kernel')} on {program.device.name}, {scratch}"]
    for number, kernel in enumerate(kernels):
        over = " over " + " x ".join(map(str, kernel["shape"])) if kernel["shape"] else ""
        lines.append(f"  kernel {number}{over}")
        lines += [f"    {equation(nodes[inside])}" for inside in kernel["nodes"]]
    return Text("\n".join(lines))


class KernelProfile(NamedTuple):
    """One launch. `bytes` and `flops` are the least that it must move and compute."""

    kernels: range
    name: str
    seconds: float
    bytes: int
    flops: int

    @property
    def gb_per_second(self) -> float:
        """The rate at which it moves `bytes`."""
        return self.bytes / max(self.seconds, 1e-9) / 1e9

    @property
    def gflop_per_second(self) -> float:
        """The rate at which it does `flops`."""
        return self.flops / max(self.seconds, 1e-9) / 1e9


class TapeProfile(list[KernelProfile]):
    """One row for each launch. It prints as a table."""

    def __repr__(self) -> str:
        total = sum(row.seconds for row in self)
        lines = [
            f"{'kernel':>7} {'time (us)':>11} {'share':>6} {'GB/s':>8} {'GFLOP/s':>8}  operations"
        ]
        for row in self:
            numbers = (
                f"{row.kernels[0]}-{row.kernels[-1]}" if len(row.kernels) > 1 else row.kernels[0]
            )
            flops = f"{row.gflop_per_second:8.1f}" if row.flops else f"{'':8}"
            share = f"{row.seconds * 1e6:11.1f} {row.seconds / max(total, 1e-9):6.0%}"
            lines.append(f"{numbers:>7} {share} {row.gb_per_second:8.1f} {flops}  {row.name}")
        return "\n".join([*lines, f"{'total':>7} {total * 1e6:11.1f}"])


def profile(program: Program, times: Iterable[tuple[range, float]]) -> TapeProfile:
    rows = TapeProfile()
    for numbers, seconds in times:
        steps = [program.steps[number] for number in numbers]
        nbytes = sum(
            step.nbytes if isinstance(step, Step) else sum(s.memory().nbytes for s in step.storages)
            for step in steps
        )
        flops = sum(step.flops for step in steps if isinstance(step, Step))
        rows.append(KernelProfile(numbers, _name(*steps), seconds, nbytes, flops))
    return rows


def _name(*steps: Step | Launch) -> str:
    ops = collections.Counter(op for step in steps for op in _ops(step))
    return ", ".join(f"{op} x{count}" if count > 1 else op for op, count in ops.items())


def _ops(step: Step | Launch) -> list[str]:
    """A kernel that only rearranges an operand is not named as if it multiplied."""
    if not isinstance(step, Step):
        return [step.name]
    kernel = step.kernel
    work = {s.op for s in kernel.statements() if isinstance(s, ir.Compute | ir.Reduce)}
    only_copies = work == {"copy"} and not kernel.matmul
    rearranged = {"matmul", *composites.TABLE} if only_copies else set()
    return [f"copy for {n.op}" if n.op in rearranged else n.op for n in step.nodes]
