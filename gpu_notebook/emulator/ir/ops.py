"""The operations in the body of a block. A docstring starts with the operands, if there are any.

A new one is a class here, with a case in `verifier.py` if it has operands, and one in
`emission/effects.py`, or in `emission/arithmetic.py` if it is pure. The printer needs nothing.
"""

from __future__ import annotations

from enum import IntEnum, auto
from typing import Literal, get_args

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.ir.nodes import (
    Block,
    Failure,
    Function,
    Instruction,
    Invariant,
    LocalVariable,
    Region,
)
from gpu_notebook.emulator.ir.recipes import Recipe

# The opcodes are LLVM's.
IntegerOpcode = Literal["add", "sub", "mul", "and", "or", "xor"]
ShiftOpcode = Literal["shl", "lshr", "ashr"]
DivisionOpcode = Literal["udiv", "sdiv", "urem", "srem"]
FloatOpcode = Literal["fadd", "fsub", "fmul", "fdiv", "fneg"]
ArithmeticOpcode = IntegerOpcode | ShiftOpcode | DivisionOpcode | FloatOpcode
CastOpcode = Literal[
    "trunc", "zext", "sext", "fptrunc", "fpext", "uitofp", "sitofp", "fptoui", "fptosi", "bitcast"
]
ScratchPlace = Literal["start", "locals", "end"]

INTEGER_OPCODES: tuple[IntegerOpcode, ...] = get_args(IntegerOpcode)
SHIFTS: tuple[ShiftOpcode, ...] = get_args(ShiftOpcode)
DIVISIONS: tuple[DivisionOpcode, ...] = get_args(DivisionOpcode)
FLOAT_OPCODES: tuple[FloatOpcode, ...] = get_args(FloatOpcode)
CASTS: tuple[CastOpcode, ...] = get_args(CastOpcode)


class Pure(Instruction):
    """It only computes, so it may run for a thread that would have branched around it."""


class Arithmetic(Pure):
    """(left, right), or (value) for `fneg`. Lowering keeps divisors and shifts in range."""

    opcode: ArithmeticOpcode
    may_fuse: bool = False  # Into a multiply-add.
    opens_bit_field: bool = False  # Its left operand holds bit-fields.
    has_one_quotient: bool = False  # In all lanes, as `AllBelow` has shown.


class FloorDivide(Pure):
    """(dividend, divisor), of 64 bits, as in Python. By zero, or if it overflows, it gives zero."""


class Offset(Pure):
    """(pointer, bytes): an addition whose result stays with the pointer's region."""


class Cast(Pure):
    """(value)"""

    opcode: CastOpcode
    cannot_wrap: bool = False  # No two threads' values lie either side of the narrow type's end.


class Compare(Pure):
    """(left, right), by one of LLVM's predicates for their type."""

    predicate: str


class IsNegative(Compare):
    """(index, 0), by `slt`. It is rarely true, and may be wrong for an index that overflowed."""


class IsWithin(Compare):
    """(index, length), by `ult`. It is rarely false."""


class AllBelow(Pure):
    """(number, limit): true only if that holds by `ult` in all of a vector's lanes, idle or not."""


class Select(Pure):
    """(flag, if true, if false)"""


class Intrinsic(Pure):
    """(its arguments): one of LLVM's, such as `sqrt` or `ctpop`."""

    name: str


class Special(Pure, Invariant):
    register: str  # As PTX names it: "tid.x", "nctaid.z", "laneid".


class Parameter(Pure, Invariant):
    position: int  # For a kernel, the offset in bytes.


class Address(Pure, Invariant):
    region: Region


class Size(Pure, Invariant):
    """In bytes, of a region for which only a launch can tell."""

    region: Region


class Scratch(Pure, Invariant):
    """An address in the core's scratch: its start, that of local memory, or the end of that."""

    place: ScratchPlace


class Access(Instruction, kw_only=True):
    """Moves 1, 2, 4 or 8 bytes of its `type`. Its first operand is the address."""

    alignment: int = 1  # What the compiler takes for granted.
    width: int | None = None  # Of the GPU's access that it starts. See analysis/alignment.py.
    is_in_bounds: bool = False  # Whether analysis/ranges.py has shown that.
    is_volatile: bool = False
    role: abi.Role = abi.Role.READ  # For the checker.
    in_texture: bool = False  # On a GPU the texture unit makes it.
    in_descriptor: bool = False  # Of a texture object, whose first byte has been read with a check.
    # Where PTX says so: the GPU's access that it starts, and its bytes. Later pieces have 0.
    request: tuple[Event, int] | None = None


class Load(Access):
    """(address)"""


class Store(Access):
    """(address, value)"""

    copied_bytes: int = 0  # For the checker: the size of the struct whose copy it is a part of.


class Atomic(Access):
    """(address, value), and the expected value for a compare-and-swap. Gives the old value."""

    operation: abi.Atomic


class Fence(Instruction):
    is_global: bool = False  # Whether other blocks can tell.


