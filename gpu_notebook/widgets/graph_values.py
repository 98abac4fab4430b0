"""Reading the values and gradients of a graph's tensors, as they are at one moment."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.errors import Error, TapeError
from gpu_notebook.tape import lookahead
from gpu_notebook.tensors.graphs import Graph
from gpu_notebook.tensors.state import changed
from gpu_notebook.tensors.storage import Elements, Storage
from gpu_notebook.tensors.tensor import over

_LOCK_SECONDS = 1.0
_NOT_RUN = "no backward pass has run yet"
_NONE = "they are None or zero, as after `zero_grad()`"


class FoundGradient(NamedTuple):
    """`array` is None if there is a `problem`."""

    array: NDArray[Any] | None = None
    problem: str | None = None
    is_of_next_step: bool = False


@contextlib.contextmanager
def between_steps(graph: Graph) -> Iterator[None]:
    """No other thread runs the tape meanwhile. Waiting for a long run would hang the notebook."""
    if (tape := graph._tape()) is None:
        yield
        return
    if not tape._running.acquire(timeout=_LOCK_SECONDS):
        raise TapeError("another thread is running the tape; try again when it has finished")
    try:
        yield
    finally:
        tape._running.release()


def stored_by(graph: Graph, node: dict[str, Any]) -> dict[str, Elements]:
    """A node's tensors that still exist, by their labels."""
    labels = [node["name"]] if node["op"] == "input" else node["stores"]
    return {label: x for label in labels if (x := graph._storages.get(label)) is not None}


def is_freed(graph: Graph, node: dict[str, Any]) -> bool:
    """Whether it had a tensor, and has none now. Outside a tape every operation has one."""
    had_one = not graph["kernels"] or node["stores"] or node["op"] == "input"
    return bool(had_one) and not stored_by(graph, node)


def read(storage: Elements) -> NDArray[Any] | None:
    if storage.base.buffer is None or storage.dtype.kind not in "biuf":
        return None
    with changed(recording=None):
        return over(storage).numpy()


def read_gradients(graph: Graph, storages: Iterable[Elements]) -> dict[Elements, FoundGradient]:
    """For those that have a gradient. One that has been zeroed is computed again."""
    tape, cleared = graph._tape(), _cleared_last(graph)
    reached = {} if tape is None else tape._recording.backward_results
    found, wanted = {}, dict[Elements, Storage]()
    for storage in storages:
        if (gradient := storage.grad) is None:
            continue
        total = gradient.storage
        if reached and not gradient.is_set and (total is None or total not in reached):
            continue  # It is frozen, or the loss does not depend on it.
        if total is None:
            found[storage] = FoundGradient(problem=_NONE)
        elif not total.last_write() or gradient.is_awaited:
            found[storage] = FoundGradient(problem=_NOT_RUN)
        elif (array := read(total)) is None:
            continue
        elif not array.any() and tape is not None and lookahead.is_overwritten(tape, total):
            wanted[storage] = total
        elif not gradient.is_set or (total in cleared and not array.any()):
            found[storage] = FoundGradient(problem=_NONE)
        else:
            found[storage] = FoundGradient(array)
    return found | (_of_next_step(tape, wanted) if wanted else {})


def dead_units(gradient: NDArray[Any]) -> str | None:
    """A unit is a row of a weight, or an element of a bias."""
    if not gradient.size:
        return None
    units = np.atleast_1d(gradient)
    dead = int((~units.reshape(len(units), -1).any(1)).sum())
    if dead == len(units):
        return "its gradient is all zeros"
    return f"{dead} of {len(units)} units have a gradient of zero" if dead else None


def _of_next_step(tape: Any, wanted: dict[Elements, Storage]) -> dict[Elements, FoundGradient]:
    try:
        arrays = lookahead.next_gradients(tape, wanted.values())
    except (Error, IndexError, MemoryError) as error:
        problem = f"they have been zeroed, and computing them again failed: {error}"
        return dict.fromkeys(wanted, FoundGradient(problem=problem))
    return {x: FoundGradient(arrays[total], is_of_next_step=True) for x, total in wanted.items()}


def _cleared_last(graph: Graph) -> set[Elements]:
    """The tensors whose last write in the tape is that of a `zero_grad`."""
    writers = {
        storage: node
        for node in graph["nodes"]
        if node["op"] != "input"
        for storage in stored_by(graph, node).values()
    }
    return {storage for storage, node in writers.items() if "zero_grad" in node["scope"]}
