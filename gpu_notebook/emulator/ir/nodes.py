"""The structure of the scalar IR: values, blocks, functions, and the memory that they use.

The instructions that shape the control flow are here, and all others are in `ops.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from typing import NamedTuple, dataclass_transform

from gpu_notebook.cpu_runtime.abi import Wait
from gpu_notebook.emulator.types import BOOL, NO_VALUE, Scalar, Type


class Space(Enum):
    BUFFER = auto()  # An array that a pointer parameter stands for.
    ARGUMENT = auto()  # A struct parameter.
    VARIABLE = auto()
    CONSTANT = auto()
    SHARED = auto()
    DYNAMIC_SHARED = auto()
    LOCAL = auto()


SHARED_SPACES = (Space.SHARED, Space.DYNAMIC_SHARED)


@dataclass(eq=False)
class Region:
    """An object in memory that accesses are checked against."""

    name: str
    space: Space
    key: str | int  # A symbol, or the position of a parameter.
    type: Type | None = None  # None for a buffer.
    alignment: int = 1

    @property
    def size(self) -> int | None:
        """In bytes, unless only a launch can tell."""
        return None if self.type is None or self.space is Space.DYNAMIC_SHARED else self.type.size


@dataclass(eq=False)
class LocalVariable(Region):
    """One that is declared without a value. Its names are clang's, which may add digits."""

    column: int = 0  # Of its name, in bytes from 1, if that is known.
    members: Mapping[tuple[int, ...], str] = field(default_factory=dict)  # By the fields' indices.


@dataclass(frozen=True)
class Failure:
    kind: str  # A KernelError's.
    title: str
    action: str  # What the thread did: "divided an integer by zero".
    explain: Callable[[int, int], str] | None = None  # Gives that from a `Require`'s two numbers.


@dataclass(frozen=True, kw_only=True)
class IndexFailure(Failure):
    """Its `Require` has the index and the length of its axis. `action` is as a site's `op`."""

    array: str
    axis: int
    is_signed: bool
    shape: tuple[Value | None, ...]  # None in a function whose parameters are not the launch's.


@dataclass(frozen=True, slots=True)
class Constant:
    type: Scalar
    bits: int  # Unsigned. Any float is held as the bits of a double.

    @property
    def signed(self) -> int:
        """The integer that its bits are in two's complement."""
        return self.bits - (1 << self.type.bits) if self.bits >> (self.type.bits - 1) else self.bits


@dataclass_transform(eq_default=False, field_specifiers=(field,))
@dataclass(eq=False, repr=False, kw_only=True)
class Instruction:
    """An operation, and the value that it gives.

    Each kind of operation is a subclass, and so a dataclass that compares by identity.
    """

    type: Scalar = NO_VALUE
    operands: list[Value] = field(default_factory=list)
    line: int | None = None

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        dataclass(eq=False, repr=False, kw_only=kw_only)(cls)

    @property
    def mnemonic(self) -> str:
        """Its `opcode` if it has one, or else the name of its class."""
        return getattr(self, "opcode", self.__class__.__name__.lower())

    def attributes(self) -> dict[str, object]:
        """The fields that its subclass adds."""
        own = fields(self)[len(fields(Instruction)) :]
        return {item.name: getattr(self, item.name) for item in own}


Value = Constant | Instruction
TRUE = Constant(BOOL, 1)


def constant(type: Scalar, number: int) -> Constant:
    return Constant(type, number % (1 << type.bits))


class Invariant(Instruction):
    """It has no operands and never changes for a thread, so any block can ask for it afresh."""


class Phi(Instruction):
    """The operand that goes with the block which the thread came from."""

    sources: list[Block] = field(default_factory=list)

    def incoming(self, source: Block) -> Value:
        return self.operands[self.sources.index(source)]

    def set_incoming(self, source: Block, value: Value) -> None:
        if source in self.sources:
            self.operands[self.sources.index(source)] = value
        else:
            self.sources.append(source)
            self.operands.append(value)

    def remove_incoming(self, source: Block) -> None:
        index = self.sources.index(source)
        del self.sources[index], self.operands[index]


class Terminator(Instruction, kw_only=True):
    targets: list[Block] = field(default_factory=list)


class Jump(Terminator):
    """Goes to its one target."""


class Branch(Terminator):
    """(flag): goes to the first target if it is true, else to the second."""


class Return(Terminator):
    """(each scalar of the function's result)"""


class Pause(Terminator):
    """Lets other threads run, as at a barrier, and then goes to its one target."""

    wait: Wait


class Fail(Terminator):
    failure: Failure


@dataclass(eq=False, slots=True, repr=False)
class Block:
    phis: list[Phi] = field(default_factory=list)
    body: list[Instruction] = field(default_factory=list)
    end: Terminator = field(default_factory=Return)

    @property
    def successors(self) -> list[Block]:
        return self.end.targets

    @property
    def only_returns(self) -> bool:
        return isinstance(self.end, Return) and not self.body and not self.end.operands

    @property
    def pauses(self) -> bool:
        return isinstance(self.end, Pause)

    def instructions(self) -> list[Instruction]:
        return [*self.phis, *self.body, self.end]

    def rename_predecessor(self, old: Block, new: Block) -> None:
        for phi in self.phis:
            phi.sources = [new if block is old else block for block in phi.sources]


class DistantUse(NamedTuple):
    """`value`, an operand of `user`, is needed in the block `place` and made in another, `home`."""

    user: Instruction
    position: int
    value: Instruction
    place: Block
    home: Block


@dataclass(eq=False, repr=False)
class Function:
    symbol: str
    line: int | None
    parameters: list[Scalar]
    results: list[Scalar]
    blocks: list[Block] = field(default_factory=list)  # The first is the entry.
    locals: list[Region] = field(default_factory=list)
    is_kernel: bool = False

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions()

    def homes(self) -> dict[Instruction, Block]:
        return {value: block for block in self.blocks for value in block.instructions()}

    def distant_uses(self) -> Iterator[DistantUse]:
        homes = self.homes()
        for user, block in homes.items():
            for position, value in enumerate(user.operands):
                # A phi takes its operand as a thread leaves the block before.
                place = user.sources[position] if isinstance(user, Phi) else block
                if isinstance(value, Instruction) and homes[value] is not place:
                    yield DistantUse(user, position, value, place, homes[value])

    def replace(self, replacements: Mapping[Instruction, Value]) -> None:
        """Make every use of a key a use of its value, or of what replaces that in turn."""
        if not replacements:
            return
        for instruction in self.instructions():
            for index, operand in enumerate(instruction.operands):
                while isinstance(operand, Instruction) and operand in replacements:
                    operand = instruction.operands[index] = replacements[operand]


@dataclass
class Kernel:
    """A kernel with all that it can reach."""

    entry: Function
    callees: list[Function]
    regions: list[Region]  # All but the locals.
    parameter_offsets: list[int]
    parameter_bytes: int
    max_threads: int | None
    block: tuple[int, int, int] | None = None  # In a tuned build, the shape of its blocks.
    has_huge_grid: bool = True  # Else it has at most `ranges.USUAL_THREADS` along x.

    @property
    def functions(self) -> list[Function]:
        return [self.entry, *self.callees]
