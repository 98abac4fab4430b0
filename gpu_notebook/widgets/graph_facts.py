"""What the graph view says of a node: its values, its gradient, and its kernel's code and time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.errors import Error
from gpu_notebook.graph.compiler.plan import Step
from gpu_notebook.support.wording import counted
from gpu_notebook.tape.inspection import KernelProfile
from gpu_notebook.tensors.graphs import Graph, is_name
from gpu_notebook.tensors.storage import Elements
from gpu_notebook.widgets import graph_values
from gpu_notebook.widgets.graph_values import FoundGradient

Section = dict[str, Any]

_MAX_SECTIONS = 8
_FIRST_VALUES = 4
_KEEP = "To see it, give the tensor a `name` or a variable when you record the tape."
_FREED = "Its memory has been freed, as nothing refers to it. To see it, keep it in a variable."
_STALE = "The tape has been fused differently since. Show it again."
_NEXT = "The last one has been zeroed, so this is the one that the next step will compute."


class Facts:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._profile: Sequence[KernelProfile] | None = None

    def sections(self, nodes: Sequence[int], kernel: int | None) -> list[Section]:
        with graph_values.between_steps(self._graph):
            sections = self._stored(nodes)
            try:
                return sections + ([] if kernel is None else [self._kernel(kernel)])
            except (Error, IndexError, MemoryError) as error:  # Timing runs the tape.
                return [*sections, {"title": f"Kernel {kernel}", "warning": str(error)}]

    def _stored(self, nodes: Sequence[int]) -> list[Section]:
        graph = self._graph
        stored = [
            x for n in nodes for x in graph_values.stored_by(graph, graph["nodes"][n]).items()
        ]
        if not stored:
            return [{"title": "Value", "text": self._why_no_value(nodes)}]
        shown = stored[:_MAX_SECTIONS]
        gradients = graph_values.read_gradients(graph, [storage for _, storage in shown])
        sections = [s for label, x in shown for s in _values(label, x, gradients.get(x))]
        if more := len(stored) - len(shown):
            text = "Choose their operations under Recorded."
            sections.append({"title": counted(more, "more tensor"), "text": text})
        return sections

    def _why_no_value(self, nodes: Sequence[int]) -> str:
        graph = self._graph
        if any(graph_values.is_freed(graph, graph["nodes"][number]) for number in nodes):
            return _FREED
        kernels = [set(kernel["nodes"]) for kernel in graph["kernels"]]
        computed = set[int]().union(*kernels)
        if computed.isdisjoint(nodes):
            return f"No kernel computes it: it is a view, a constant or unused. {_KEEP}"
        # Follow it through the operations that only rearrange it.
        same, readers = set(nodes), set[int]()
        for node in graph["nodes"]:
            if node["id"] in same or same.isdisjoint(node["operands"]):
                continue
            if node["op"] == "reshape" and node["stores"]:
                return f"It is stored in another shape: see %{node['id']}."
            (readers if node["id"] in computed else same).add(node["id"])
        if any(kernel & readers and kernel.isdisjoint(nodes) for kernel in kernels):
            return f"It passes to a later kernel in scratch memory, which is then reused. {_KEEP}"
        return f"It exists only inside its kernel. {_KEEP}"

    def _kernel(self, shown: int) -> Section:
        title, tape = f"Kernel {shown}", self._graph._tape()
        if tape is None or tape._problem:
            return {"title": title, "text": "Its tape is gone."}
        if self._profile is None:
            self._profile = tape.profile()
        program, number = tape._program(), self._graph._kernel_numbers[shown]
        if number >= len(program.steps) or len(program.steps) != self._graph._kernel_count:
            return {"title": title, "text": _STALE}
        row, step = next(r for r in self._profile if number in r.kernels), program.steps[number]
        shared = f", with {len(row.kernels) - 1} others" if len(row.kernels) > 1 else ""
        rates = f"{row.gb_per_second:.3g} GB/s, {row.gflop_per_second:.3g} GFLOP/s"
        section = {
            "title": title,
            "rows": [["time", f"{row.seconds * 1e6:,.1f} µs{shared}"], ["rate", rates]],
        }
        if not isinstance(step, Step):
            return {**section, "code": step.source().strip("\n")}
        code = program.device.kernel_source(step.kernel, shown).strip()
        is_tuned = step.kernel.matmul and not step.kernel.matmul.is_tiled
        note = "A tuned kernel does the matmul." if is_tuned else None
        note = "A tuned kernel does this operation." if step.kernel.composite else note
        return {**section, "text": note, "code": code}


def _values(label: str, storage: Elements, gradient: FoundGradient | None) -> Iterator[Section]:
    title = f"Value of {label}" if is_name(label) else "Value"
    if (array := graph_values.read(storage)) is None:
        yield {"title": title, "text": "It has no numbers yet; run the tape."}
        return
    yield _statistics(title, array)
    if gradient is None:
        return
    if gradient.array is None:
        yield {"title": "Gradient", "text": f"Gradients are missing: {gradient.problem}."}
    else:
        text = _NEXT if gradient.is_of_next_step else None
        warning = graph_values.dead_units(gradient.array)
        yield {"warning": warning, "text": text} | _statistics("Gradient", gradient.array)


@np.errstate(all="ignore")
def _statistics(title: str, array: NDArray[Any]) -> Section:
    numbers = array[np.isfinite(array)].astype(float)
    first = ", ".join(f"{x:.4g}" for x in array.flat[:_FIRST_VALUES])
    rows = [["first", f"{first}, …" if array.size > _FIRST_VALUES else first]]
    if array.size > 1 and numbers.size:
        rows.append(["range", f"{numbers.min():.4g} to {numbers.max():.4g}"])
        rows.append(["mean ± std", f"{numbers.mean():.4g} ± {numbers.std():.4g}"])
        rows.append(["zeros", f"{(array == 0).mean():.0%}"])
    section = {"title": title, "rows": rows if array.size != 1 else [["is", first]]}
    if bad := array.size - numbers.size:
        section["warning"] = f"{bad:,} of {array.size:,} are NaN or infinite"
    return section
