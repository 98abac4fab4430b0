"""The view of a computation graph."""

from __future__ import annotations

from typing import Any

import traitlets

from gpu_notebook.errors import Error
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors.graphs import Graph
from gpu_notebook.widgets import graph_marks, graph_picture, view
from gpu_notebook.widgets.graph_facts import Facts
from gpu_notebook.widgets.graph_marks import Marks

MAX_NODES = 20_000
_MAX_LINES = 200


class GraphView(view.View):
    """A tape's or a tensor's graph as a widget, for a layout or another front end."""

    __module__ = "gpu_notebook"

    _graph = traitlets.Dict().tag(sync=True)
    _marks = traitlets.Dict().tag(sync=True)

    @public
    def __init__(self, graph: Any) -> None:
        found = graph.graph() if hasattr(graph, "graph") else graph
        if not isinstance(found, Graph):
            raise TypeError(
                f"GraphView takes a tape, a tensor or a graph, not {type(graph).__name__}"
            )
        if len(found["nodes"]) > MAX_NODES:
            raise ValueError(
                f"a live graph has at most {MAX_NODES:,} nodes, not {len(found['nodes']):,}"
            )
        self._found, self._facts = found, Facts(found)
        self._latest: Marks = {"flags": {}, "notes": []}
        self._find_marks()
        shown = {"_graph": dict(found), "_marks": self._latest} if view.is_live() else {}
        super().__init__("graph", **shown)

    def _picture(self) -> dict[str, Any]:
        return picture(self._found, self._latest)

    def _receive(self, message: Any) -> None:
        # Timing a kernel runs the tape and puts its tensors back, which no cell may see.
        view.in_main_thread(lambda: self._answer(message))

    def _answer(self, message: Any) -> None:
        """The page gets an answer whatever happens, even an interrupt."""
        is_refresh = message.get("refresh")
        answer: Any = self._latest if is_refresh else [{"title": "Interrupted"}]
        try:
            if is_refresh:
                self._find_marks()
                answer = self._marks = dict(self._latest)
                self._send_picture()
            else:
                answer = self._facts.sections(message["nodes"], message["kernel"])
        except (Error, MemoryError) as error:
            answer = [{"title": "Error", "warning": str(error)}]
        finally:
            self.send({"ticket": message["ticket"], "answer": answer})

    def _find_marks(self) -> None:
        try:
            self._latest = graph_marks.find(self._found)
        except (Error, MemoryError) as error:
            flags = self._latest["flags"]
            note = "These marks are from an earlier check" if flags else "Nothing is checked"
            self._latest = {"flags": flags, "notes": [f"{note}: {str(error) or 'out of memory'}"]}


def picture(graph: Graph, marks: Marks | None = None) -> dict[str, Any]:
    """Without `marks`, it is that of a graph which is too large to be live."""
    note = f"Nothing is checked in a graph of more than {MAX_NODES:,} nodes."
    marks = marks or {"flags": {}, "notes": [note]}
    lines = repr(graph).split("\n")
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = [f"... {len(lines) - _MAX_LINES:,} more lines; print it to see all"]
    return {"text/plain": "\n".join(lines), "image/svg+xml": graph_picture.draw(graph, marks)}
