"""Copying a function's blocks, with some of its loops' rounds written out."""

from __future__ import annotations

import collections
import copy
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from gpu_notebook.emulator.analysis.loops import Loop, Loops
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import (
    Block,
    Constant,
    Function,
    Instruction,
    Kernel,
    Phi,
    Value,
)
from gpu_notebook.emulator.optimising.identities import simplified
from gpu_notebook.emulator.optimising.registers import promote_locals
from gpu_notebook.emulator.types import I64

_Kind = TypeVar("_Kind", bound=Instruction)


class Plan(NamedTuple):
    rounds: int  # To write out.
    last_test: Block | None  # Where all leave in the round after. With None, the loop goes on.


class _Edge(NamedTuple):
    source: Block
    side: int
    values: list[Value]  # For its target's phis.


def write_out(kernel: Kernel, loops: Loops, plans: Mapping[Loop, Plan]) -> None:
    """What those loops leave behind goes through new locals, which are then promoted."""
    function = kernel.entry
    _keep_in_locals(function, loops, plans)
    copier = _Copier(function, loops, plans)
    entry = copier.copy(function.blocks[0], Block())
    copier.copy_members(None)
    function.blocks = graph.reverse_postorder(entry, graph.successors)
    promote_locals(kernel)


def _keep_in_locals(function: Function, loops: Loops, plans: Mapping[Loop, Plan]) -> None:
    addresses: dict[Instruction, Instruction] = {}
    for user, position, value, place, home in list(function.distant_uses()):
        if not any(loop in plans and place not in loop.blocks for loop in loops.around(home)):
            continue
        if value not in addresses:
            local = nodes.Region("result", nodes.Space.LOCAL, len(function.locals), value.type)
            function.locals.append(local)
            addresses[value] = ops.Address(local, type=I64)
            home.body.append(ops.Store(type=value.type, operands=[addresses[value], value]))
        user.operands[position] = load = ops.Load(type=value.type, operands=[addresses[value]])
        place.body.insert(0, load)
    function.blocks[0].body[:0] = addresses.values()


class _Copier:
    """It folds constants as it goes, and so never copies a way that a round cannot take."""

    def __init__(self, function: Function, loops: Loops, plans: Mapping[Loop, Plan]) -> None:
        self._plans = plans
        self._members: dict[Loop | None, list[Block | Loop]] = collections.defaultdict(list)
        for block in function.blocks[1:]:
            loop = loops.innermost.get(block)
            if loop and loop.header is block:
                self._members[loop.parent].append(loop)
            else:
                self._members[loop].append(block)
        self._copies: dict[Value, Value] = {}  # The latest of each.
        self._edges: dict[Block, list[_Edge]] = collections.defaultdict(list)  # To old blocks.
        self._ways_out: dict[Block, int] = {}  # The sides that tests take in a last round.

    def copy_members(self, loop: Loop | None) -> None:
        """All but its header."""
        for member in self._members[loop]:
            if isinstance(member, Loop):
                self._copy_loop(member)
            else:
                self._copy_if_reached(member)

    def _copy_loop(self, loop: Loop) -> None:
        if not self._edges[loop.header]:
            return
        rounds, test = self._plans.get(loop, Plan(0, None))
        for _ in range(rounds):
            self._copy_round(loop)
        if test:
            self._ways_out[test] = 1 if test.successors[0] in loop.blocks else 0
            self._copy_round(loop)
            del self._ways_out[test]
        elif entries := self._edges.pop(loop.header, None):
            header = Block([Phi(type=old.type, line=old.line) for old in loop.header.phis])
            self._copies.update(zip(loop.header.phis, header.phis, strict=True))
            self.copy(loop.header, header)
            self.copy_members(loop)
            _connect([*entries, *self._edges.pop(loop.header, ())], header)

    def _copy_round(self, loop: Loop) -> None:
        if self._copy_if_reached(loop.header):
            self.copy_members(loop)

    def _copy_if_reached(self, old: Block) -> bool:
        edges = self._edges.pop(old, None)
        if not edges:
            return False
        if len(edges) == 1 and isinstance(edges[0].source.end, nodes.Jump):
            new, values = edges[0].source, edges[0].values
        else:
            new = Block([Phi(type=phi.type, line=phi.line) for phi in old.phis])
            _connect(edges, new)
            values = [phi if len(set(phi.operands)) > 1 else phi.operands[0] for phi in new.phis]
        self._copies.update(zip(old.phis, values, strict=True))
        self.copy(old, new)
        return True

    def copy(self, old: Block, new: Block) -> Block:
        """Append its body, and end as it does."""
        for value in old.body:
            twin = self._twin(value)
            self._copies[value] = simplified(twin) if isinstance(twin, ops.Pure) else twin
            if self._copies[value] is twin:
                new.body.append(twin)
        new.end, side = self._twin(old.end), self._ways_out.get(old)
        match new.end:
            case nodes.Branch(operands=[Constant(_, is_true)]) if side is None:
                side = 0 if is_true else 1
        if side is not None:
            new.end = nodes.Jump(targets=[old.successors[side]], line=old.end.line)
        new.end.targets = list(new.end.targets)
        for side, target in enumerate(new.successors):
            values = [self._latest(phi.incoming(old)) for phi in target.phis]
            self._edges[target].append(_Edge(new, side, values))
        return new

    def _twin(self, value: _Kind) -> _Kind:
        twin = copy.copy(value)
        twin.operands = [self._latest(operand) for operand in value.operands]
        return twin

    def _latest(self, value: Value) -> Value:
        return value if isinstance(value, Constant) else self._copies[value]


def _connect(edges: list[_Edge], target: Block) -> None:
    for source, side, values in edges:
        source.end.targets[side] = target
        for phi, value in zip(target.phis, values, strict=True):
            phi.set_incoming(source, value)
