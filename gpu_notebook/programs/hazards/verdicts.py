"""Whether two suspects touch the same bytes, for which a launch needs a dry run."""

from __future__ import annotations

import collections
from collections.abc import Iterable

from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.programs.hazards import reports
from gpu_notebook.programs.hazards.launches import Launches, Seen
from gpu_notebook.programs.hazards.parties import Access, Action, Party, first_clash
from gpu_notebook.programs.hazards.reports import Suspects
from gpu_notebook.programs.launches import Launch
from gpu_notebook.programs.ordering import Kind
from gpu_notebook.toolchain.source import Source

_MAX_WARNINGS = 10
# So many trials' budget covers a million threads of a simple kernel, in some tenths of a second.
_SECOND_LOOK_EFFORT, _MAX_SECOND_LOOKS = 50, 3


class Verdicts:
    """It makes dry runs of at most `max_runs` of each line's launches."""

    def __init__(self, source: Source, launches: Launches, max_runs: int) -> None:
        self._source, self._launches, self._max_runs = source, launches, max_runs
        self._waiting: collections.deque[Suspects] = collections.deque()  # For a dry run.
        self._seen: dict[int | None, dict[Launch, Seen]] = collections.defaultdict(dict)
        self._suspected: dict[int | None, set[Launch]] = collections.defaultdict(set)
        self._second_looks = 0
        self._reported: set[frozenset[int | None]] = set()
        self._found: list[FaultReport] = []

    def add(self, all_suspects: Iterable[Suspects]) -> None:
        for suspects in all_suspects:
            parties = suspects.earlier, suspects.later
            if all(party.is_known_in_full for party in parties):
                self._judge(suspects)
                continue
            self._waiting.append(suspects)
            for party in parties:
                if party.kind is Kind.LAUNCH:
                    self._suspected[party.line].add(party.launch)

    def run_launches(self) -> None:
        """When no kernel runs."""
        while self._waiting:
            self._judge(self._waiting.popleft())

    def report(self) -> None:
        """What has been found since the last call."""
        found, self._found = self._found, []
        for report in found:
            if self._source.check:
                raise report.error()
            report.warn(set())

    def _judge(self, suspects: Suspects) -> None:
        earlier, later, _ = suspects
        lines = frozenset((earlier.line, later.line))
        if lines in self._reported or len(self._reported) >= _MAX_WARNINGS:
            return
        clash = first_clash(self._accesses(earlier), self._accesses(later))
        for party, other in (earlier, later), (later, earlier):
            if not clash and self._needs_second_look(party, other):
                self._second_looks += 1
                seen = self._launches.late(party, _SECOND_LOOK_EFFORT)
                self._seen[party.line][party.launch] = seen._replace(is_complete=True)
                clash = first_clash(self._accesses(earlier), self._accesses(later))
        if clash:
            self._reported.add(lines)
            self._found.append(reports.race(suspects, clash, self._source))

    def _accesses(self, party: Party) -> list[Access]:
        if party.is_known_in_full:
            return party.accesses
        known = self._seen[party.line]
        if party.launch not in known and len(known) < self._max_runs:
            known[party.launch] = self._launches.late(party)
        return party.accesses + (known[party.launch].accesses if party.launch in known else [])

    def _needs_second_look(self, party: Party, other: Party) -> bool:
        """Whether a launch's sample is likely to have missed what the other touches."""
        if party.is_known_in_full or self._source.check or self._second_looks >= _MAX_SECOND_LOOKS:
            return False
        seen = self._seen[party.line].get(party.launch)
        if seen is None or seen.is_complete:
            return False
        if all(access.action is Action.LOAD for access in seen.accesses):
            return bool(party.written)  # It has not come as far as its results.
        # The launches of one line may each have a chunk, which their first and last blocks span.
        if other.is_host_code and len(self._suspected[party.line]) <= 1:
            return True
        spans = [access.spanned() for access in seen.accesses]
        return bool(first_clash(spans, self._accesses(other)))
