"""Recorded nodes as text, for listings and for the debug switch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gpu_notebook.graph import composites
from gpu_notebook.graph.primitives import REDUCTIONS, Node

# The names of a primitive's first attributes. Its result's shape and dtype show the others.
_LABELS = {
    "transpose": ["axes"],
    "slice": ["starts", "steps"],
    "insert": ["strides", "offset"],
    "take": ["axis"],
    "scatter": ["axis"],
    "index": ["length"],
    "matmul": ["transpose_a", "transpose_b"],
} | {op: ["axes"] for op in REDUCTIONS}


def attributes(node: Node) -> str:
    if composite := composites.TABLE.get(node.op):
        return composite.describe(node.attributes)
    pairs = zip(_LABELS.get(node.op, ()), node.attributes, strict=False)
    return ", ".join(f"{label}={value}" for label, value in pairs if value is not False)


def graph(nodes: Sequence[Node], inputs: Mapping[Node, int], outputs: Mapping[int, Node]) -> str:
    """The tensors that it reads and writes are `t0`, `t1` and so on."""
    names, lines = {node: f"%{number}" for number, node in enumerate(nodes)}, []
    for node, name in names.items():
        given = [names[x] if isinstance(x, Node) else str(x) for x in node.operands]
        given.append(f"t{inputs[node]}" if node in inputs else attributes(node))
        call = f"{node.op}({', '.join(filter(None, given))})"
        lines.append(f"{name} = {call}  {node.dtype}{list(node.shape)}")
    return "\n".join(lines + [f"t{tensor} = {names[node]}" for tensor, node in outputs.items()])
