"""What this computer can run, as plain data that shows as text or Markdown."""

from __future__ import annotations

import functools
import platform
import re
from dataclasses import dataclass, field
from importlib import metadata

import numpy as np

from gpu_notebook.backends.interface import Device
from gpu_notebook.backends.selection import FAMILIES, adapters, family_of, resolve
from gpu_notebook.errors import DeviceError, Error
from gpu_notebook.support import dtypes
from gpu_notebook.toolchain.source import Source

_HEADERS = {"float64": "", "float16": "#include <cuda_fp16.h>\n"}  # Of the dtypes to try.
_KERNEL = '{}extern "C" __global__ void probe({}* x) {{ x[0] = x[0] + x[1]; }}'
_MARKUP = re.compile(
    r"""
      (?P<code> (?<!`) `[^`]+` (?!`) )   # A command in our own advice, which stays code.
    | [`*~$]
    | (?<![^\W_]) _ | _ (?![^\W_])       # Inside a word, it means nothing.
    | \\ (?![^\W_])
    | < (?=\S)
    | & (?=\#?\w+;)
    | \] (?=[(\[:])
    | ^ [#>+-]
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class DeviceReport:
    """One device: whether it is `available`, a `summary`, and `facts` by name, for people.

    The summary is its hardware, or why it is missing and how to get it.
    """

    available: bool
    summary: str
    facts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class BrowserCheck:
    """One feature: whether it is `available`, a `detail`, and the `fix` if it is missing."""

    available: bool
    detail: str
    fix: str

    def __str__(self) -> str:
        return ". ".join(filter(None, ["yes" if self.available else "no", self.detail, self.fix]))


@dataclass(frozen=True)
class BrowserReport:
    """The browser that shows the notebook: its `user_agent`, and `checks` by feature."""

    user_agent: str
    checks: dict[str, BrowserCheck]


def no_browser() -> BrowserReport | None:
    return None


ask_browser = no_browser  # In a notebook, the extension's.


@dataclass(frozen=True, repr=False)
class Capabilities:
    """A report on each of the `devices` by name, and the `versions` of Python and this package.

    `current` names the device in use. If none can be used it is None, and `problem` says why.
    `browser` is None unless a notebook's page has answered.
    """

    versions: dict[str, str]
    devices: dict[str, DeviceReport]
    current: str | None
    problem: str | None = None
    browser: BrowserReport | None = None

    def __repr__(self) -> str:
        lines = [self._versions()]
        for name, report in self.devices.items():
            summary = report.summary.replace("\n", "\n  ")
            lines += ["", f"{name} ({self._state(name)}): {summary}"]
            width = max(map(len, report.facts), default=0)
            lines += [f"  {fact:{width}}  {value}" for fact, value in report.facts.items()]
        if self.browser:
            lines += ["", f"this browser: {self.browser.user_agent}"]
            lines += [f"  {name:18} {check}" for name, check in self.browser.checks.items()]
        return "\n".join([*lines, "", self.problem] if self.problem else lines)

    def _repr_markdown_(self) -> str:
        parts = [_escape(self._versions())]
        for name, report in self.devices.items():
            parts.append(f"**{name}** ({self._state(name)}): {_escape(report.summary)}")
            facts = report.facts.items()
            parts.append("\n".join(f"- {_escape(key)}: {_escape(value)}" for key, value in facts))
        if self.browser:
            parts.append(f"**Browser**: {_escape(self.browser.user_agent)}")
            checks = self.browser.checks.items()
            parts.append("\n".join("- " + _escape(f"{name}: {check}") for name, check in checks))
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
    names = [adapter.name for adapter in adapters()]
    devices: dict[str, DeviceReport] = {}
    for family in FAMILIES:
        members = [name for name in names if family_of(name) == family] or [family]
        devices |= {name: _report(name) for name in members}
    try:
        return Capabilities(versions, devices, resolve().name, None, ask_browser())
    except DeviceError as error:
        return Capabilities(versions, devices, None, str(error), ask_browser())


def _own_version() -> str:
    try:
        return metadata.version("gpu-notebook")
    except metadata.PackageNotFoundError:
        return "(not installed)"


def _report(name: str) -> DeviceReport:
    try:
        device = resolve(name)
        description = device.describe()
    except DeviceError as error:
        return DeviceReport(False, str(error))
    probed = _probed(device) if "cuda" in device.user_languages else {}
    return DeviceReport(True, description.hardware, {**description.facts, **probed})


def _probed(device: Device) -> dict[str, str]:
    """What a device's CUDA kernels can do. The dtypes are found out by running some."""
    limits = device.limits
    return {
        "threads per block": f"{limits.threads_per_block}",
        "largest grid": " x ".join(map(str, limits.grid)),
        "shared memory per block": f"{limits.shared_bytes // 1024} KiB",
        **{dtype: _adds(device, dtype) for dtype in _HEADERS},
    }


def _adds(device: Device, dtype: str) -> str:
    try:
        return "yes" if _keeps_the_last_bit(device, dtype) else "no: a test kernel added wrongly"
    except Error as error:
        return f"no: {' '.join(str(error).split())[:200]}"


@functools.cache
def _keeps_the_last_bit(device: Device, dtype: str) -> bool:
    name, header = dtypes.of(dtype).cpp, _HEADERS[dtype]
    given = np.array([1, np.finfo(dtype).eps], dtype)
    total = given[0] + given[1]
    device.run_once(device.build(Source(_KERNEL.format(header, name))), "probe", given)
    return bool(given[0] == total)


def _escape(text: str) -> str:
    """Markdown that shows the text as it is, and still reads well where it is only pasted."""

    def escaped(match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        # MathJax looks for `$` both before and after the Markdown is rendered.
        return r"<span>\$</span>" if match[0] == "$" else f"\\{match[0]}"

    return _MARKUP.sub(escaped, " ".join(text.split()))
