"""Making a notebook show plain data as views, and `fit` draw a curve."""

from __future__ import annotations

import collections
from typing import Any

from gpu_notebook.devices import report
from gpu_notebook.tape.inspection import Graph
from gpu_notebook.training import progress
from gpu_notebook.widgets import checklist, curve, graph, pump, view

_MOST_LIVE = 50  # Older outputs go back to being pictures when the page is next loaded.
_shown: collections.deque[view.View] = collections.deque()


def register(shell: Any) -> None:
    formatter = shell.display_formatter.mimebundle_formatter
    formatter.for_type(report.Capabilities, _checklist)
    formatter.for_type(Graph, _graph)
    report.ask_browser = checklist.ask_browser
    if pump.kernel() is not None:
        progress.monitor = curve.FitCurve


def unregister(shell: Any) -> None:
    for kind in report.Capabilities, Graph:
        shell.display_formatter.mimebundle_formatter.pop(kind, None)
    report.ask_browser, progress.monitor = report.no_browser, progress.Line


def _checklist(found: report.Capabilities) -> dict[str, Any]:
    return _output(checklist.Checklist(found))


def _graph(found: Graph) -> dict[str, Any]:
    if len(found["nodes"]) > graph.MOST_NODES:
        return graph.picture(found, {})
    return _output(graph.GraphView(found))


def _output(made: view.View) -> dict[str, Any]:
    _shown.append(made)
    if len(_shown) > _MOST_LIVE:
        _shown.popleft().close()
    return made._bundle(as_widget=False)
