"""Either side of a race: an operation, or some accesses of host code."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

from gpu_notebook.programs.hazards import ranges
from gpu_notebook.programs.hazards.effects import Use
from gpu_notebook.programs.hazards.ranges import Ranges
from gpu_notebook.programs.launches import Launch
from gpu_notebook.programs.memory import Array
from gpu_notebook.programs.ordering import Kind, Operation


class Action(Enum):
    """Named as a kernel's sites are."""

    LOAD = "load"
    STORE = "store"
    ATOMIC = "atomic"


class Access(NamedTuple):
    action: Action
    array: Array
    ranges: Ranges
    line: int | None = None  # In a kernel.
    is_certain: bool = True  # Or else the data decides whether it happens.

    def spanned(self) -> Access:
        """With no gap between its first byte and its last."""
        return self._replace(ranges=np.array([[self.ranges.item(0), self.ranges.item(-1)]]))


class Clash(NamedTuple):
    earlier: Access
    later: Access
    addresses: range


@dataclass(eq=False)
class Party:
    operation: Operation | None  # None for the program's own threads.
    line: int | None
    number: int  # Its operation's, or that of the last one before it.
    find_uses: Callable[[], dict[Array, Use]]
    accesses: list[Access] = field(default_factory=list)
    likeness: Hashable = None  # Equal for those of one line that touch the same bytes.
    is_known_in_full: bool = True  # A launch's accesses are not, until a dry run has seen them all.
    # For the program's own threads: the host functions that they had not waited for.
    unwaited: list[Operation] = field(default_factory=list)

    @functools.cached_property
    def uses(self) -> dict[Array, Use]:
        """The arrays that it may touch."""
        return self.find_uses()

    @functools.cached_property
    def written(self) -> set[Array]:
        return self._used_so(Use.WRITES)

    @functools.cached_property
    def polled(self) -> set[Array]:
        return self._used_so(Use.POLLS)

    @functools.cached_property
    def posted(self) -> set[Array]:
        return self._used_so(Use.POSTS)

    @property
    def kind(self) -> Kind | None:
        return self.operation.kind if self.operation else None

    @property
    def launch(self) -> Launch:
        assert self.operation is not None
        assert self.operation.launch is not None
        return self.operation.launch

    @property
    def is_host_code(self) -> bool:
        return self.kind in (None, Kind.HOST_FUNCTION)

    def may_clash(self, other: Party) -> bool:
        ours, theirs = self.uses.keys(), other.uses.keys()
        return not (ours.isdisjoint(other.written) and theirs.isdisjoint(self.written))

    def listens_to(self, other: Party) -> bool:
        """Whether it may read a flag that the other sets."""
        if other.posted and self.kind is Kind.COPY:
            return not other.posted.isdisjoint(self.uses.keys() - self.written)
        return not self.polled.isdisjoint(other.written)

    def _used_so(self, use: Use) -> set[Array]:
        return {array for array, uses in self.uses.items() if use in uses}


def first_clash(earlier: list[Access], later: list[Access]) -> Clash | None:
    for two in later:
        for one in earlier:
            if one.array is not two.array or not (one.is_certain or two.is_certain):
                continue
            if one.action is two.action and one.action is not Action.STORE:
                continue
            if common := ranges.first_common(one.ranges, two.ranges):
                return Clash(one, two, common)
    return None
