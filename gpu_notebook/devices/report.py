"""What this computer can run, as plain data that shows as text or Markdown."""

from __future__ import annotations

import platform
import re
from dataclasses import dataclass, field
from importlib import metadata

from gpu_notebook.devices.selection import NAMES, resolve
from gpu_notebook.errors import DeviceError


@dataclass(frozen=True)
class DeviceReport:
    """One device. `summary` is its hardware, or why it is missing and how to get it."""

    available: bool
    summary: str
    facts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Capabilities:
    """Every device by name. `current` is None, and `problem` says why, if none can be used."""

    versions: dict[str, str]
    devices: dict[str, DeviceReport]
    current: str | None
    problem: str | None = None

    def __repr__(self) -> str:
        lines = [self._versions()]
        for name, report in self.devices.items():
            summary = report.summary.replace("\n", "\n  ")
            lines += ["", f"{name} ({self._state(name)}): {summary}"]
            width = max(map(len, report.facts), default=0)
            lines += [f"  {fact:{width}}  {value}" for fact, value in report.facts.items()]
        return "\n".join([*lines, "", self.problem] if self.problem else lines)

    def _repr_markdown_(self) -> str:
        parts = [_escape(self._versions())]
        for name, report in self.devices.items():
            parts.append(f"**{name}** ({self._state(name)}): {_escape(report.summary)}")
            facts = report.facts.items()
            parts.append("\n".join(f"- {_escape(key)}: {_escape(value)}" for key, value in facts))
        parts.append(_escape(self.problem or ""))
        return "\n\n".join(filter(None, parts))

    def _versions(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.versions.items())

    def _state(self, name: str) -> str:
        if name == self.current:
            return "current"
        return "available" if self.devices[name].available else "not available"


def capabilities() -> Capabilities:
    """Which devices work here and what they are; for the others, why not and how to get them."""
    versions = {"gpu_notebook": _own_version(), "Python": platform.python_version()}
    devices = {name: _report(name) for name in NAMES}
    try:
        return Capabilities(versions, devices, resolve().name)
    except DeviceError as error:
        return Capabilities(versions, devices, None, str(error))


def _own_version() -> str:
    try:
        return metadata.version("gpu-notebook")
    except metadata.PackageNotFoundError:
        return "(not installed)"


def _report(name: str) -> DeviceReport:
    try:
        description = resolve(name).describe()
    except DeviceError as error:
        return DeviceReport(False, str(error))
    return DeviceReport(True, description.hardware, dict(description.facts))


def _escape(text: str) -> str:
    """Text that Markdown, HTML and MathJax all leave as it is."""
    text = re.sub(r"[\\`*_\[\]<>|#&~]", lambda match: f"&#{ord(match[0])};", " ".join(text.split()))
    return text.replace("$", "<span>$</span>")
