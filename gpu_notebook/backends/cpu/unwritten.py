"""Reporting the use of a value that nothing has written."""

from __future__ import annotations

from gpu_notebook.backends.cpu.faults import FinishedLaunch
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.cpu_runtime.abi import WARP, Finding, Trouble

TROUBLES = Trouble.UNINITIALIZED, Trouble.IDLE_SOURCE
_NOT_CLEARED = "cudaMalloc does not clear memory: fill it with cudaMemcpy or cudaMemset."


def report(launch: FinishedLaunch, finding: Finding) -> FaultReport | None:
    """For a finding of one of the `TROUBLES`. None if it does no harm."""
    if finding.trouble == Trouble.IDLE_SOURCE:
        return _idle_lane(launch, finding)
    site = launch.tables.sites[finding.site]
    if site.is_unused:
        return None  # As when a struct is copied for some of its members.

    def element(shift: int = 0) -> str:
        return launch.element(site, finding.region, finding.offset + shift)

    read = element()
    if read.endswith("]") and read in (element(-1), element(site.bytes)):
        read = f"a part of {read}"  # As for a member of a struct.
    if finding.region < launch.own_regions:
        advice = "Shared memory starts with arbitrary values in each block."
    elif launch.source.is_program:
        advice = _NOT_CLEARED
    else:
        advice = "It was made by `gn.empty`; `gn.zeros` gives zeros."
    title, what = "read of uninitialised memory", f"read {read}, which nothing has written."
    return _report(launch, finding, title, site.line, what, advice)


def _idle_lane(launch: FinishedLaunch, finding: Finding) -> FaultReport:
    what = f"read lane {finding.other_thread % WARP}, which takes no part."
    advice = "A GPU gives an arbitrary value, which is harmless only if it is not used."
    line = launch.tables.pause_line(finding.site)
    return _report(launch, finding, "shuffle from an idle lane", line, what, advice)


def _report(
    launch: FinishedLaunch, finding: Finding, title: str, line: int | None, what: str, advice: str
) -> FaultReport:
    name, who = launch.signature.name, launch.thread(finding.thread, finding.block)
    return FaultReport("uninitialized", title, name, [line], who, what, [advice], launch.source)
