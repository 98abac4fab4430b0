"""Reporting what the checker found.

For a new kind of finding, add it to `abi.Trouble`, and a method of its name to `_Explanation`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gpu_notebook.backends.cpu.faults import FinishedLaunch, Report
from gpu_notebook.backends.faults import FaultReport, Thread
from gpu_notebook.cpu_runtime.abi import WARP, Finding, Trouble
from gpu_notebook.emulator.emission.tables import Site
from gpu_notebook.emulator.ir.nodes import SHARED_SPACES

_VERBS = {"load": "read", "store": "wrote", "atomic": "atomically updated"}
_USE_AN_ATOMIC = "If many threads update one element, use an atomic such as atomicAdd."
_SAME_INDEX = "If each element belongs to one thread, check the index: two computed the same."
_IN_STEPS = (
    "In a loop, end each step with it. To read a neighbour that is written in the same step,",
    "read into a variable, call __syncthreads(), and then write.",
)
_READ_AS_VOLATILE = "If an old value does no harm, read it through a volatile pointer instead."


def first_error(
    launch: FinishedLaunch, findings: Sequence[Finding], has_fault: bool
) -> FaultReport | None:
    """The likeliest cause of all else. A bounds fault says more than INDEX does."""
    sites, pauses = launch.tables.sites, launch.tables.pauses
    for finding in sorted(findings, key=lambda finding: finding.trouble):
        if finding.trouble == Trouble.UNINITIALIZED and sites[finding.site].is_unused:
            continue  # As when a struct is copied for some of its members.
        if finding.trouble < (Trouble.INDEX if has_fault else Trouble.SAME_VALUE):
            return _Explanation(launch, finding).report()
        has_exited = finding.trouble >= Trouble.EXITED
        if has_exited and finding.other_site - 1 in pauses[finding.site - 1].sites_past:
            return _Explanation(launch, finding).skipped_barrier()
    return None


def warnings(launch: FinishedLaunch, findings: Sequence[Finding]) -> list[FaultReport]:
    harmless = [f for f in findings if Trouble.SAME_VALUE <= f.trouble <= Trouble.EXITED]
    return [_Explanation(launch, finding).report() for finding in harmless]


class Findings:
    def __init__(self, report: Report, found: Sequence[Finding], fields: Any, own: int) -> None:
        self._launch, self._found = FinishedLaunch(*report, (), fields, own), found

    def error(self, has_fault: bool) -> Exception | None:
        report = first_error(self._launch, self._found, has_fault)
        return report.error() if report else None

    def warnings(self) -> list[str]:
        return list(map(str, warnings(self._launch, self._found)))


class _Explanation:
    """Of one finding. Its sites are those of accesses, or else pauses counted from 1."""

    def __init__(self, launch: FinishedLaunch, finding: Finding) -> None:
        self._launch, self._tables, self._finding = launch, launch.tables, finding
        self._thread = launch.thread(finding.thread, finding.block)
        self._other = launch.thread(finding.other_thread, finding.other_block)
        self._neighbour = launch.thread(finding.other_thread)  # If both are in one block.

    def report(self) -> FaultReport:
        report: FaultReport = getattr(self, f"_{Trouble(self._finding.trouble).name.lower()}")()
        return report

    def skipped_barrier(self) -> FaultReport:
        waiting = self._pause_line(self._finding.site)
        past = self._tables.sites[self._finding.other_site - 1].line
        if self._finding.trouble == Trouble.GONE:
            return self._wrong_mask(waiting, past, f"went round it, on to line {past}")
        return self._report(
            "barrier-divergence",
            "divergent barrier",
            (waiting, past),
            f"waits on line {waiting}, but {self._neighbour} went round that barrier, on to line "
            f"{past}.",
            "All threads of a block must reach it: move it out of the condition.",
        )

    def _report(
        self,
        kind: str,
        title: str,
        lines: tuple[int | None, ...],
        what: str,
        *advice: str,
        who: Thread | None = None,
    ) -> FaultReport:
        kernel, source = self._launch.signature.name, self._launch.source
        return FaultReport(kind, title, kernel, lines, who or self._thread, what, advice, source)

    @property
    def _site(self) -> Site:
        return self._tables.sites[int(self._finding.site)]

    def _pause_line(self, number: int) -> int | None:
        return self._tables.pauses[number - 1].line if number else None

    def _element(self, site: Site, shift: int = 0) -> str:
        return self._launch.element(site, self._finding.region, self._finding.offset + shift)

    def _race(self) -> FaultReport:
        mine, other = self._site, self._tables.sites[self._finding.other_site]
        element, again = self._element(other), self._element(mine)
        it = "it" if again == element else f"it, as {again},"
        what = (
            f"{_VERBS[other.op]} {element} on line {other.line}, and\n"
            f"{self._thread} {_VERBS[mine.op]} {it} on line {mine.line}, in no fixed order."
        )
        cures = self._cures(mine, other)
        return self._report("race", "race", (mine.line, other.line), what, *cures, who=self._other)

    def _cures(self, mine: Site, other: Site) -> list[str]:
        finding, ops, is_one_line = self._finding, {mine.op, other.op}, mine.line == other.line
        if ops == {"store"} and is_one_line:
            return ["Give each thread an element of its own, or let only one of them write."]
        is_one_step = is_one_line and ops == {"load", "store"}
        is_update = is_one_step and mine.formula == other.formula
        if finding.block != finding.other_block:
            cures = self._cures_between_blocks(ops, is_update)
        elif is_update:
            cures = [_USE_AN_ATOMIC, "If they take turns, put __syncthreads() between the turns."]
        else:
            is_one_warp = finding.thread // WARP == finding.other_thread // WARP
            lighter = "; within a warp, __syncwarp() will do" if is_one_warp else ""
            cures = [f"Put __syncthreads() between the two accesses{lighter}."]
            if is_one_step:
                cures += _IN_STEPS
            elif line := self._barrier_between(mine, other):  # A loop brings them together again.
                cures.append(f"Line {line} is not enough in a loop: end each step with another.")
        return [*cures, _READ_AS_VOLATILE] if ops == {"load", "atomic"} else cures

    def _barrier_between(self, mine: Site, other: Site) -> int | None:
        first, last = sorted([mine.line or 0, other.line or 0])
        return next((p.line for p in self._tables.pauses if first < (p.line or 0) < last), None)

    def _cures_between_blocks(self, ops: set[str], is_update: bool) -> list[str]:
        if ops == {"store", "atomic"}:
            return ["Set a first value before the launch, or free a lock with atomicExch."]
        apart = "Blocks cannot wait for each other: write to another array, or launch twice."
        cures = [_USE_AN_ATOMIC, _SAME_INDEX] if is_update else [apart]
        atomics = [site.region for site in self._tables.sites if site.op == "atomic"]
        if "atomic" not in ops and any(not x or x.space not in SHARED_SPACES for x in atomics):
            cures.append("A counter or a lock orders only what comes before a __threadfence().")
        return cures

    def _same_value(self) -> FaultReport:
        return self._report(
            "race",
            "harmless race",
            (self._site.line, self._tables.sites[self._finding.other_site].line),
            f"and {self._thread} both wrote {self._element(self._site)}.",
            "They wrote the same value. If other data can make the values differ, it is a race.",
            who=self._other,
        )

    def _uninitialized(self) -> FaultReport:
        site, element = self._site, self._element(self._site)
        beside = self._element(site, -1), self._element(site, site.bytes)
        if element.endswith("]") and element in beside:  # As for a member of a struct.
            element = f"a part of {element}"
        if self._finding.region < self._launch.own_regions:
            advice = "Shared memory starts with arbitrary values in each block."
        elif self._launch.source.is_program:
            advice = "cudaMalloc does not clear memory: fill it with cudaMemcpy or cudaMemset."
        else:
            advice = "It was made by `gn.empty`; `gn.zeros` gives zeros."
        title, what = "read of uninitialised memory", f"read {element}, which nothing has written."
        return self._report("uninitialized", title, (site.line,), what, advice)

    def _misaligned(self) -> FaultReport:
        what = (
            f"used {self._element(self._site)}, at byte {self._finding.offset}, as a type that "
            f"must lie at a multiple of {self._finding.detail} bytes. A GPU stops on this."
        )
        return self._report("misaligned", "misaligned access", (self._site.line,), what)

    def _index(self) -> FaultReport:
        what = "used an index outside the length declared for its axis."
        return self._report("out-of-bounds", "out-of-bounds index", (self._site.line,), what)

    def _barriers(self) -> FaultReport:
        mine, other = map(self._pause_line, (self._finding.site, self._finding.other_site))
        elsewhere = "in another call of it" if mine == other else f"on line {other}"
        return self._report(
            "barrier-divergence",
            "divergent barrier",
            (mine, other),
            f"waits on line {mine}, but {self._neighbour} waits {elsewhere}.",
            "All threads of a block must reach the same __syncthreads().",
        )

    def _exited(self) -> FaultReport:
        return self._report(
            "barrier-divergence",
            "barrier without some threads",
            (self._pause_line(self._finding.site),),
            f"waits here, but {self._neighbour} has exited.",
            "Today's GPUs do not wait for it, though CUDA asks that all threads reach a barrier.",
        )

    def _unnamed(self) -> FaultReport:
        finding, line = self._finding, self._pause_line(self._finding.site)
        lane, mask = finding.thread % WARP, finding.detail
        what = f"is lane {lane}, which its own mask {mask:#010x} leaves out."
        return self._report("barrier-divergence", "wrong mask", (line,), what)

    def _absent(self) -> FaultReport:
        mine, other = map(self._pause_line, (self._finding.site, self._finding.other_site))
        return self._wrong_mask(mine, other, f"waits on line {other} and never joins it")

    def _wrong_mask(self, mine: int | None, other: int | None, instead: str) -> FaultReport:
        return self._report(
            "barrier-divergence",
            "wrong mask",
            (mine, other),
            f"gave the mask {self._finding.detail:#010x} on line {mine}, but lane "
            f"{self._finding.other_thread % WARP} {instead}.",
            "Name only the lanes that take part, as __ballot_sync gives them before the branch.",
        )

    def _idle_source(self) -> FaultReport:
        return self._report(
            "uninitialized",
            "shuffle from an idle lane",
            (self._pause_line(self._finding.site),),
            f"read lane {self._finding.other_thread % WARP}, which takes no part.",
            "A GPU gives an arbitrary value, which is harmless only if it is not used.",
        )
