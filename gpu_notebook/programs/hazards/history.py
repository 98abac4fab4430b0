"""The recent work that the host has not waited for, and which of it nothing orders with new work.

A loop may issue work without end, so only so much of each line's is kept, and compared.
"""

from __future__ import annotations

import collections
from collections.abc import Hashable, Iterator

from gpu_notebook.programs.hazards.parties import Party
from gpu_notebook.programs.ordering import Kind, Operation, Ordering, Stream

_Recent = dict[Hashable, Party]  # Oldest first.


class History:
    """It keeps `depth` parties of a line in a stream, and compares two lines `effort` times."""

    def __init__(self, ordering: Ordering, depth: int, effort: int) -> None:
        self._ordering, self._depth, self._effort = ordering, depth, effort
        self._lines: dict[int | None, dict[Stream | None, _Recent]] = {}
        self._compared: collections.Counter[tuple[int | None, int | None]] = collections.Counter()
        self.host_functions: dict[int, Operation] = {}  # By number, those not waited for.

    def add(self, party: Party) -> None:
        """It replaces one that is like it, since what follows it follows that one too."""
        stream = party.operation.stream if party.operation else None
        recent = self._lines.setdefault(party.line, {}).setdefault(stream, {})
        if recent.pop(party.likeness, None) is None and len(recent) >= self._depth:
            recent.popitem()
        recent[party.likeness] = party

    def unordered_with(self, party: Party) -> Iterator[Party]:
        stream = party.operation.stream if party.operation else None
        for line, streams in self._lines.items():
            pair = line, party.line
            for other_stream, recent in streams.items():
                if other_stream is stream or self._compared[pair] > self._effort:
                    continue
                for other in recent.values():
                    if not self._are_ordered(party, other):
                        self._compared[pair] += 1
                        yield other

    def outstanding(self) -> Iterator[Party]:
        for streams in self._lines.values():
            for recent in streams.values():
                yield from (party for party in recent.values() if not self._is_known(party))

    def forget_known(self) -> None:
        """Of a host function's accesses we hear late, so all stays until none is outstanding."""
        functions, is_known = self.host_functions, self._ordering.is_known
        while functions and is_known(oldest := next(iter(functions.values()))):
            del functions[oldest.number]
        if functions:
            return
        for line, streams in list(self._lines.items()):
            for stream, recent in list(streams.items()):
                while recent and self._is_known(recent[first := next(iter(recent))]):
                    del recent[first]
                if not recent:
                    del streams[stream]
            if not streams:
                del self._lines[line]

    def _is_known(self, party: Party) -> bool:
        return party.operation is None or self._ordering.is_known(party.operation)

    def _are_ordered(self, new: Party, old: Party) -> bool:
        if new.operation is None:
            return self._is_known(old)
        if old.operation is None:
            return new.operation not in old.unwaited
        if new.kind is Kind.HOST_FUNCTION and old.number > new.number:
            return old.operation.follows(new.operation)
        return new.operation.follows(old.operation)
