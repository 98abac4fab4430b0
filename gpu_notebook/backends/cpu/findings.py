"""Reporting what the checker found.

For a new kind of finding, add it to `abi.Trouble`, whose order says which is reported first and
which only warn, and a case to `_at_access` or `_at_pause`.
"""

from __future__ import annotations

from collections.abc import Sequence

from gpu_notebook.backends.cpu import unwritten
from gpu_notebook.backends.cpu.faults import FinishedLaunch
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.cpu_runtime.abi import WARP, Finding, Trouble
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.ir.nodes import SHARED_SPACES

_VERBS = {"load": "read", "store": "wrote", "atomic": "atomically updated"}
_USE_AN_ATOMIC = "If many threads update one element, use an atomic such as atomicAdd."
_SAME_INDEX = "If each element belongs to one thread, check the index: two computed the same."
_IN_STEPS = (
    "In a loop, end each step with it. To read a neighbour that is written in the same step,",
    "read into a variable, call __syncthreads(), and then write.",
)
_READ_AS_VOLATILE = "If an old value does no harm, read it through a volatile pointer instead."
_MAY_DIFFER = "They wrote the same value. If other data can make the values differ, it is a race."
_FORGIVEN = "Today's GPUs do not wait for it, though CUDA asks that all threads reach a barrier."
_NARROW_MASK = "Name only the lanes that take part, as __ballot_sync gives them before the branch."


def first_error(
    launch: FinishedLaunch, findings: Sequence[Finding], has_fault: bool
) -> FaultReport | None:
    """The likeliest cause of all else. A bounds fault says more than INDEX does."""
    for finding in sorted(findings, key=lambda finding: finding.trouble):
        is_error = finding.trouble < (Trouble.INDEX if has_fault else Trouble.SAME_VALUE)
        if (is_error or _went_round(launch.tables, finding)) and (
            report := _report(launch, finding)
        ):
            return report
    return None


def warnings(launch: FinishedLaunch, findings: Sequence[Finding]) -> list[FaultReport]:
    harmless = [f for f in findings if Trouble.SAME_VALUE <= f.trouble <= Trouble.EXITED]
    return [report for finding in harmless if (report := _report(launch, finding))]


def by_default(
    launch: FinishedLaunch, findings: Sequence[Finding], has_fault: bool
) -> list[FaultReport]:
    """What to warn of after a check that nobody asked for: nothing that right kernels do."""
    error = first_error(launch, findings, has_fault)
    return [error] if error else []


def _report(launch: FinishedLaunch, finding: Finding) -> FaultReport | None:
    if finding.trouble in unwritten.TROUBLES:
        return unwritten.report(launch, finding)
    is_at_access = Trouble.RACE <= finding.trouble <= Trouble.SAME_VALUE
    return _at_access(launch, finding) if is_at_access else _at_pause(launch, finding)


def _at_access(launch: FinishedLaunch, finding: Finding) -> FaultReport:
    sites = launch.tables.sites
    site, who = sites[finding.site], launch.thread(finding.thread, finding.block)
    lines, advice = [site.line], []

    def element(by: Site = site) -> str:
        return launch.element(by, finding.region, finding.offset)

    match finding.trouble:
        case Trouble.RACE | Trouble.SAME_VALUE:
            kind, other, second = "race", sites[finding.other_site], who
            who = launch.thread(finding.other_thread, finding.other_block)
            lines.append(other.line)
            if finding.trouble == Trouble.SAME_VALUE:
                title, what = "harmless race", f"and {second} both wrote {element()}."
                advice = [_MAY_DIFFER]
            else:
                it = "it" if element() == element(other) else f"it, as {element()},"
                title, advice = "race", _cures(launch.tables, finding, site, other)
                what = f"{_VERBS[other.op]} {element(other)} on line {other.line}, and\n"
                what += f"{second} {_VERBS[site.op]} {it} on line {site.line}, in no fixed order."
        case Trouble.MISALIGNED:
            kind, title = "misaligned", "misaligned access"
            what = f"used {element()}, at byte {finding.offset}, as a type that must lie at a "
            what += f"multiple of {finding.detail} bytes. A GPU stops on this."
        case Trouble.INDEX:
            kind, title = "out-of-bounds", "out-of-bounds index"
            what = "used an index outside the length declared for its axis."
    name = launch.signature.name
    return FaultReport(kind, title, name, lines, who, what, advice, launch.source)


