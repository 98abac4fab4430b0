"""Reporting what the checker found. What to do about it comes from `advice/`.

For a new kind of finding, add it to `abi.Trouble`, whose order says which is reported first and
which only warn, and a case to `_report`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpu_notebook.backends.cpu import unwritten
from gpu_notebook.backends.cpu.advice import barriers, python, races, repeats
from gpu_notebook.backends.cpu.advice.words import Cure, Fact, say
from gpu_notebook.backends.cpu.faults import FinishedLaunch
from gpu_notebook.backends.cpu.heap_faults import HeapWords
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.cpu_runtime.abi import WARP, Finding, Trouble
from gpu_notebook.emulator.emission.tables import Tables

_VERBS = {"load": "read", "store": "wrote", "atomic": "atomically updated"}
_RACES = (Trouble.RACE, Trouble.STALE)
_EXITS = (Trouble.EXITED, Trouble.GONE)
_MEETINGS = (Trouble.BARRIERS, Trouble.UNNAMED, Trouble.ABSENT, *_EXITS)


def first_error(
    launch: FinishedLaunch, findings: Sequence[Finding], has_fault: bool
) -> FaultReport | None:
    """The likeliest cause of all else."""
    reports = (_report(launch, finding) for finding in _errors(launch, findings, has_fault))
    return next(filter(None, reports), None)


def warnings(launch: FinishedLaunch, findings: Sequence[Finding]) -> list[FaultReport]:
    """For a launch that has no error."""
    forgiven = [f for f in findings if Trouble.SAME_VALUE <= f.trouble <= Trouble.EXITED]
    forgiven = [f for f in forgiven if not _is_repeat(launch, f)]
    reports = [report for finding in forgiven if (report := _report(launch, finding))]
    return _doubts(launch, findings) + reports


def by_default(
    launch: FinishedLaunch, findings: Sequence[Finding], has_fault: bool
) -> list[FaultReport]:
    """What to warn of after a check that nobody asked for: nothing that right kernels do.

    That is the first error, and the first race on each other array. The rest may follow from those.
    """
    reports: list[FaultReport] = []
    arrays: set[int] = set()
    if any(finding.trouble == Trouble.RACE for finding in findings):
        findings = [finding for finding in findings if finding.trouble >= Trouble.STRAY]
    for finding in _errors(launch, findings, has_fault):
        if finding.trouble == Trouble.STALE and races.forgiven_look(launch.tables, finding):
            continue
        is_new = bool(arrays) and finding.trouble in _RACES and finding.region not in arrays
        if (is_new or not reports) and (report := _report(launch, finding)):
            arrays.update([finding.region] if finding.trouble in _RACES else [])
            if all(report.advice != known.advice for known in reports):
                reports.append(report)
    return reports or _doubts(launch, findings)


def _errors(
    launch: FinishedLaunch, findings: Sequence[Finding], has_fault: bool
) -> Iterator[Finding]:
    """Causes come before their effects. A bounds fault says more than INDEX does."""

    def rank(finding: Finding) -> float:
        return Trouble.RACE + 0.5 if finding.trouble == Trouble.STALE else finding.trouble

    for finding in sorted(findings, key=rank):
        is_error = rank(finding) < (Trouble.INDEX if has_fault else Trouble.SAME_VALUE)
        if is_error or _went_round(launch.tables, finding):
            yield finding


def _doubts(launch: FinishedLaunch, findings: Sequence[Finding]) -> list[FaultReport]:
    """What gives right results here, but is a mistake all the same. One of each kind says all."""
    repeated = next((f for f in findings if _is_repeat(launch, f)), None)
    in_step = next((f for f in findings if f.trouble == Trouble.IN_STEP), None)
    cached = next((f for f in findings if f.trouble == Trouble.CACHED), None)
    return [_between_accesses(launch, f) for f in (repeated, in_step, cached) if f]


def _is_repeat(launch: FinishedLaunch, finding: Finding) -> bool:
    return finding.trouble == Trouble.SAME_VALUE and bool(repeats.forgotten(launch, finding))


def _went_round(tables: Tables, finding: Finding) -> bool:
    """Whether a thread that has exited made its last access past the pause."""
    if finding.trouble not in _EXITS or not finding.other_site:
        return False
    flow = tables.flows[0]
    return flow.is_past(tables.sites[finding.other_site - 1].access, flow.pauses[finding.site - 1])


def _report(launch: FinishedLaunch, finding: Finding) -> FaultReport | None:
    if finding.trouble in unwritten.TROUBLES:
        return unwritten.report(launch, finding)
    if finding.trouble in _MEETINGS:
        return _at_pause(launch, finding)
    if finding.trouble in (Trouble.INDEX, Trouble.STRAY):
        return _at_index(launch, finding)
    return _between_accesses(launch, finding)


def _between_accesses(launch: FinishedLaunch, finding: Finding) -> FaultReport:
    site, other = launch.tables.sites[finding.site], launch.tables.sites[finding.other_site]
    first = launch.thread(finding.other_thread, finding.other_block)
    second = launch.thread(finding.thread, finding.block)
    element, alias = (launch.element(by, finding.region, finding.offset) for by in (other, site))
    it = "it" if element == alias else f"it, as {alias},"
    what = f"{_VERBS[other.op]} {element} on line {other.line}, and\n"
    what += f"{second} {_VERBS[site.op]} {it} on line {site.line}"
    if finding.trouble == Trouble.SAME_VALUE:
        advice = repeats.forgotten(launch, finding)
        title, what = (
            "repeated work" if advice else "harmless race",
            f"and {second} both wrote {alias}.",
        )
        advice = advice or [say(Fact.MAY_DIFFER)]
    elif finding.trouble == Trouble.IN_STEP:
        title, what = "unsynchronised warp", f"{what}."
        advice = [say(Fact.NOT_IN_STEP), say(Cure.SHUFFLES)]
    elif finding.trouble == Trouble.CACHED:
        title, what = "stale texture", f"{what} through a texture or a surface."
        advice = [say(Fact.NOT_COHERENT), say(Cure.ELSEWHERE)]
    else:
        title, what, advice = "race", f"{what}, in no fixed order.", races.advise(launch, finding)
        advice = python.for_numba(advice) if launch.source.python_ir else advice
    name, lines = launch.signature.name, [site.line, other.line]
    return FaultReport("race", title, name, lines, first, what, advice, launch.source)


def _at_index(launch: FinishedLaunch, finding: Finding) -> FaultReport:
    name, who = launch.signature.name, launch.thread(finding.thread, finding.block)
    title, lines = "out-of-bounds index", [launch.tables.sites[finding.site].line]
    what = "used an index outside the length declared for its axis."
    if finding.trouble == Trouble.STRAY:
        what = HeapWords(launch.heap, launch.source).stray(finding.offset, finding.detail)
    return FaultReport("out-of-bounds", title, name, lines, who, what, [], launch.source)


def _at_pause(launch: FinishedLaunch, finding: Finding) -> FaultReport:
    """At a barrier or a warp operation."""
    tables, neighbour = launch.tables, launch.thread(finding.other_thread)
    flow = tables.flows[0]
    pause, lane = flow.pauses[finding.site - 1].end, finding.other_thread % WARP
    line, other, mask = pause.line, None, f"{finding.detail:#010x}"
    match finding.trouble:
        case Trouble.BARRIERS:
            title, second = "divergent barrier", flow.pauses[finding.other_site - 1].end
            other = second.line
            elsewhere = "in another call of it" if other == line else f"on line {other}"
            what = f"waits on line {line}, but {neighbour} waits {elsewhere}."
            advice = barriers.two_barriers(barriers.paths_of(launch, flow), pause, second)
        case Trouble.EXITED if _went_round(tables, finding):
            beyond = tables.sites[finding.other_site - 1]
            title, other = "divergent barrier", beyond.line
            what = f"waits on line {line}, but {neighbour} went round that barrier, "
            what += f"on to line {other}."
            advice = [say(Fact.NOT_REACHED, line)]
            advice += barriers.not_reached(barriers.paths_of(launch, flow), pause, beyond.access)
        case Trouble.EXITED:
            title = "barrier without some threads"
            advice = barriers.exited(barriers.paths_of(launch, flow), pause)
            what = f"waits here, but {neighbour} has exited."
        case Trouble.UNNAMED:
            title, advice = "wrong mask", []
            what = f"is lane {finding.thread % WARP}, which its own mask {mask} leaves out."
        case _:
            title, advice = "wrong mask", [say(Fact.MASK)]
            if finding.trouble == Trouble.ABSENT:
                second = flow.pauses[finding.other_site - 1].end
                other = second.line
                advice = barriers.absent(barriers.paths_of(launch, flow), pause, second)
                instead = f"waits on line {other} and never joins it"
            else:
                other = tables.sites[finding.other_site - 1].line
                instead = f"went round it, on to line {other}"
            what = f"gave the mask {mask} on line {line}, but lane {lane} {instead}."
    name, who = launch.signature.name, launch.thread(finding.thread, finding.block)
    lines = [line, other]
    return FaultReport("barrier-divergence", title, name, lines, who, what, advice, launch.source)
