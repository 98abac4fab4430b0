"""Explaining what the checker found."""

from __future__ import annotations

from collections.abc import Sequence

from gpu_notebook.backends.cpu.faults import Report
from gpu_notebook.backends.interface import PointerField
from gpu_notebook.cpu_runtime.abi import WARP, Finding, Trouble
from gpu_notebook.emulator.compiler import SHARED_SPACES
from gpu_notebook.emulator.emission.tables import Site
from gpu_notebook.errors import KernelError

_DEEDS = {"load": "read", "store": "wrote", "atomic": "atomically updated"}
_USE_AN_ATOMIC = "If many threads update one element, use an atomic such as atomicAdd."
_SAME_INDEX = "If each element belongs to one thread, check the index: two computed the same."
_IN_STEPS = (
    "In a loop, end each step with it. To read a neighbour that is written in the same step,",
    "read into a variable, call __syncthreads(), and then write.",
)
_READ_AS_VOLATILE = "If an old value does no harm, read it through a volatile pointer instead."


class Findings:
    """`own_regions` is how many regions lie in a core's scratch: local and shared memory."""

    def __init__(
        self,
        report: Report,
        found: Sequence[Finding],
        fields: Sequence[PointerField],
        own_regions: int,
    ) -> None:
        self._report, self._tables = report, report.tables
        self._found, self._fields, self._own_regions = found, fields, own_regions

    def error(self, has_fault: bool) -> KernelError | None:
        """The likeliest cause of all else. A bounds fault says more than INDEX does."""
        for finding in sorted(self._found, key=lambda finding: finding.trouble):
            trouble = Trouble(finding.trouble)
            if trouble is Trouble.UNINITIALIZED and self._tables.sites[finding.site].is_unused:
                continue  # As when a struct is copied for some of its members.
            if self._skipped_barrier(finding):
                return self._skipped(finding)
            if trouble < (Trouble.INDEX if has_fault else Trouble.SAME_VALUE):
                error: KernelError = getattr(self, f"_{trouble.name.lower()}")(finding)
                return error
        return None

    def warnings(self) -> list[str]:
        harmless = [f for f in self._found if Trouble.SAME_VALUE <= f.trouble <= Trouble.EXITED]
        return [str(getattr(self, f"_{Trouble(f.trouble).name.lower()}")(f)) for f in harmless]

    def _told(self, kind: str, title: str, lines: Sequence[int | None], *story: str) -> KernelError:
        known = sorted({line for line in lines if line})
        where = f", line{'s' * (len(known) > 1)} {' and '.join(map(str, known))}" * bool(known)
        quotes = "".join(map(self._report.source.quote, known))
        text = "\n  ".join([f"{title} in {self._report.signature.name}{where}{quotes}", *story])
        return KernelError(text, kind, lines[0])

    def _line(self, site: int) -> int | None:
        return self._tables.sites[site].line

    def _pause_line(self, number: int) -> int | None:
        return self._tables.pauses[number - 1].line if number else None

    def _who(self, finding: Finding) -> str:
        return self._report.who(finding.thread, finding.block)

    def _neighbour(self, finding: Finding) -> str:
        return self._report.who(finding.other_thread, None)

    def _element(self, finding: Finding, site: Site | None = None) -> str:
        site = site or self._tables.sites[finding.site]
        return self._report.element(site, finding.region, finding.offset, self._fields)

    def _part(self, finding: Finding) -> str:
        """The element, or the bytes of it that the site touched, as for a member of a struct."""
        site, element = self._tables.sites[finding.site], self._element(finding)
        beside = finding.offset - 1, finding.offset + site.bytes
        names = (self._report.element(site, finding.region, at, self._fields) for at in beside)
        return f"a part of {element}" if element.endswith("]") and element in names else element

    def _race(self, finding: Finding) -> KernelError:
        mine, other = (self._tables.sites[site] for site in (finding.site, finding.other_site))
        element, again = self._element(finding, other), self._element(finding)
        it = "it" if again == element else f"it, as {again},"
        first = self._report.who(finding.other_thread, finding.other_block)
        return self._told(
            "race",
            "race",
            [mine.line, other.line],
            f"{first} {_DEEDS[other.op]} {element} on line {other.line}, and",
            f"{self._who(finding)} {_DEEDS[mine.op]} {it} on line {mine.line}, in no fixed order.",
            *self._cures(finding, mine, other),
        )

    def _cures(self, finding: Finding, mine: Site, other: Site) -> list[str]:
        ops, is_one_line = {mine.op, other.op}, mine.line == other.line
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
            lighter = "; within a warp, __syncwarp() will do" * is_one_warp
            cures = [f"Put __syncthreads() between the two accesses{lighter}."]
            cures += _IN_STEPS if is_one_step else self._past_a_barrier(mine, other)
        return cures + [_READ_AS_VOLATILE] * (ops == {"load", "atomic"})

    def _past_a_barrier(self, mine: Site, other: Site) -> list[str]:
        """A loop can bring two lines together again, though a barrier stands between them."""
        first, last = sorted([mine.line or 0, other.line or 0])
        lines = [p.line for p in self._tables.pauses if p.line and first < p.line < last]
        advice = "Line {} is not enough in a loop: end each step with another."
        return [advice.format(line) for line in lines[:1]]

    def _cures_between_blocks(self, ops: set[str], is_update: bool) -> list[str]:
        if ops == {"store", "atomic"}:
            return ["Set a first value before the launch, or free a lock with atomicExch."]
        apart = "Blocks cannot wait for each other: write to another array, or launch twice."
        cures = [_USE_AN_ATOMIC, _SAME_INDEX] if is_update else [apart]
        atomics = [site.region for site in self._tables.sites if site.op == "atomic"]
        if "atomic" not in ops and any(not x or x.space not in SHARED_SPACES for x in atomics):
            cures.append("A counter or a lock orders only what comes before a __threadfence().")
        return cures

    def _same_value(self, finding: Finding) -> KernelError:
        first = self._report.who(finding.other_thread, finding.other_block)
        return self._told(
            "race",
            "harmless race",
            [self._line(finding.site), self._line(finding.other_site)],
            f"{first} and {self._who(finding)} both wrote {self._element(finding)}.",
            "They wrote the same value. If other data can make the values differ, it is a race.",
        )

    def _uninitialized(self, finding: Finding) -> KernelError:
        is_shared = finding.region < self._own_regions
        return self._told(
            "uninitialized",
            "read of uninitialised memory",
            [self._line(finding.site)],
            f"{self._who(finding)} read {self._part(finding)}, which nothing has written.",
            "Shared memory starts with arbitrary values in each block."
            if is_shared
            else "cudaMalloc does not clear memory: fill it with cudaMemcpy or cudaMemset."
            if self._report.source.is_program
            else "It was made by `gn.empty`; `gn.zeros` gives zeros.",
        )

    def _misaligned(self, finding: Finding) -> KernelError:
        return self._told(
            "misaligned",
            "misaligned access",
            [self._line(finding.site)],
            f"{self._who(finding)} used {self._element(finding)}, at byte {finding.offset}, as "
            f"a type that must lie at a multiple of {finding.detail} bytes. A GPU stops on this.",
        )

    def _index(self, finding: Finding) -> KernelError:
        return self._told(
            "out-of-bounds",
            "out-of-bounds index",
            [self._line(finding.site)],
            f"{self._who(finding)} used an index outside the length declared for its axis.",
        )

    def _barriers(self, finding: Finding) -> KernelError:
        lines = self._pause_line(finding.site), self._pause_line(finding.other_site)
        return self._told(
            "barrier-divergence",
            "divergent barrier",
            lines,
            f"{self._who(finding)} waits on line {lines[0]}, but {self._neighbour(finding)} waits "
            + ("in another call of it." if lines[0] == lines[1] else f"on line {lines[1]}."),
            "All threads of a block must reach the same __syncthreads().",
        )

    def _skipped_barrier(self, finding: Finding) -> bool:
        if finding.trouble < Trouble.EXITED:
            return False
        return finding.other_site - 1 in self._tables.pauses[finding.site - 1].sites_past

    def _skipped(self, finding: Finding) -> KernelError:
        lines = self._pause_line(finding.site), self._line(finding.other_site - 1)
        if finding.trouble == Trouble.GONE:
            return self._wrong_mask(finding, lines, f"went round it, on to line {lines[1]}")
        return self._told(
            "barrier-divergence",
            "divergent barrier",
            lines,
            f"{self._who(finding)} waits on line {lines[0]}, but {self._neighbour(finding)} "
            f"went round that barrier, on to line {lines[1]}.",
            "All threads of a block must reach it: move it out of the condition.",
        )

    def _exited(self, finding: Finding) -> KernelError:
        return self._told(
            "barrier-divergence",
            "barrier without some threads",
            [self._pause_line(finding.site)],
            f"{self._who(finding)} waits here, but {self._neighbour(finding)} has exited.",
            "Today's GPUs do not wait for it, though CUDA asks that all threads reach a barrier.",
        )

    def _unnamed(self, finding: Finding) -> KernelError:
        return self._told(
            "barrier-divergence",
            "wrong mask",
            [self._pause_line(finding.site)],
            f"{self._who(finding)} is lane {finding.thread % WARP}, which its own mask "
            f"{finding.detail:#010x} leaves out.",
        )

    def _absent(self, finding: Finding) -> KernelError:
        lines = self._pause_line(finding.site), self._pause_line(finding.other_site)
        return self._wrong_mask(finding, lines, f"waits on line {lines[1]} and never joins it")

    def _wrong_mask(self, finding: Finding, lines: Sequence[int | None], deed: str) -> KernelError:
        return self._told(
            "barrier-divergence",
            "wrong mask",
            lines,
            f"{self._who(finding)} gave the mask {finding.detail:#010x} on line {lines[0]}, but "
            f"lane {finding.other_thread % WARP} {deed}.",
            "Name only the lanes that take part, as __ballot_sync gives them before the branch.",
        )

    def _idle_source(self, finding: Finding) -> KernelError:
        return self._told(
            "uninitialized",
            "shuffle from an idle lane",
            [self._pause_line(finding.site)],
            f"{self._who(finding)} read lane {finding.other_thread % WARP}, which takes no part.",
            "A GPU gives an arbitrary value, which is harmless only if it is not used.",
        )
