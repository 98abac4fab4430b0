"""Accesses of one block that touch neighbouring elements, while the lanes' lie far apart.

The fields of `p[i]` are such a **group**, and so is `x[i * 8 + k]` once its loop is unrolled. Each
lane's elements can move together: loads at the first of them, and stores at the last.

Without a barrier a thread can only count on the order of its own accesses, so only those can break
a group. Arguments may overlap, which a launch must rule out for a group's **rivals**.
"""

from __future__ import annotations

import collections
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gpu_notebook.emulator.analysis.addresses import as_sum, is_widening, lie_apart
from gpu_notebook.emulator.analysis.alignment import NO_DEMAND, Demand
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Block, Instruction, Region, Space

ROW_BYTES = 64  # The most that moves together, for each lane.
_HARMLESS = ops.Pure, ops.Keep, ops.Require, ops.Libm


class Place(NamedTuple):
    """Addresses with one `family` differ by their offsets, unless an index wraps between them."""

    family: Hashable
    offset: int
    # For each widened index: its instruction, and the constant that is added to it before that.
    indices: Mapping[Hashable, tuple[Instruction, int]]


@dataclass(eq=False)
class Group:
    block: Block
    region: Region
    members: dict[ops.Access, Place]  # In their order.
    rivals: set[Region] = field(default_factory=set)

    @property
    def first(self) -> ops.Access:
        return next(iter(self.members))

    @property
    def size(self) -> int:
        return self.first.type.size

    @property
    def stores(self) -> bool:
        return isinstance(self.first, ops.Store)

    @property
    def start(self) -> int:
        return min(place.offset for place in self.members.values())

    @property
    def length(self) -> int:
        """In elements, from the lowest to the highest."""
        return max(map(self.column, self.members)) + 1

    def column(self, member: ops.Access) -> int:
        return (self.members[member].offset - self.start) // self.size

    def index_reach(self) -> dict[Instruction, tuple[int, int]]:
        """How far below and above each widened index of the first member the others' lie."""
        reach = {}
        for key, (index, own) in self.members[self.first].indices.items():
            constants = [place.indices[key][1] for place in self.members.values()]
            reach[index] = min(constants) - own, max(constants) - own
        return reach


class Groups:
    """`all` has single accesses too, which may yet be walks."""

    def __init__(self, facts: Divergence, demands: Mapping[Instruction, Demand]) -> None:
        self.facts, self.demands = facts, demands
        self.homes = facts.function.homes()
        self.places = {x: self._place(x) for x in self.homes if isinstance(x, ops.Access)}
        self.all = [group for block in facts.function.blocks for group in self._in_block(block)]

    def _place(self, access: ops.Access) -> Place:
        terms, offset = as_sum(access.operands[0], self.homes)
        family: dict[Hashable, int] = collections.defaultdict(int)
        indices: dict[Hashable, tuple[Instruction, int]] = {}
        for term, factor in terms.items():
            key: Hashable = term.region if isinstance(term, ops.Address) else term
            if is_widening(term) and self.homes[term] is self.homes[access]:
                inner = as_sum(term.operands[0], self.homes)
                key = term.mnemonic, frozenset(inner.terms.items())
                if key in indices:
                    key = term
                else:
                    indices[key] = term, inner.constant
                    offset += factor * inner.constant
            family[key] += factor
        return Place(frozenset(family.items()), offset, indices)

    def _in_block(self, block: Block) -> Iterator[Group]:
        taken: set[ops.Access] = set()
        for position, value in enumerate(block.body):
            if isinstance(value, ops.Load | ops.Store) and value not in taken:
                region = self.facts.pointers.region(value)
                if region and region.space is not Space.LOCAL and self._may_lead(value):
                    group = Group(block, region, {value: self.places[value]})
                    self._extend(group, block.body[position + 1 :], taken)
                    taken.update(group.members)
                    yield group

    def _may_lead(self, access: ops.Access) -> bool:
        is_apart = lie_apart(self.facts, self.homes, access)
        is_uniform = self.facts.shape(access.operands[0]).kind is Kind.UNIFORM
        return is_apart and not (is_uniform or access.is_volatile)

    def _extend(self, group: Group, rest: list[Instruction], taken: set[ops.Access]) -> None:
        # Those that a member could change places with. An earlier store may itself be put off.
        family = self.places[group.first].family
        stores = (x for x in taken if isinstance(x, ops.Store))
        passed: list[ops.Access] = [x for x in stores if self.places[x].family == family]
        rivals: set[Region] = set()
        for value in rest:
            may_publish = group.stores and isinstance(value, ops.Atomic)
            if may_publish or not is_orderly(value):
                return
            if not isinstance(value, ops.Access):
                continue
            if value not in taken and self._fits(group, value):
                if not group.stores and any(self.overlap(value, other) for other in passed):
                    continue
                group.members[value] = self.places[value]
                group.rivals |= rivals
            elif group.stores or not isinstance(value, ops.Load):
                region = self.facts.pointers.region(value)
                if region and region is not group.region:
                    rivals.add(region)
                elif group.stores and any(self.overlap(value, x) for x in group.members):
                    return
                else:
                    passed.append(value)

    def _fits(self, group: Group, access: ops.Access) -> bool:
        first, place = group.first, self.places[access]
        distance = place.offset - self.places[first].offset
        if (access.mnemonic, access.type.size) != (first.mnemonic, group.size):
            return False
        if place.family != self.places[first].family or distance % group.size:
            return False
        if self._layout(access) != self._layout(first):
            return False
        own, checked = (self.demands.get(x, NO_DEMAND).low_bits for x in (access, first))
        if own > checked or distance & (own if distance >= 0 else checked):
            return False  # The first's alignment must answer for all, and for the row's start.
        column = (place.offset - group.start) // group.size
        length = max(group.length, column + 1) - min(column, 0)
        if group.stores:
            return length * group.size <= ROW_BYTES and column in (-1, group.length)
        return length * group.size <= ROW_BYTES and length <= 4 * (len(group.members) + 1)

    def _layout(self, access: ops.Access) -> tuple[int, bool]:
        """Members must agree in this, though more may have been proved of one's address."""
        return self.facts.shape(access.operands[0]).stride, self.facts.differs_by_vector(access)

    def overlap(self, one: ops.Access, other: ops.Access) -> bool:
        """Whether a thread's two accesses may touch one byte."""
        left, right = self.places[one], self.places[other]
        distance = right.offset - left.offset
        return left.family != right.family or -other.type.size < distance < one.type.size


def is_orderly(value: Instruction) -> bool:
    """Whether it gives a thread no way to learn of other threads' accesses."""
    return not value.is_volatile if isinstance(value, ops.Access) else isinstance(value, _HARMLESS)
