"""The view of a computation graph."""

from __future__ import annotations

from typing import Any

import traitlets

from gpu_notebook.devices.tracebacks import public
from gpu_notebook.errors import Error
from gpu_notebook.tape.inspection import Graph
from gpu_notebook.widgets import graph_picture, view
from gpu_notebook.widgets.graph_facts import Facts

MOST_NODES = 20_000
_MOST_LINES = 200


class GraphView(view.View):
    """A tape's or a tensor's graph as a widget, for a layout or another front end."""

    __module__ = "gpu_notebook"

    _graph = traitlets.Dict().tag(sync=True)
    _flags = traitlets.Dict().tag(sync=True)

    @public
    def __init__(self, graph: Any) -> None:
        found = graph.graph() if hasattr(graph, "graph") else graph
        if not isinstance(found, Graph):
            raise TypeError(
                f"GraphView takes a tape, a tensor or a graph, not {type(graph).__name__}"
            )
        if len(found["nodes"]) > MOST_NODES:
            raise ValueError(
                f"a live graph has at most {MOST_NODES:,} nodes, not {len(found['nodes']):,}"
            )
        self._found, self._facts = found, Facts(found)
        self._first_flags = self._facts.flags()
        shown = {"_graph": dict(found), "_flags": self._first_flags} if view.is_live() else {}
        super().__init__("graph", **shown)

    def _picture(self) -> dict[str, Any]:
        return picture(self._found, self._first_flags)

    def _receive(self, message: Any) -> None:
        answer: Any
        try:
            if message.get("flags"):
                answer = self._flags = self._facts.flags()
            else:
                answer = self._facts.sections(message["nodes"], message["kernel"])
        except (Error, IndexError, MemoryError) as error:  # Timing runs the tape.
            answer = {} if message.get("flags") else [{"title": "Error", "warning": str(error)}]
        self.send({"ticket": message["ticket"], "answer": answer})


def picture(graph: Graph, flags: dict[str, Any]) -> dict[str, Any]:
    lines = repr(graph).split("\n")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"... {len(lines) - _MOST_LINES:,} more lines; print it to see all"]
    return {"text/plain": "\n".join(lines), "image/svg+xml": graph_picture.draw(graph, flags)}
