"""A tape as plain data and as text: its graph, its listing and its profile."""

from __future__ import annotations

import collections
import functools
import re
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any, NamedTuple

from gpu_notebook.codegen import ir
from gpu_notebook.graph import windows
from gpu_notebook.graph.compiler.plan import Step
from gpu_notebook.graph.primitives import Node
from gpu_notebook.tape.program import Program
from gpu_notebook.tape.recording import Launch, Recording, Section
from gpu_notebook.tensors.storage import Elements, Storage, View

_DEEPEST = 16  # A tree goes on from the margin after so many levels.


def is_name(label: str | None) -> bool:
    """A tensor with no name has a label such as `<3>`."""
    return label is not None and not re.fullmatch(r"<\d+>", label)


class Text(str):
    """A string that a notebook shows as it would be printed."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


class Graph(dict[str, Any]):
    """`nodes` and `kernels`, made only of what JSON can hold. It prints as a tree."""

    # For a live view: its tensors by their labels, its tape, and its kernels' numbers there.
    _storages: MutableMapping[str, Elements]
    _tape: Callable[[], Any]
    _kernel_numbers: Sequence[int]
    _kernel_count: int

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (dict(self),), {"_storages": {}, "_tape": type(None)}

    def __repr__(self) -> str:
        nodes = self["nodes"] if self["kernels"] else list(map(_without_labels, self["nodes"]))
        read = {operand for node in nodes for operand in node["operands"] if type(operand) is int}
        roots = collections.deque(
            node["id"] for node in nodes if node["stores"] or node["id"] not in read
        )
        lines, shown = [], set()
        while roots:
            stack: list[tuple[int | str, str, str]] = [(roots.popleft(), "", "")]
            while stack:
                number, branch, indent = stack.pop()
                if isinstance(number, str):
                    lines.append(f"{branch}{number}")
                    continue
                node = nodes[number]
                if node["op"] != "input" and (number in shown or len(indent) >= 3 * _DEEPEST):
                    lines += [
                        f"{branch}%{number} ({'above' if number in shown else 'below'})"
                    ] * bool(branch)
                    roots += [number] * (number not in shown)
                    continue
                shown.add(number)
                lines.append(f"{branch}%{number} {_title(node)}  {_type(node)}{_stores(node)}")
                for place, operand in enumerate(reversed(node["operands"])):
                    first, rest = ("├─ ", "│  ") if place else ("└─ ", "   ")
                    stack.append((operand, indent + first, indent + rest))
        return "\n".join(lines)


def add_node(
    nodes: list[dict[str, Any]], op: str, operands: list[Any], made: Any, typed: Any, **more: Any
) -> int:
    """Gives its id. `made` has its phase and scope, and `typed` its shape and dtype, if any."""
    shape, dtype = (None, None) if typed is None else (list(typed.shape), str(typed.dtype))
    node = {"id": len(nodes), "op": op, "operands": operands, "attributes": "", "name": None}
    node |= {"shape": shape, "dtype": dtype, "phase": made.phase, "scope": list(made.scope)}
    nodes.append({**node, "stores": [], **more})
    return len(nodes) - 1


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
                ids[node] = add(node.op, operands, node, node, attributes=_attributes(node))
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
    kernels = [
        {
            "name": _name(step),
            "nodes": [ids[n] for n in (step.nodes if isinstance(step, Step) else [step])],
        }
        | {"shape": list(step.kernel.shape) if isinstance(step, Step) else None}
        for step in program.steps
    ]
    return Graph(nodes=nodes, kernels=kernels)


def listing(found: Graph, program: Program) -> Text:
    nodes, kernels = found["nodes"], found["kernels"]
    count = sum(node["op"] != "input" for node in nodes)
    lines, place = [f"Recorded: {counted(count, 'operation')}"], None
    for node in nodes:
        if place != (place := [node["phase"], *node["scope"]]):
            lines.append(f"  # {' > '.join(place)}")
        lines.append(f"  {_equation(node)}")
    scratch = f"{program.plan.arena_bytes:,} bytes of scratch"
    lines += ["", f"Fused: {counted(len(kernels), 'kernel')} on {program.device.name}, {scratch}"]
    for number, kernel in enumerate(kernels):
        over = " over " + " x ".join(map(str, kernel["shape"])) if kernel["shape"] else ""
        lines.append(f"  kernel {number}{over}")
        lines += [f"    {_equation(nodes[inside])}" for inside in kernel["nodes"]]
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
            numbers = f"{row.kernels[0]}" + f"-{row.kernels[-1]}" * (len(row.kernels) > 1)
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
    return ", ".join(op + f" x{count}" * (count > 1) for op, count in ops.items())


def _ops(step: Step | Launch) -> list[str]:
    """A kernel that only rearranges an operand is not named as if it multiplied."""
    if not isinstance(step, Step):
        return [step.name]
    kernel = step.kernel
    work = {s.op for s in kernel.statements() if isinstance(s, ir.Compute | ir.Reduce)}
    only_copies = work == {"copy"} and not kernel.matmul
    return [
        "copy for " * (only_copies and (n.op == "matmul" or n.op in windows.OPERANDS)) + n.op
        for n in step.nodes
    ]


def _attributes(node: Node) -> str:
    if node.op in windows.OPERANDS:
        return windows.described(node.attributes)
    labels: Sequence[str | None] = {
        "transpose": ["axes"],
        "slice": ["starts", "steps"],
        "insert": ["strides", "offset"],
        "take": ["axis"],
        "scatter": ["axis"],
        "index": ["length"],
        "matmul": ["transpose_a", "transpose_b"],
        **{op: ["axes"] for op in ("sum", "max", "min")},
    }.get(node.op, [])
    pairs = zip(labels, node.attributes, strict=False)
    return ", ".join(f"{label}={value}" for label, value in pairs if value is not False)


def _without_labels(node: dict[str, Any]) -> dict[str, Any]:
    """Outside a tape nothing else refers to a tensor as `<3>`."""
    name = node["name"] if is_name(node["name"]) else None
    return {**node, "name": name, "stores": list(filter(is_name, node["stores"]))}


def _title(node: dict[str, Any]) -> str:
    return f"{node['op']} {node['name']}" if node["name"] else str(node["op"])


def _type(node: dict[str, Any]) -> str:
    return f"{node['dtype']}{node['shape']}" if node["dtype"] else ""


def _stores(node: dict[str, Any]) -> str:
    return f"  -> {', '.join(node['stores'])}" if node["stores"] else ""


def _equation(node: dict[str, Any]) -> str:
    arguments = [f"%{x}" if type(x) is int else x for x in node["operands"]]
    listed = ", ".join(filter(None, [*arguments, node["attributes"]]))
    call = _title(node) + (f"({listed})" if listed else "")
    return f"%{node['id']} = {call}  {_type(node)}".rstrip() + _stores(node)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
