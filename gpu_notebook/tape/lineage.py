"""The graph of one tensor: from its tape if it has one, and else from its history."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gpu_notebook.support.weak import WeakValues
from gpu_notebook.tape.tape import recorded_tapes
from gpu_notebook.tensors.graphs import Graph, add_node

if TYPE_CHECKING:
    from gpu_notebook.tensors.autograd import Trace
    from gpu_notebook.tensors.tensor import Tensor


def graph_of(tensor: Tensor, trace: Trace) -> Graph:
    for tape in recorded_tapes():
        if not tensor._is_variable() and tensor._storage.base in tape._recording.storages():
            whole = tape.graph()
            for label in map(tape._names().get, (tensor._storage, tensor._storage.base)):
                if ends := [node["id"] for node in whole["nodes"] if label in node["stores"]]:
                    return _ancestors(whole, ends[-1])
    return _traced(trace)


def _ancestors(whole: Graph, end: int) -> Graph:
    needed = {end}
    for node in reversed(whole["nodes"]):
        if node["id"] in needed:
            needed.update(x for x in node["operands"] if type(x) is int)
    ids = {old: new for new, old in enumerate(sorted(needed))}
    nodes = [whole["nodes"][old] for old in ids]
    nodes = [
        {**n, "id": ids[n["id"]], "operands": [ids.get(x, x) for x in n["operands"]]} for n in nodes
    ]
    kernels = {
        number: {**kernel, "nodes": inside}
        for number, kernel in enumerate(whole["kernels"])
        if (inside := [ids[old] for old in kernel["nodes"] if old in ids])
    }
    part = Graph(nodes=nodes, kernels=list(kernels.values()))
    vars(part).update(vars(whole), _kernel_numbers=list(kernels))
    return part


def _traced(end: Trace) -> Graph:
    graph, ids = Graph(nodes=[], kernels=[]), dict[object, int]()
    graph._storages, graph._tape = WeakValues({}), type(None)
    for trace in _in_order(end):
        if _identity(trace) in ids:
            continue
        number = ids[_identity(trace)] = len(ids)
        storage, is_leaf = trace.storage(), trace.op == "input"
        label = (storage and storage.name) or f"<{number}>"
        if storage is not None:
            label += f"#{number}" * (label in graph._storages)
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
