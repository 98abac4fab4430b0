"""The syntax tree of a random kernel. Nodes are compared by identity."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

node = dataclass(eq=False)

OWN = 6  # Elements in each array that one thread owns.
BINS = 5  # Elements in each array of atomic counters.
REACH = 1024  # How far either way an index into the input may go.
INPUT_SIZE = 1 << 15  # Pointers into the input start in its middle.


class Level(IntEnum):
    """Among which threads a value, or a path through the code, is sure to be the same."""

    BLOCK = 0
    WARP = 1
    THREAD = 2


class Integer(NamedTuple):
    name: str
    bits: int
    signed: bool

    @property
    def dtype(self):
        return f"{'i' if self.signed else 'u'}{self.bits // 8}"

    def wrap(self, value):
        value &= (1 << self.bits) - 1
        return value - (1 << self.bits) if self.signed and value >> self.bits - 1 else value


INT = Integer("int", 32, True)
UINT = Integer("unsigned", 32, False)
LONG = Integer("long long", 64, True)
ULONG = Integer("unsigned long long", 64, False)
NARROW = (
    Integer("signed char", 8, True),
    Integer("unsigned char", 8, False),
    Integer("short", 16, True),
    Integer("unsigned short", 16, False),
)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def common_type(*types):
    """C++'s promotions and usual arithmetic conversions."""
    return max(INT, *types, key=lambda type: (type.bits, not type.signed))


@node
class Literal:
    value: int
    type: Integer = INT


@node
class Variable:
    name: str
    type: Integer
    level: Level


@node
class Pointer:
    """An array, or a pointer that may be indexed from 0 (or `-size`, into the input) to `size`."""

    name: str
    type: Integer
    size: int
    level: Level  # Of what is read at a fixed index.
    is_input: bool = False
    stride: Variable | None = None


@node
class Element:
    pointer: Pointer
    index: Expression

    def __post_init__(self):
        self.type = self.pointer.type


@node
class Cast:
    type: Integer
    operand: Expression


@node
class Binary:
    left: Expression
    operator: str
    right: Expression

    def __post_init__(self):
        operands = [self.left] if self.operator in ("<<", ">>") else [self.left, self.right]
        self.operand_type = common_type(*(operand.type for operand in operands))
        self.type = INT if self.operator in COMPARISONS else self.operand_type


@node
class Logical:
    left: Expression
    operator: str
    right: Expression
    type = INT


@node
class Choice:
    condition: Expression
    then: Expression
    otherwise: Expression

    def __post_init__(self):
        self.type = common_type(self.then.type, self.otherwise.type)


@node
class Noted:
    """Its operand, added to the thread's trace on the way: a side effect that needs no order."""

    operand: Expression

    def __post_init__(self):
        self.type = self.operand.type


Expression = Literal | Variable | Element | Cast | Binary | Logical | Choice | Noted


@node
class Assign:
    target: Variable | Element
    value: Expression


@node
class Record:
    """Hash a value into the thread's trace, which is the kernel's main result."""

    value: Expression


@node
class Swap:
    first: Pointer
    second: Pointer


@node
class Advance:
    pointer: Pointer
    distance: Expression


@node
class Atomic:
    operation: str  # Add, Max or Xor.
    element: Element
    value: Expression
    target: Variable | None = None


@node
class Barrier:
    form: str = ""  # Or count, and, or.
    predicate: Expression | None = None
    target: Variable | None = None


@node
class WarpOperation:
    name: str  # ballot, any, all, shfl, shfl_up, shfl_down or shfl_xor.
    mask: Expression
    value: Expression
    target: Variable
    offset: Expression | None = None  # Below `width`.
    width: int = 32


@node
class If:
    condition: Expression
    then: list
    otherwise: list = field(default_factory=list)


@node
class Switch:
    value: Expression
    cases: dict  # Statements by label, in order. None is `default`.


@node
class Loop:
    """A `for` steps after its body; a `while` and a `do` step before it."""

    keyword: str
    start: Assign
    condition: Expression
    step: Assign
    body: list
    side_entry: SideEntry | None = None


class SideEntry(NamedTuple):
    """A `goto` from just after a loop's start to a position in its body."""

    condition: Expression
    label: str
    position: int


@node
class Labelled:
    """Statements with a label after them."""

    label: str
    body: list


@node
class Jump:
    to: str  # break, continue, exit (the kernel's return) or a label.


@node
class Return:
    value: Expression


@node
class Call:
    function: Function
    arguments: list
    target: Variable


@node
class Function:
    name: str
    type: Integer
    level: Level  # Callers must be at least this uniform.
    parameters: list
    variables: list = field(default_factory=list)  # They start at zero.
    body: list = field(default_factory=list)
    attribute: str = ""


@node
class Kernel:
    grid: tuple
    block: tuple
    n: int
    memory: dict  # Pointers by name.
    own_arrays: tuple  # What `near` and `far` start at.
    reversed_columns: bool  # Whether the first thread owns the last column.
    has_barriers: bool  # If not, threads share nothing in shared memory.
    dynamic_shared: bool
    functions: list
    main: Function
