"""Finding NaN and dead units in a graph, and saying what could not be checked."""

from __future__ import annotations

import itertools
import math
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.support.wording import counted
from gpu_notebook.tensors.graphs import Graph
from gpu_notebook.tensors.storage import Elements
from gpu_notebook.widgets import graph_values

MAX_SCANNED_BYTES = 256 << 20  # In all, since each tensor is copied to the host.


class Flag(TypedDict):
    kind: str  # "nan" or "dead"
    text: str


class Marks(TypedDict):
    flags: dict[str, Flag]  # By the id of a node.
    notes: list[str]  # Why some flags may be missing.


def find(graph: Graph) -> Marks:
    stored = {node["id"]: graph_values.stored_by(graph, node).values() for node in graph["nodes"]}
    everything = list(dict.fromkeys(x for storages in stored.values() for x in storages))
    scanned = _within_limit(everything)
    with graph_values.between_steps(graph):
        gradients = graph_values.read_gradients(graph, scanned)
        found = {
            x: _flag(graph_values.read(x), gradients[x].array if x in gradients else None)
            for x in scanned
        }
    flags = {}
    for number, storages in stored.items():
        if own := [flag for x in storages if (flag := found.get(x))]:
            flags[str(number)] = next((flag for flag in own if flag["kind"] == "nan"), own[0])
    problems = dict.fromkeys(x.problem for x in gradients.values() if x.problem)
    notes = [f"Some gradients are not checked: {problem.rstrip('.')}." for problem in problems]
    if any(x.base.buffer is None for x in scanned):
        notes = ["Results and gradients are not checked: the tape has not run yet."]
    if freed := sum(graph_values.is_freed(graph, node) for node in graph["nodes"]):
        notes.append(f"Not checked: {counted(freed, 'tensor')} whose memory has been freed.")
    if skipped := len(everything) - len(scanned):
        limit = f"{MAX_SCANNED_BYTES >> 20} MB"
        notes.append(f"Not checked: {counted(skipped, 'tensor')} beyond the limit of {limit}.")
    return {"flags": flags, "notes": notes}


def _within_limit(storages: list[Elements]) -> list[Elements]:
    """The smallest first, so that one large data set hides no weights."""
    ordered = sorted(storages, key=_nbytes)
    totals = itertools.accumulate(map(_nbytes, ordered))
    return [x for x, total in zip(ordered, totals, strict=True) if total <= MAX_SCANNED_BYTES]


def _nbytes(storage: Elements) -> int:
    return math.prod(storage.shape) * storage.dtype.itemsize


def _flag(value: NDArray[Any] | None, gradient: NDArray[Any] | None) -> Flag | None:
    for what, array in ("value", value), ("gradient", gradient):
        if array is not None and not np.isfinite(array).all():
            return {"kind": "nan", "text": f"NaN or infinity in its {what}"}
    dead = None if gradient is None else graph_values.dead_units(gradient)
    return {"kind": "dead", "text": dead} if dead else None
