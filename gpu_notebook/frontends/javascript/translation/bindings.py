"""What an expression stands for while a kernel is translated, and the variables that hold that.

Only numbers exist when the kernel runs. A small array is one variable for each element, a part of
an argument is its indices, and a function is translated anew at each call.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

from gpu_notebook.codegen.ir import Operand
from gpu_notebook.frontends.javascript import syntax
from gpu_notebook.frontends.javascript.syntax import SourceError
from gpu_notebook.frontends.javascript.translation.builder import UNDEFINED, Builder


@dataclass(eq=False)
class Input:
    """An argument or a constant array. `lengths` has a value for each axis."""

    name: str
    buffer: int
    lengths: list[int]
    position: int | None  # Among the parameters.
    is_read: bool = False


@dataclass(frozen=True)
class Number:
    operand: Operand
    origin: Input | None = None  # If it is indexed after all, that has more axes than was thought.


@dataclass(frozen=True)
class View:
    array: Input
    indices: tuple[Operand, ...] = ()


@dataclass(eq=False)
class Small:
    """JavaScript shares an array where we may have to copy it. That is the same until a write."""

    cells: list[int]  # The number of the first tells when it, or its variable, was made.
    is_named: bool = False
    is_variable: bool = False  # Whether assignments replace all its elements.
    is_shared: bool = False
    assignments: int = 0


@dataclass(frozen=True)
class Function:
    node: Node
    scope: Scope
    name: str


@dataclass(frozen=True)
class Builtin:
    name: str


@dataclass(frozen=True)
class Namespace:
    members: Mapping[str, Thing]


class Nothing:
    """What a function with no result returns."""


Thing = Number | View | Small | Function | Builtin | Namespace | Nothing


def axes(count: int) -> str:
    return f"{count} {'axis' if count == 1 else 'axes'}"


def described(thing: Thing | None) -> str:
    match thing:
        case Number():
            return "a number"
        case Small(cells):
            return f"an array of {len(cells)}"
        case View(array):
            return f"an array, as `{array.name}` has {axes(len(array.lengths))}"
        case Function() | Builtin():
            return "a function"
        case Namespace():
            return "an object"
    return "nothing"


class Variable:
    """It holds one kind of thing: the first that it is given."""

    def __init__(self, builder: Builder, name: str) -> None:
        self._builder, self.name = builder, name
        self._cell = builder.variable(name)
        self.held: Number | View | Small | None = None  # With variables for operands.
        with builder.block(name):  # Cells that come later start undefined here too.
            self._start = builder.body
            builder.assign(self._cell, UNDEFINED)

    def read(self) -> Thing:
        held = self.held = self.held or Number(self._cell)
        if isinstance(held, View):
            return View(held.array, tuple(self._builder.op("copy", x) for x in held.indices))
        if isinstance(held, Number):
            return Number(self._builder.op("copy", self._cell), held.origin)
        return held

    def taken(self) -> Thing:
        """What it holds, when nothing will use the variable again."""
        if isinstance(self.held, Small):
            self.held.is_named = self.held.is_variable = False
        return self.read()

    def write(self, thing: Thing, node: Node) -> None:
        held = self.held = self.held or self._room_for(thing, node)
        match held, thing:
            case Number(), Number(operand):
                self._builder.assign(self._cell, operand)
            case Small(), Small() if len(held.cells) == len(thing.cells):
                copy(self._builder, held, thing)
            case View(), View() if held.array is thing.array and len(held.indices) == len(
                thing.indices
            ):
                for cell, index in zip(held.indices, thing.indices, strict=True):
                    assert isinstance(cell, int)
                    self._builder.assign(cell, index)
            case _:
                raise SourceError(node, _mismatch(self.name, held, thing))

    def never_undefined(self) -> None:
        """For one that has been written on every path since it was made."""
        self._start.clear()

    def _new_cell(self) -> int:
        with self._builder.into(self._start):
            self._builder.assign(cell := self._builder.variable(self.name), UNDEFINED)
        return cell

    def _room_for(self, thing: Thing, node: Node) -> Number | View | Small:
        match thing:
            case Number():
                return Number(self._cell, thing.origin)
            case Small(cells):
                return Small([self._cell, *(self._new_cell() for _ in cells[1:])], True, True)
            case View(array, indices):
                return View(array, tuple(self._new_cell() for _ in indices))
            case Function():
                raise SourceError(
                    node, "a function can only be called, passed, or named with `const`"
                )
        raise SourceError(node, f"this is {described(thing)}, where a number or an array is needed")


def _mismatch(name: str, held: Thing, given: Thing) -> str:
    if any(isinstance(x, View) or (isinstance(x, Number) and x.origin) for x in (held, given)):
        return (
            f"`{name}` cannot be a part of an argument in one place and something else in "
            "another. Copy the elements instead, as in `[p[0], p[1]]`"
        )
    return f"`{name}` is {described(held)} elsewhere, so it cannot be {described(given)}"


def watch(thing: Thing, node: Node) -> Callable[[], None]:
    """A check that the variable which holds an array has not been given another since."""
    before = thing.assignments if isinstance(thing, Small) else 0

    def check() -> None:
        if isinstance(thing, Small) and thing.assignments != before:
            raise SourceError(
                node, f"{syntax.shown(node)} is assigned to while its array is in use"
            )

    return check


def copy(builder: Builder, target: Small, source: Small) -> None:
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
    value: Thing | Variable | None = None  # None before its declaration.


@dataclass(eq=False)
class Scope:
    outer: Scope | None = None
    bindings: dict[str, Binding] = field(default_factory=dict)

    def declare(self, node: Node, kind: str) -> Binding:
        name = syntax.name(node)
        if name in self.bindings:
            raise SourceError(node, f"`{name}` is already declared")
        return self.bindings.setdefault(name, Binding(kind))

    def find(self, node: Node, cure: str = "declare it with `let`") -> Binding:
        name, scope = syntax.name(node), self
        while name not in scope.bindings:
            if scope.outer is None:
                raise SourceError(node, f"`{name}` is not defined; {cure}")
            scope = scope.outer
        return scope.bindings[name]
