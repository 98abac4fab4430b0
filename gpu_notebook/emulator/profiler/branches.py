"""Counting the user's `if`, loop and `switch` conditions, which clang's labels show.

An `if` with `&&` or `||` is several jumps and one branch. It starts in the last block that all of
them come after. Each jump reports the way that it decides on, or 0 if a later one decides.

For `if (t < n && n < 9) *a = 1;` it gives

      %4: i64 = select %3, 0, 2
      %5: void = probe branch %4
      branch %3, b1, b3
    b1:
      %6: i1 = compare slt %1, 9
      %7: i64 = select %6, 1, 2
      probe outcome %7 [branch=%5]
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator

from gpu_notebook.emulator.ir.nodes import Constant
from gpu_notebook.emulator.ir.ops import Event, Probe
from gpu_notebook.emulator.llvm.model import Blocks, Local, Operand, Statement
from gpu_notebook.emulator.types import BOOL, I64

_BODIES = ("if.then", "for.body", "while.body", "do.body")


def add_probes(blocks: Blocks) -> None:
    """`blocks` come after those that lead to them."""
    choices = {
        label: statements[-1]
        for label, statements in blocks.items()
        if len(statements[-1].labels) > 1 and not statements[-1].calls
    }
    sources: dict[str, list[str]] = {label: [] for label in blocks}
    for label, choice in choices.items():
        for target in choice.labels:
            sources[target].append(label)
    dominators, names = _Dominators(blocks), (f" way {n}" for n in itertools.count())
    for ways in _decisions(choices):
        parts = list(dict.fromkeys(label for way in ways for label in sources[way]))
        head = functools.reduce(dominators.common, parts)
        branch = Probe(Event.BRANCH, line=blocks[head][-1].line)
        for label in dict.fromkeys([head, *parts]):
            probe = branch if label == head else Probe(Event.OUTCOME, branch=branch)
            end = blocks[label].pop()
            steps, way = _way_taken(end, ways, names)
            report = Statement("probe", operands=[way], probe=probe, line=branch.line)
            blocks[label] += [*steps, report, end]


def _decisions(choices: dict[str, Statement]) -> list[list[str]]:
    """For each condition, the labels that it can end at. Its last jump has them all."""
    found = {}
    for label, choice in choices.items():
        if choice.opcode == "switch" and any(way.startswith("sw.") for way in choice.labels):
            found[label] = choice.labels
        elif body := next((way for way in choice.labels if way.startswith(_BODIES)), None):
            found[body] = choice.labels
    return list(found.values())


def _way_taken(
    end: Statement, ways: list[str], names: Iterator[str]
) -> tuple[list[Statement], Operand]:
    """Statements that compute which of `ways`, counted from 1, a jump takes; 0 for none."""
    added = []

    def add(opcode: str, *operands: Operand) -> Local:
        type, predicate = (BOOL, "eq") if opcode == "icmp" else (I64, "")
        added.append(Statement(opcode, type, list(operands), operation=predicate, name=next(names)))
        return Local(type, added[-1].name)

    numbers = [Constant(I64, ways.index(to) + 1 if to in ways else 0) for to in end.labels]
    way: Operand = numbers[0]
    if end.opcode == "br":
        way = add("select", end.operands[0], *numbers)
    for case, number in zip(end.operands[1:], numbers[1:], strict=False):
        way = add("select", add("icmp", end.operands[0], case), number, way)
    return added, way


class _Dominators:
    def __init__(self, blocks: Blocks) -> None:
        self._position = {label: index for index, label in enumerate(blocks)}
        self._parent: dict[str, str] = {}
        for label, statements in blocks.items():
            for target in statements[-1].labels:
                if self._position[target] > self._position[label]:
                    self._parent[target] = self.common(self._parent.get(target, label), label)

    def common(self, one: str, other: str) -> str:
        """The last block that every way to either of these goes through."""
        while one != other:
            one, other = sorted((one, other), key=self._position.__getitem__)
            other = self._parent[other]
        return one
