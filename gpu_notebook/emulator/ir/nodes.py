"""The scalar IR: what one thread does, in SSA form, with pointers as integers.

Operations, with their operands and `detail`:

    LLVM's arithmetic and casts   detail: "contract" if a float operation may fuse
    icmp, fcmp, select            detail: the predicate
    math(x, ...)                  detail: the name of an LLVM intrinsic
    libm(x, ...)                  detail: a function of the host's C library
    special                       detail: "tid.x", "nctaid.z", "laneid", ...
    parameter                     detail: a kernel's byte offset, or a function's position
    region                        the address of detail, a Region
    offset(pointer, bytes)        an addition that stays with the pointer's region
    load(address)                 detail: Access
    store(address, value)         detail: Access
    atomic(address, value, old)   detail: Access; only compare-and-swap has `old`
    fence                         detail: whether other blocks can tell
    clock
    probe(value, mask)            detail: Probe; `mask` is for a thread that runs alone
    bad_index                     in a checked kernel, an index has left its axis
    warp(mask, value, b, c)       detail: abi.Warp
    offer(mask, value, b, c)      a warp operation's half before a pause; `answer` is the other
    tally(flag)                   counts threads before a barrier; `tallied` gives the count after
    print(format, arguments)
    require(flag)                 stops the kernel if false; detail: Failure
    call(...)                     detail: Function; `result(call)` gives scalar number `detail`
    keep(value)                   each thread's last value from the Loops in detail, innermost first
    phi

Terminators: jump, branch(flag), return(...), pause (detail: abi.Wait), fail (detail: Failure).
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from gpu_notebook.emulator.types import BOOL, Scalar, Type

ACCESSES = ("load", "store", "atomic")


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


@dataclass(frozen=True)
class Access:
    is_volatile: bool = False
    is_aligned: bool = True
    atomic: int = 0  # An abi.Atomic.
    alignment: int = 1  # What the compiler takes for granted.
    role: int = 0  # An abi.Role, in a checked kernel.
    is_unused: bool = False  # There, a load whose value goes nowhere.


@dataclass(frozen=True, eq=False)
class Probe:
    """A place where the profiler counts."""

    event: int  # A profiler.Event.
    line: int | None
    amount: int = 0  # Bytes or FLOPs, for each thread.
    region: Region | None = None
    branch: Probe | None = None  # The one that an outcome belongs to.


@dataclass(frozen=True)
class Failure:
    kind: str  # A KernelError's.
    title: str
    action: str  # What the thread did: "divided an integer by zero".

    @property
    def deed(self) -> str:
        return self.action


@dataclass(frozen=True, slots=True)
class Constant:
    type: Scalar
    bits: int

    @property
    def signed(self) -> int:
        sign = 1 << self.type.bits - 1
        return (self.bits ^ sign) - sign


@dataclass(eq=False, slots=True)
class Instruction:
    op: str
    type: Scalar
    operands: list[Value] = field(default_factory=list)
    detail: Any = None
    line: int | None = None
    # A terminator's successors, or the blocks that a phi's operands come from.
    blocks: list[Block] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<{self.op} {self.type} line {self.line}>"

    def incoming(self, block: Block) -> Value:
        return self.operands[self.blocks.index(block)]


Value = Constant | Instruction
TRUE = Constant(BOOL, 1)


def constant(type: Scalar, number: int) -> Constant:
    return Constant(type, number % (1 << type.bits))


def terminator(
    op: str,
    targets: Iterable[Block] = (),
    operands: Iterable[Value] = (),
    detail: Any = None,
    line: int | None = None,
) -> Instruction:
    return Instruction(op, BOOL, list(operands), detail, line, list(targets))


@dataclass(eq=False, slots=True, repr=False)
class Block:
    phis: list[Instruction] = field(default_factory=list)
    body: list[Instruction] = field(default_factory=list)
    end: Instruction = field(default_factory=lambda: terminator("return"))

    @property
    def successors(self) -> list[Block]:
        return self.end.blocks

    @property
    def only_returns(self) -> bool:
        return self.end.op == "return" and not self.body and not self.end.operands

    def instructions(self) -> list[Instruction]:
        return [*self.phis, *self.body, self.end]

    def retarget(self, old: Block, new: Block) -> None:
        self.end.blocks = [new if block is old else block for block in self.successors]

    def rename_predecessor(self, old: Block, new: Block) -> None:
        for phi in self.phis:
            phi.blocks = [new if block is old else block for block in phi.blocks]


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

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions()

    def distant_uses(self) -> Iterator[DistantUse]:
        homes = {value: block for block in self.blocks for value in block.instructions()}
        for user, block in homes.items():
            for position, value in enumerate(user.operands):
                # A phi takes its operand as a thread leaves the block before.
                place = user.blocks[position] if user.op == "phi" else block
                if isinstance(value, Instruction) and homes[value] is not place:
                    yield DistantUse(user, position, value, place, homes[value])

    def replace(self, replacements: dict[Instruction, Value]) -> None:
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

    @property
    def functions(self) -> list[Function]:
        return [self.entry, *self.callees]
