"""Making a notebook show plain data as views, and `fit` draw a curve."""

from __future__ import annotations

from typing import Any

from gpu_notebook.devices import report
from gpu_notebook.tape.inspection import Graph
from gpu_notebook.training import progress
from gpu_notebook.widgets import checklist, curve, graph, pump, view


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
    view.keep_for_a_while(made)
    return made._bundle(as_widget=False)
