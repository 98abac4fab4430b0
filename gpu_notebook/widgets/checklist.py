"""The checklist of what Python's machine and the browser can do."""

from __future__ import annotations

import dataclasses
import time
from typing import Any

import traitlets

from gpu_notebook.backends.report import BrowserCheck, BrowserReport, Capabilities, capabilities
from gpu_notebook.support.tracebacks import public
from gpu_notebook.widgets import pump, view

_TIMEOUT_SECONDS = 5.0


class Checklist(view.View):
    """`gn.capabilities()` as a widget, for a layout or for a front end other than JupyterLab."""

    __module__ = "gpu_notebook"

    _machine = traitlets.Dict().tag(sync=True)

    @public
    def __init__(self, report: Capabilities | None = None) -> None:
        if not isinstance(report, Capabilities | None):
            raise TypeError(
                f"Checklist takes what `gn.capabilities()` gives, not {type(report).__name__}"
            )
        self._report = found = capabilities() if report is None else report
        devices = [
            {"name": name, "current": name == found.current, **dataclasses.asdict(device)}
            | {"facts": list(device.facts.items())}
            for name, device in found.devices.items()
        ]
        markdown = dataclasses.replace(found, browser=None)._repr_markdown_()
        machine = {"versions": found._versions(), "devices": devices, "problem": found.problem}
        super().__init__("checklist", _machine={**machine, "markdown": markdown})

    def _picture(self) -> dict[str, Any]:
        return {"text/plain": repr(self._report), "text/markdown": self._report._repr_markdown_()}


class _Probe(view.View):
    """It is never shown. Each page that loads it answers, and the latest answer holds."""

    def __init__(self) -> None:
        self.report: BrowserReport | None = None
        self.deadline = time.monotonic() + _TIMEOUT_SECONDS
        super().__init__("probe")

    def _receive(self, message: Any) -> None:
        found = message["browser"]
        checks = {row.pop("name"): BrowserCheck(**row) for row in found["rows"]}
        self.report = BrowserReport(found["user_agent"], checks)


_probe: _Probe | None = None


def ask_browser() -> BrowserReport | None:
    """Only the first call waits, since a front end with no widgets never answers."""
    global _probe
    if not view.is_live():
        return None
    if _probe is None or _probe.comm is None:
        _probe = _Probe()
    view.serve()
    while _probe.report is None and not pump.problem() and time.monotonic() < _probe.deadline:
        view.serve(view.POLL_SECONDS)
    return _probe.report
