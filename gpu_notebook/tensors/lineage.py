"""A tensor's history as a graph."""

from __future__ import annotations

from collections.abc import Sequence

from gpu_notebook.support.weak import WeakValues
from gpu_notebook.tensors.autograd import trace_of
from gpu_notebook.tensors.graphs import Graph, add_node
from gpu_notebook.tensors.origins import Trace
from gpu_notebook.tensors.tensor import Tensor


def graph_of(tensor: Tensor) -> Graph:
    graph, ids = Graph(nodes=[], kernels=[]), dict[object, int]()
    graph._storages, graph._tape = WeakValues({}), type(None)
    for trace in _in_order(trace_of(tensor)):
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
