"""Finding the loops of a host function's IR, and making a second version of one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gpu_notebook.emulator.ir import graph
from gpu_notebook.programs import host_ir
from gpu_notebook.programs.host_ir import LABEL, NAME

_TARGET = re.compile(f"label (%{NAME})")
_RESULT = re.compile(f"  (%{NAME}) = ")
_BY_ADDRESS = re.compile(f"  (?:%{NAME} = )?(?:indirectbr|callbr) ")  # Such labels cannot move.
_LOCAL = re.compile(f"%{NAME}")


class Loop(NamedTuple):
    header: str  # `%for.cond`
    start: int  # The row of its header's label.
    rows: list[int]  # Those of all its blocks, in order.


def loops_in(rows: Sequence[str]) -> Iterator[Loop]:
    """Outer ones first."""
    blocks: dict[str, list[int]] = {}
    current: list[int] = []
    for number, row in enumerate(rows):
        label = LABEL.match(row)
        if label or not blocks:
            current = blocks[f"%{label[1]}" if label else ""] = []
        current.append(number)
    before: dict[str, list[str]] = {name: [] for name in blocks}
    for name, own in blocks.items():
        for target in _TARGET.findall("\n".join(rows[number] for number in own)):
            before[target].append(name)
    entry = next(iter(blocks))
    for header, (start, *_) in blocks.items():
        if latches := [name for name in before[header] if blocks[name][0] >= start]:
            body = graph.reachable([header, *latches], {**before, header: []}.__getitem__)
            if entry not in body:
                yield Loop(header, start, sorted(n for name in body for n in blocks[name]))


def can_copy(loop: Loop, rows: Sequence[str]) -> bool:
    """Whether only memory carries results in and out, as in nearly all unoptimised code."""
    if any(map(_BY_ADDRESS.match, rows)):
        return False
    inside = set(loop.rows)
    values = {found[1] for number in inside if (found := _RESULT.match(rows[number]))}
    names = set(_defined(rows[number] for number in inside))
    return " = phi " not in rows[loop.start + 1] and all(
        (names if " = phi " in row else values).isdisjoint(host_ir.locals_in(row))
        for number, row in enumerate(rows)
        if number not in inside
    )


def copy_of(loop: Loop, rows: Sequence[str], prefix: str) -> tuple[str, list[str]]:
    """Its header and rows, with new names."""
    own = [rows[number] for number in loop.rows]
    names = {name: f"%{prefix}.{index}" for index, name in enumerate(_defined(own))}
    return names[loop.header], [_renamed(row, names) for row in own]


def retargeted(row: str, loop: Loop, again: str, header: str) -> str:
    """For a loop whose header has a new name, and whose rounds end by going to `again`."""
    is_name = " = phi " in row or LABEL.match(row)
    return _renamed(row, {loop.header: header if is_name else again})


def _renamed(row: str, names: Mapping[str, str]) -> str:
    if label := LABEL.match(row):
        return names.get(f"%{label[1]}", f"%{label[1]}")[1:] + ":"
    return _LOCAL.sub(lambda found: names.get(found[0], found[0]), row)


def _defined(rows: Iterable[str]) -> Iterator[str]:
    for row in rows:
        if label := LABEL.match(row):
            yield f"%{label[1]}"
        elif result := _RESULT.match(row):
            yield result[1]