def _at_pause(launch: FinishedLaunch, finding: Finding) -> FaultReport:
    """At a barrier or a warp operation."""
    tables, neighbour = launch.tables, launch.thread(finding.other_thread)
    line, lane = tables.pause_line(finding.site), finding.other_thread % WARP
    mask = f"{finding.detail:#010x}"
    kind, other = "barrier-divergence", None
    match finding.trouble:
        case Trouble.BARRIERS:
            title, other = "divergent barrier", tables.pause_line(finding.other_site)
            elsewhere = "in another call of it" if other == line else f"on line {other}"
            what = f"waits on line {line}, but {neighbour} waits {elsewhere}."
            advice = ["All threads of a block must reach the same __syncthreads()."]
        case Trouble.EXITED if _went_round(tables, finding):
            title, other = "divergent barrier", tables.sites[finding.other_site - 1].line
            what = f"waits on line {line}, but {neighbour} went round that barrier, "
            what += f"on to line {other}."
            advice = ["All threads of a block must reach it: move it out of the condition."]
        case Trouble.EXITED:
            title, advice = "barrier without some threads", [_FORGIVEN]
            what = f"waits here, but {neighbour} has exited."
        case Trouble.UNNAMED:
            title, advice = "wrong mask", []
            what = f"is lane {finding.thread % WARP}, which its own mask {mask} leaves out."
        case Trouble.ABSENT | Trouble.GONE:
            if finding.trouble == Trouble.ABSENT:
                other = tables.pause_line(finding.other_site)
                instead = f"waits on line {other} and never joins it"
            else:
                other = tables.sites[finding.other_site - 1].line
                instead = f"went round it, on to line {other}"
            title, advice = "wrong mask", [_NARROW_MASK]
            what = f"gave the mask {mask} on line {line}, but lane {lane} {instead}."
    name, who = launch.signature.name, launch.thread(finding.thread, finding.block)
    return FaultReport(kind, title, name, [line, other], who, what, advice, launch.source)


def _went_round(tables: Tables, finding: Finding) -> bool:
    """Whether a thread that has exited made its last access past the pause."""
    has_exited = finding.trouble in (Trouble.EXITED, Trouble.GONE)
    return has_exited and finding.other_site - 1 in tables.pauses[finding.site - 1].sites_past


def _cures(tables: Tables, finding: Finding, mine: Site, other: Site) -> list[str]:
    """For a race."""
    ops, is_one_line = {mine.op, other.op}, mine.line == other.line
    if ops == {"store"} and is_one_line:
        return ["Give each thread an element of its own, or let only one of them write."]
    is_one_step = is_one_line and ops == {"load", "store"}
    is_update = is_one_step and mine.formula == other.formula
    if finding.block != finding.other_block:
        cures = _cures_between_blocks(tables, ops, is_update)
    elif is_update:
        cures = [_USE_AN_ATOMIC, "If they take turns, put __syncthreads() between the turns."]
    else:
        is_one_warp = finding.thread // WARP == finding.other_thread // WARP
        lighter = "; within a warp, __syncwarp() will do" if is_one_warp else ""
        cures = [f"Put __syncthreads() between the two accesses{lighter}."]
        first, last = sorted([mine.line or 0, other.line or 0])
        between = [pause.line for pause in tables.pauses if first < (pause.line or 0) < last]
        if is_one_step:
            cures += _IN_STEPS
        elif between:  # Only a loop can have brought the two lines together again.
            cures.append(f"Line {between[0]} is not enough in a loop: end each step with another.")
    return [*cures, _READ_AS_VOLATILE] if ops == {"load", "atomic"} else cures


def _cures_between_blocks(tables: Tables, ops: set[str], is_update: bool) -> list[str]:
    if ops == {"store", "atomic"}:
        return ["Set a first value before the launch, or free a lock with atomicExch."]
    apart = "Blocks cannot wait for each other: write to another array, or launch twice."
    cures = [_USE_AN_ATOMIC, _SAME_INDEX] if is_update else [apart]
    atomics = [site.region for site in tables.sites if site.op == "atomic"]
    if "atomic" not in ops and any(not x or x.space not in SHARED_SPACES for x in atomics):
        cures.append("A counter or a lock orders only what comes before a __threadfence().")
    return cures