class Lock(Instruction):
    """(flag): takes the kernel's one lock, or else frees it. Nothing between may pause or fail."""


class Warp(Instruction):
    """(mask, value, b, c), as far as the operation has them. `b` and `c` are as in PTX's `shfl`."""

    operation: abi.Warp


class Offer(Instruction):
    """(as for Warp): the half of a warp operation before a pause, for a thread that runs alone."""

    operation: abi.Warp


class Answer(Instruction):
    """The half after the pause, which gives the result."""


class Exchange(Instruction):
    """(the lane's elements): a whole warp moves or multiplies a tile."""

    recipe: Recipe


class Exchanged(Instruction):
    """(exchange): one of the lane's results."""

    position: int


class Deposit(Instruction):
    """(the lane's elements): for a thread that runs alone, the start of an exchange."""

    are_origins: bool = False  # Those of the elements' marks.


class Combine(Instruction):
    """Once the warp has met, makes the results from elements of `size` bytes."""

    recipe: Recipe
    size: int


class Collect(Instruction):
    """Gives one of those results."""

    position: int
    is_origin: bool = False


class TrackCopies(Instruction):
    """(groups that may stay pending): tells the checker of a thread's asynchronous copies."""

    step: abi.Copies


class Tally(Instruction):
    """(flag): before a barrier, counts the threads for which it is true."""


class Tallied(Instruction):
    """After the barrier, gives that count."""


class GridArrival(Instruction):
    """Makes the barrier that follows one of the whole grid."""


class Service(Instruction):
    """(up to two words, as `abi.Service` says): the runtime does that for each thread."""

    service: abi.Service
    call: str = ""  # As users know it, if it allocates or frees.


class Libm(Instruction):
    """(its arguments): a function of the host's C library."""

    name: str


class OrLibm(Libm):
    """(flag, value, its arguments): the value if the flag is true, as it mostly is."""


class Clock(Instruction):
    """Gives nanoseconds."""

    delay: int = 0  # From 1, if it is in one. See analysis/delays.py.


class Print(Instruction):
    """(address of the format, address of the arguments)"""


class Require(Instruction):
    """(flag), and two numbers if its failure explains them: stops the kernel if it is false."""

    failure: Failure


class Call(Instruction):
    """(each scalar of the arguments)"""

    callee: Function


class Result(Instruction):
    """(call): one scalar of its result."""

    position: int


class Keep(Instruction):
    """(value): for each thread, that of its last round in some loops."""

    headers: list[Block]  # Of those loops, innermost first.


class BadIndex(Instruction):
    """Tells the checker that an index has left its axis."""


class Derived(Instruction):
    """(pointer, address): tells the checker that the one, with an index, has given the other."""


class Spend(Instruction):
    """Takes from a trial's budget, and stops the thread if its share has run out."""

    steps: int


class Unset(Pure):
    """In a checked build: what a local starts as, from some bytes into it."""

    variable: LocalVariable
    offset: int


class Declare(Instruction):
    """(address): the same for the bytes of a local that stay in memory."""

    variable: LocalVariable
    offset: int
    size: int


class Origin(Instruction):
    """Gives the number by which the checker knows those bytes of a local, or else a shuffle."""

    variable: LocalVariable | None = None
    offset: int = 0
    size: int = 0


class Tell(Instruction):
    """(origin, bits): tells the checker what is done with a value, unless its origin is 0."""

    use: abi.Use


class Spoil(Instruction):
    """(origin, address): makes the bytes of a local unset, unless the origin is 0."""

    size: int


class Told(Instruction):
    """Gives a part of the mark of what was just loaded or answered: 0 the origin, 1 the bits."""

    part: int


class Screen(Instruction):
    """Shows the screen what a gang is about to do, and stops the launch if that is in doubt."""


class ScreenAccess(Screen):
    """(address), and the value of a store that does no harm if it changes nothing."""

    region: Region | None
    size: int
    role: abi.Role


class ScreenDeclare(Screen):
    """(address): the bytes of a local are unset."""

    size: int


class ScreenBarrier(Screen):
    number: int


class ScreenFence(Screen):
    """In place of one that other blocks can tell."""


class ScreenWarp(Screen):
    """(as for Warp)"""

    operation: abi.Warp


class Event(IntEnum):
    LOAD = 0
    STORE = auto()
    ATOMIC = auto()
    BRANCH = auto()  # A warp comes to a condition. Each lane gives the way it goes, or 0 if open.
    OUTCOME = auto()  # The same for a later part of that condition, after an `&&` or an `||`.
    FLOPS = auto()
    BARRIER = auto()
    TEXTURE = auto()  # A call that reads a texture, or reads or writes a surface.
    TEXELS = auto()  # Some of the bytes that such a call moves.


class Probe(Instruction):
    """(an address or a way, if the event has one): the profiler counts here.

    For a thread that runs alone, the warp's active mask follows.
    """

    event: Event
    amount: int = 0  # Bytes or FLOPs, for each thread.
    region: Region | None = None
    branch: Probe | None = None  # The one that an outcome belongs to.
