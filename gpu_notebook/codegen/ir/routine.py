"""A routine: the imperative code of one thread, which `printer.py` prints in any dialect.

A variable is numbered like a value, but may be assigned often. A front end reads it by `copy`.
Besides the operations on numbers, a Compute may be:

- an operator such as `+` or `<`, which is the language's own, for positions that cannot overflow
- `thread` in its block, `block`, or the thread's number in the grid: `x`, `y`, `z` or `line`
- `shuffle`: a value from the thread of the warp whose number differs by some bits
- `element` of a local array, `lane` of a vector, `vector` of four numbers, or `multiply_add`
"""

from __future__ import annotations

import collections
import enum
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gpu_notebook.codegen.ir.values import Compute, Load, Operand, Store

LOOP_ABORTED = -1  # The `site` that a routine reports when its driver has ended a loop early.
LANES = 4
VECTOR = f"x{LANES}"  # After a dtype, it names a vector of that dtype.

Dim3 = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Read:
    """An element of an array in C order. If an index is outside its axis, NaN or the integer 0."""

    name: int
    dtype: str
    buffer: int
    indices: tuple[Operand, ...]
    lengths: tuple[Operand, ...]


@dataclass(frozen=True, slots=True)
class Declare:
    """A variable, or with a `length` an array of the thread's own."""

    name: int
    dtype: str
    value: Operand | None = None
    length: int = 0


@dataclass(frozen=True, slots=True)
class Assign:
    variable: int
    value: Operand
    index: Operand | None = None  # Of an array's element, or a vector's lane.


@dataclass(frozen=True, slots=True)
class Atomic:
    """Changes the first int64 of a buffer. An atomic addition is a Store that `adds`.

    `minimum` lowers its low half to `value`. `claim` sets it if it is 0; `name` says if so.
    """

    name: int | None
    op: str
    buffer: int
    value: Operand


@dataclass(frozen=True, slots=True)
class Effect:
    """`return`, `assume` that a condition holds, `check_loops`, or a barrier.

    `barrier` orders all of a block's memory, `shared_barrier` at least its shared arrays, and
    `warp_barrier` brings a warp's threads together.
    """

    op: str
    operands: tuple[Operand, ...] = ()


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


class Unroll(enum.Enum):
    NO = enum.auto()
    PARTLY = enum.auto()  # These two are hints to the device's compiler.
    FULLY = enum.auto()
    IN_TEXT = enum.auto()  # The printer repeats the body.


@dataclass(frozen=True, slots=True)
class For:
    """`counter`, an int32, runs from 0 up to `count`."""

    counter: int
    count: Operand
    body: Sequence[Instruction]
    unroll: Unroll = Unroll.NO


Definition = Compute | Load | Read | Declare
Nest = If | Block | Repeat | For
Instruction = Definition | Nest | Store | Assign | Atomic | Effect | Require | Leave


@dataclass(frozen=True)
class Routine:
    """A function that every thread of a grid runs. It takes its buffers, and then its numbers.

    A front end gives a `position` and `variables` too. `body` then runs at each position of three
    axes, whose lengths are the first three `numbers`.
    """

    buffers: Mapping[int, tuple[str, str]]  # A name and a dtype for each.
    numbers: Mapping[int, str]  # The values that a launch gives, with their dtypes.
    position: tuple[int, ...]  # Values: x, y, z, and their number with x the fastest.
    variables: Mapping[int, str]
    body: Sequence[Instruction]
    names: Mapping[int, str]  # A front end's are any text. The printer needs identifiers.
    fault: int | None = None
    checks_loops: bool = False  # Whether it may report LOOP_ABORTED.
    fuses: bool = False  # Whether a multiplication and an addition may round only once.
    shared: Mapping[int, tuple[str, int]] = field(default_factory=dict)  # Dtypes and lengths.
    block: Dim3 | None = None  # If the code states it.
    resident_blocks: int = 0  # So many should fit one multiprocessor's registers.
    packs_numbers: bool = False  # Whether they come in one struct, each at its natural alignment.
    may_overlap: bool = False  # Whether a buffer that it writes may overlap another.
    wraps: bool = False  # Whether its integers may overflow, and must then wrap.
    # A buffer may have no parameter, but lie in an earlier buffer's.
    aliases: Mapping[int, int] = field(default_factory=dict)
    # The number that tells at which byte of its parameter a buffer starts.
    starts: Mapping[int, int] = field(default_factory=dict)

    def __hash__(self) -> int:
        """From a few parts, which is much quicker than from its body."""
        return hash((*self.buffers.values(), *self.names))


def walk(body: Sequence[Instruction]) -> Iterator[Instruction]:
    stack = list(reversed(body))
    while stack:
        instruction = stack.pop()
        yield instruction
        if isinstance(instruction, If):
            stack += reversed(instruction.otherwise)
        if isinstance(instruction, Nest):
            stack += reversed(instruction.body)


def dtypes(routine: Routine) -> dict[int, str]:
    """Of all its values and variables."""
    found = dict.fromkeys(routine.position, "int32") | {**routine.numbers, **routine.variables}
    found |= {name: dtype for name, (dtype, _) in routine.shared.items()}
    for instruction in walk(routine.body):
        if isinstance(instruction, Definition):
            found[instruction.name] = instruction.dtype
        elif isinstance(instruction, For):
            found[instruction.counter] = "int32"
        elif isinstance(instruction, Atomic) and instruction.name is not None:
            found[instruction.name] = "bool"
    return found


def target(instruction: Instruction) -> int | None:
    """The value or variable that it sets."""
    if isinstance(instruction, Assign):
        return instruction.variable
    return instruction.name if isinstance(instruction, Definition) else None


def operands(instruction: Instruction) -> Sequence[Operand]:
    found: Sequence[Operand | None] = ()
    match instruction:
        case Compute() | Effect():
            return instruction.operands
        case Read():
            return (*instruction.indices, *instruction.lengths)
        case Require(condition, _, values):
            return (condition, *values)
        case If(value) | For(count=value) | Atomic(value=value):
            return (value,)
        case Load():
            found = (instruction.access.index,)
        case Store():
            found = instruction.access.index, instruction.value
        case Assign():
            found = instruction.index, instruction.value
        case Declare():
            found = (instruction.value,)
    return [operand for operand in found if operand is not None]


def sources(body: Sequence[Instruction]) -> dict[int | None, list[Operand]]:
    """What each value and variable is made from. Under None, what effects and branches use."""
    found = collections.defaultdict[int | None, list[Operand]](list)
    for instruction in walk(body):
        found[target(instruction)] += operands(instruction)
    return found


def reached(start: Sequence[Operand], edges: Mapping[int | None, Sequence[Operand]]) -> set[int]:
    found, stack = set(), list(start)
    while stack:
        name = stack.pop()
        if isinstance(name, int) and name not in found:
            found.add(name)
            stack += edges.get(name, ())
    return found


def needed(body: Sequence[Instruction]) -> set[int]:
    edges = sources(body)
    return reached(edges[None], edges)
