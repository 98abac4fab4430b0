"""Making a notebook show plain data as views, `fit` draw a curve, and `browser` reach the page."""

from __future__ import annotations

from typing import Any

from gpu_notebook.backends import report
from gpu_notebook.backends.browser import transport
from gpu_notebook.tensors.graphs import Graph
from gpu_notebook.training import progress
from gpu_notebook.tutor.profile import Profile
from gpu_notebook.widgets import checklist, curve, graph, link, profile, pump, view


def register(shell: Any) -> None:
    formatter = shell.display_formatter.mimebundle_formatter
    formatter.for_type(report.Capabilities, lambda found: _output(checklist.Checklist(found)))
    formatter.for_type(Graph, _graph)
    formatter.for_type(Profile, lambda found: _output(profile.ProfileView(found)))
    report.ask_browser = checklist.ask_browser
    if pump.kernel() is not None:
        transport.registered = link.WIDGET_TRANSPORT
        progress.monitor = curve.FitCurve


def unregister(shell: Any) -> None:
    for kind in report.Capabilities, Graph, Profile:
        shell.display_formatter.mimebundle_formatter.pop(kind, None)
    report.ask_browser, progress.monitor = report.no_browser, progress.Line
    transport.registered = None


def _graph(found: Graph) -> dict[str, Any]:
    if len(found["nodes"]) > graph.MAX_NODES:
        return graph.picture(found)
    return _output(graph.GraphView(found))


def _output(made: view.View) -> dict[str, Any]:
    view.keep_for_a_while(made)
    return made._bundle(as_widget=False)
