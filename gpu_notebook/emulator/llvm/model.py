"""LLVM IR as the reader hands it on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from gpu_notebook.emulator.types import Scalar, Type


@dataclass(frozen=True, slots=True)
class Local:
    """The result of an instruction, or a parameter."""

    type: Type
    name: str


@dataclass(frozen=True, slots=True)
class Number:
    type: Scalar
    bits: int  # Unsigned. Any float is held as the bits of a double, as LLVM writes it.


@dataclass(frozen=True, slots=True)
class Address:
    """The address of a variable or function, plus some bytes."""

    type: Type
    symbol: str
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Aggregate:
    type: Type
    items: tuple[Operand, ...]


@dataclass(frozen=True, slots=True)
class Text:
    type: Type
    data: bytes


@dataclass(frozen=True, slots=True)
class Zero:
    """All zeros. We also read `undef` and `poison` so."""

    type: Type


Operand = Local | Number | Address | Aggregate | Text | Zero


@dataclass(frozen=True)
class LibraryCall:
    """One inlined call of a function in our headers."""

    key: str
    name: str
    header: str


@dataclass(slots=True)
class Statement:
    """An instruction.

    `detail` is the predicate of a comparison, the operation of an atomic, the path into an
    aggregate, the type that an `alloca` or `getelementptr` is about, or for the opcode "unknown"
    what it was that the reader did not know.
    """

    opcode: str
    type: Type
    operands: list[Operand] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    flags: frozenset[str] = frozenset()
    detail: Any = None
    alignment: int = 1
    alignments: tuple[int, ...] = ()  # Of each pointer that a call passes.
    name: str = ""
    line: int | None = None
    calls: tuple[LibraryCall, ...] = ()  # Those that it is inside, outermost first, if known.


@dataclass(frozen=True)
class Formal:
    name: str
    type: Type
    by_value: Type | None  # For a struct, which arrives as a pointer to a copy.


@dataclass
class Definition:
    """A function with a body. Its first block is the entry."""

    symbol: str
    result: Type
    formals: list[Formal]
    blocks: dict[str, list[Statement]]
    max_threads: int | None  # From `__launch_bounds__`.
    line: int | None


@dataclass(frozen=True)
class Global:
    symbol: str
    space: int  # 1 is `__device__`, 3 `__shared__`, 4 `__constant__`, 0 the compiler's own data.
    type: Type
    initial: Operand | None  # None if it is `extern`.
    alignment: int
    section: str = ""
