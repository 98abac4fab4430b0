"""Symbolic values, and the variables, bindings and scopes that hold them.

A symbolic value is what an expression stands for while a kernel is translated. Only numbers exist
when the kernel runs. A small array is one IR variable, a cell, for each element; a part of an
argument is its indices; and a function is translated anew at each call.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript import syntax
from gpu_notebook.frontends.javascript.syntax import SourceError, quoted
from gpu_notebook.frontends.javascript.translation.builder import Builder
from gpu_notebook.frontends.javascript.untyped import UNDEFINED

MAX_AXES = 4
_DECLARE_IT = "declare it with `let`"


@dataclass(eq=False)
class Input:
    """An argument or a constant array. `lengths` has a value for each axis."""

    name: str
    buffer: int
    lengths: tuple[int, ...]
    position: int | None  # Among the parameters.
    is_read: bool = False
    row_length: int | None = None  # If its last axis is read whole, as a small array.


class RowsWanted(Exception):
    """The last axis of an input is used as a small array. `length` is None if any would do."""

    def __init__(self, buffer: int, rank: int, length: int | None) -> None:
        self.buffer, self.rank, self.length = buffer, rank, length


@dataclass(frozen=True)
class Number:
    operand: ir.Operand
    origin: Input | None = None  # If it is indexed after all, that has more axes than was thought.


@dataclass(frozen=True)
class Subarray:
    """An input with fewer indices than it has axes, such as a row of a matrix."""

    array: Input
    indices: tuple[ir.Operand, ...] = ()

    def is_like(self, other: Subarray) -> bool:
        return self.array is other.array and len(self.indices) == len(other.indices)


@dataclass(eq=False)
class SmallArray:
    """An array literal. JavaScript would share it where we have to copy it, which is the same
    until a write. So a write to one that `is_shared` is refused."""

    cells: list[int]  # The number of the first tells when it, or its variable, was made.
    columns: int = 0  # Of a matrix, whose cells go row by row.
    is_named: bool = False  # Whether a name that is still in scope refers to it.
    is_variable: bool = False  # Whether assignments replace all its elements.
    is_shared: bool = False
    assignments: int = 0

    @property
    def length(self) -> int:
        return len(self.cells) // (self.columns or 1)

    def is_like(self, other: SmallArray) -> bool:
        return (self.length, self.columns) == (other.length, other.columns)


@dataclass(frozen=True)
class Function:
    node: Node
    scope: Scope
    name: str


@dataclass(frozen=True)
class Builtin:
    """Unless it has its own way to `apply` it, it is a function of numbers in `library.py`."""

    name: str
    apply: Callable[[Sequence[Value], Node], Value] | None = None


@dataclass(frozen=True)
class Namespace:
    members: Mapping[str, Value]


class Void:
    """What a function with no result returns."""


Value = Number | Subarray | SmallArray | Function | Builtin | Namespace | Void


def axes(count: int) -> str:
    return f"{count} {'axis' if count == 1 else 'axes'}"


def is_from_input(value: Value) -> bool:
    return isinstance(value, Subarray) or (isinstance(value, Number) and value.origin is not None)


def described(value: Value) -> str:
    match value:
        case Number():
            return "a number"
        case SmallArray(cells, 0):
            return f"an array of {len(cells)}"
        case SmallArray():
            return f"a {value.length} x {value.columns} matrix"
        case Subarray(array):
            return f"an array, as `{array.name}` has {axes(len(array.lengths))}"
        case Function() | Builtin():
            return "a function"
        case Namespace():
            return "an object"
    return "nothing"


class Variable:
    """A name that is assigned to. It holds one kind of value: the first that it is given."""

    def __init__(self, builder: Builder, name: str) -> None:
        self._builder, self.name = builder, name
        self.content: Number | Subarray | SmallArray | None = None  # With cells for operands.
        self._start: list[ir.Instruction] = []  # Cells that come later start undefined here too.
        self._cell = self._new_cell()
        builder.add(ir.Block(builder.named(name), self._start))

    def read(self) -> Value:
        content = self.content = self.content or Number(self._cell)
        if isinstance(content, Subarray):
            indices = tuple(self._builder.op("copy", cell) for cell in content.indices)
            return Subarray(content.array, indices)
        if isinstance(content, Number):
            return Number(self._builder.op("copy", self._cell), content.origin)
        return content

    def last_read(self) -> Value:
        """What it holds, when nothing will use the variable again."""
        if isinstance(self.content, SmallArray):
            self.content.is_named = self.content.is_variable = False
        return self.read()

    def write(self, value: Value, node: Node) -> None:
        content = self.content = self.content or self._allocate(value, node)
        match content, value:
            case Number(), Number(operand):
                self._builder.assign(self._cell, operand)
            case SmallArray(), SmallArray() if content.is_like(value):
                copy_array(self._builder, content, value)
            case Subarray(_, cells), Subarray(_, indices) if content.is_like(value):
                for cell, index in zip(cells, indices, strict=True):
                    assert isinstance(cell, int)
                    self._builder.assign(cell, index)
            case _:
                for one, other in (content, value), (value, content):
                    if isinstance(other, SmallArray) and not other.columns:
                        ask_for_rows(one, other.length)
                raise SourceError(node, _mismatch(self.name, content, value))

    def never_undefined(self) -> None:
        """For one that has been written on every path since it was made."""
        self._start.clear()

    def _new_cell(self) -> int:
        cell = self._builder.variable(self.name)
        self._start.append(ir.Assign(cell, UNDEFINED))
        return cell

    def _allocate(self, value: Value, node: Node) -> Number | Subarray | SmallArray:
        match value:
            case Number():
                return Number(self._cell, value.origin)
            case SmallArray(cells, columns):
                others = [self._new_cell() for _ in cells[1:]]
                return SmallArray([self._cell, *others], columns, is_named=True, is_variable=True)
            case Subarray(array, indices):
                return Subarray(array, tuple(self._new_cell() for _ in indices))
            case Function():
                raise SourceError(
                    node, "a function can only be called, passed, or named with `const`"
                )
        raise SourceError(node, f"this is {described(value)}, where a number or an array is needed")


def ask_for_rows(value: Value, length: int | None) -> None:
    """Start again if `value`, which has to be a small array, can be a row of an input."""
    match value:
        case Subarray(array, indices) if len(indices) == len(array.lengths) - 1:
            raise RowsWanted(array.buffer, len(array.lengths), length)
        case Number(_, Input() as array) if array.position is not None:
            if len(array.lengths) < MAX_AXES:
                raise RowsWanted(array.buffer, len(array.lengths) + 1, length)


def _mismatch(name: str, content: Value, given: Value) -> str:
    if is_from_input(content) or is_from_input(given):
        return (
            f"`{name}` cannot be a part of an argument in one place and something else in "
            "another. Copy the elements instead, as in `[p[0], p[1]]`"
        )
    return f"`{name}` is {described(content)} elsewhere, so it cannot be {described(given)}"


def reassignment_check(value: Value, node: Node) -> Callable[[], None]:
    """A check, for later, that the variable which holds an array has not been given another."""
    before = value.assignments if isinstance(value, SmallArray) else 0

    def check() -> None:
        if isinstance(value, SmallArray) and value.assignments != before:
            raise SourceError(node, f"{quoted(node)} is assigned to while its array is in use")

    return check


def copy_array(builder: Builder, target: SmallArray, source: SmallArray) -> None:
    if target is source:
        return
    for cell, old in zip(target.cells, source.cells, strict=True):
        builder.assign(cell, builder.op("copy", old))
    source.is_shared |= source.is_named
    target.is_shared |= source.is_shared
    target.assignments += 1


@dataclass
class Binding:
    kind: str  # const, let, var, parameter or function
    value: Value | Variable | None = None  # None before its declaration.


@dataclass(eq=False)
class Scope:
    outer: Scope | None = None
    bindings: dict[str, Binding] = field(default_factory=dict)

    def declare(self, node: Node, kind: str) -> Binding:
        name = syntax.name(node)
        if name in self.bindings:
            raise SourceError(node, f"`{name}` is already declared")
        return self.bindings.setdefault(name, Binding(kind))

    def find(self, node: Node, hint: str = _DECLARE_IT) -> Binding:
        name, scope = syntax.name(node), self
        while name not in scope.bindings:
            if scope.outer is None:
                raise SourceError(node, f"`{name}` is not defined; {hint}")
            scope = scope.outer
        return scope.bindings[name]

    def value_of(self, node: Node, hint: str = _DECLARE_IT) -> Value | Variable:
        if (value := self.find(node, hint).value) is None:
            raise SourceError(node, f"{quoted(node)} is used before its declaration")
        return value
