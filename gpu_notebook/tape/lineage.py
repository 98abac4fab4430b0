"""The graph of one tensor, as the part of a tape's graph that leads to it."""

from __future__ import annotations

from gpu_notebook.tape.tape import recorded_tapes
from gpu_notebook.tensors.graphs import Graph
from gpu_notebook.tensors.tensor import Tensor


def graph_in_tape(tensor: Tensor) -> Graph | None:
    for tape in recorded_tapes():
        if not tensor._is_variable() and tensor._storage.base in tape._recording.storages():
            whole = tape.graph()
            for label in map(tape._names().get, (tensor._storage, tensor._storage.base)):
                if ends := [node["id"] for node in whole["nodes"] if label in node["stores"]]:
                    return _ancestors(whole, ends[-1])
    return None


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
