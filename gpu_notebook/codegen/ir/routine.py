"""The loop IR's control flow, for kernels in which each position takes its own path.

A variable is numbered like a value, but may be assigned often. Only `copy` reads one.
"""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gpu_notebook.codegen.ir.values import Compute, Load, Operand, Store

CUT_SHORT = -1  # The `site` that a routine reports when its driver has ended a loop early.


@dataclass(frozen=True, slots=True)
class Read:
    """An element of an array in C order. If an index is outside its axis, NaN or the integer 0."""

    name: int
    dtype: str
    buffer: int
    indices: tuple[Operand, ...]
    lengths: tuple[Operand, ...]


@dataclass(frozen=True, slots=True)
class Assign:
    variable: int
    value: Operand


@dataclass(frozen=True, slots=True)
class Require:
    """Unless it holds, the position stops, and reports to the routine's `fault` buffer.

    That is int64: the lowest position that failed, in the low half; the position whose details are
    wanted; and then those details, which are `site` and `values`.
    """

    condition: Operand
    site: int
    values: tuple[Operand, ...]


@dataclass(frozen=True, slots=True)
class If:
    condition: Operand
    body: Sequence[Instruction]
    otherwise: Sequence[Instruction] = ()


@dataclass(frozen=True, slots=True)
class Block:
    label: int
    body: Sequence[Instruction]


@dataclass(frozen=True, slots=True)
class Leave:
    """Goes on after the enclosing Block that has this label."""

    label: int


@dataclass(frozen=True, slots=True)
class Repeat:
    """Runs its body again and again, until a Leave ends it."""

    body: Sequence[Instruction]


Instruction = Compute | Load | Read | Store | Assign | Require | If | Block | Leave | Repeat


@dataclass(frozen=True)
class Routine:
    """`body` runs at each position of three axes. Their lengths are its first three `numbers`."""

    buffers: Mapping[int, tuple[str, str]]  # A name and a dtype for each.
    numbers: Mapping[int, str]  # The values that a launch gives, with their dtypes.
    position: tuple[int, int, int, int]  # Values: x, y, z, and their number with x the fastest.
    variables: Mapping[int, str]
    body: Sequence[Instruction]
    names: Mapping[int, str]  # Any text, for people.
    fault: int | None = None
    checks_loops: bool = False  # Whether it may report CUT_SHORT.


def walk(body: Sequence[Instruction]) -> Iterator[Instruction]:
    stack = list(reversed(body))
    while stack:
        yield (statement := stack.pop())
        if isinstance(statement, If):
            stack += reversed(statement.otherwise)
        if isinstance(statement, If | Block | Repeat):
            stack += reversed(statement.body)


def dtypes(routine: Routine) -> dict[int, str]:
    """Of all its values and variables."""
    made = {s.name: s.dtype for s in walk(routine.body) if isinstance(s, Compute | Load | Read)}
    return {
        **dict.fromkeys(routine.position, "int32"),
        **routine.numbers,
        **routine.variables,
    } | made


def merged(routine: Routine, same: Mapping[int, int]) -> Routine:
    """Without some buffers that it only reads. It reads the `same` ones in their place."""

    def changed(body: Sequence[Instruction]) -> list[Instruction]:
        found = list(body)
        for n, each in enumerate(body):
            if isinstance(each, Read) and each.buffer in same:
                found[n] = dataclasses.replace(each, buffer=same[each.buffer])
            elif isinstance(each, If):
                found[n] = If(each.condition, changed(each.body), changed(each.otherwise))
            elif isinstance(each, Block | Repeat):
                found[n] = dataclasses.replace(each, body=changed(each.body))
        return found

    buffers = {n: buffer for n, buffer in routine.buffers.items() if n not in same}
    return dataclasses.replace(routine, buffers=buffers, body=changed(routine.body))


def target(statement: Instruction) -> int | None:
    """The value or variable that it sets."""
    if isinstance(statement, Assign):
        return statement.variable
    return statement.name if isinstance(statement, Compute | Load | Read) else None


def operands(statement: Instruction) -> Sequence[Operand]:
    match statement:
        case Compute():
            return statement.operands
        case Read():
            return (*statement.indices, *statement.lengths)
        case Store(_, access, value):
            return (value,) if access.index is None else (access.index, value)
        case Assign(_, value) | If(value):
            return (value,)
        case Require(condition, _, values):
            return (condition, *values)
    return ()


def sources(body: Sequence[Instruction]) -> dict[int | None, list[Operand]]:
    """What each value and variable is made from. Under None, what effects and branches use."""
    found = collections.defaultdict[int | None, list[Operand]](list)
    for statement in walk(body):
        found[target(statement)] += operands(statement)
    return found


def reached(start: Sequence[Operand], edges: Mapping[int | None, Sequence[Operand]]) -> set[int]:
    found, stack = set(), list(start)
    while stack:
        if isinstance(name := stack.pop(), int) and name not in found:
            found.add(name)
            stack += edges.get(name, ())
    return found


def needed(body: Sequence[Instruction]) -> set[int]:
    edges = sources(body)
    return reached(edges[None], edges)


def pruned(body: Sequence[Instruction], live: set[int]) -> list[Instruction]:
    """Without what sets anything else."""
    kept: list[Instruction] = []
    for statement in body:
        if isinstance(statement, If):
            arms = pruned(statement.body, live), pruned(statement.otherwise, live)
            kept.append(If(statement.condition, *arms))
        elif isinstance(statement, Block | Repeat):
            kept.append(dataclasses.replace(statement, body=pruned(statement.body, live)))
        elif (name := target(statement)) is None or name in live:
            kept.append(statement)
    return kept
