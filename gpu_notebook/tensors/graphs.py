"""The graph of a tensor or a tape as plain data, and its nodes as text."""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

from gpu_notebook.support.weak import WeakValues
from gpu_notebook.tensors.origins import Trace
from gpu_notebook.tensors.storage import Elements

_MAX_DEPTH = 16  # A tree goes on from the margin after so many levels.


def is_name(label: str | None) -> bool:
    """A tensor with no name has a label such as `<3>`."""
    return label is not None and not re.fullmatch(r"<\d+>", label)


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
                if node["op"] != "input" and (number in shown or len(indent) >= 3 * _MAX_DEPTH):
                    where = "above" if number in shown else "below"
                    if branch:
                        lines.append(f"{branch}%{number} ({where})")
                    if number not in shown:
                        roots.append(number)
                    continue
                shown.add(number)
                lines.append(f"{branch}%{number} {_title(node)}  {type_text(node)}{_stores(node)}")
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


def graph_of_history(end: Trace) -> Graph:
    graph, ids = Graph(nodes=[], kernels=[]), dict[object, int]()
    graph._storages, graph._tape = WeakValues({}), type(None)
    for trace in _in_order(end):
        if _identity(trace) in ids:
            continue
        number = ids[_identity(trace)] = len(ids)
        storage, is_leaf = trace.storage(), trace.op == "input"
        label = (storage and storage.name) or f"<{number}>"
        if storage is not None:
            if label in graph._storages:
                label += f"#{number}"
            graph._storages[label] = storage
        operands = [x if isinstance(x, str) else ids[_identity(x)] for x in trace.operands]
        stores = [label] if storage is not None and not is_leaf else []
        name = label if is_leaf else None
        add_node(graph["nodes"], trace.op, operands, trace, trace, name=name, stores=stores)
    return graph


def _identity(trace: Trace) -> object:
    """Each use of a leaf has a trace of its own, but they share one weak reference."""
    return id(trace.storage) if trace.op == "input" else trace


def _in_order(end: Trace) -> Sequence[Trace]:
    found, seen = [end], {end}
    for trace in found:
        fresh = [x for x in trace.operands if not isinstance(x, str) and x not in seen]
        seen.update(fresh)
        found += fresh
    return sorted(found, key=lambda trace: trace.time)


def _without_labels(node: dict[str, Any]) -> dict[str, Any]:
    """Outside a tape nothing else refers to a tensor as `<3>`."""
    name = node["name"] if is_name(node["name"]) else None
    return {**node, "name": name, "stores": list(filter(is_name, node["stores"]))}


def _title(node: dict[str, Any]) -> str:
    return f"{node['op']} {node['name']}" if node["name"] else str(node["op"])


def type_text(node: Mapping[str, Any]) -> str:
    return f"{node['dtype']}{node['shape']}" if node["dtype"] else ""


def _stores(node: dict[str, Any]) -> str:
    return f"  -> {', '.join(node['stores'])}" if node["stores"] else ""


def equation(node: dict[str, Any]) -> str:
    arguments = [f"%{x}" if type(x) is int else x for x in node["operands"]]
    listed = ", ".join(filter(None, [*arguments, node["attributes"]]))
    call = _title(node) + (f"({listed})" if listed else "")
    return f"%{node['id']} = {call}  {type_text(node)}".rstrip() + _stores(node)
