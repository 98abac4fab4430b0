"""What printing a Routine is like in every language."""

from __future__ import annotations

import collections
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from gpu_notebook.codegen import control, ir
from gpu_notebook.codegen.languages.language import Language, bare
from gpu_notebook.support.integers import ceil_divide

Dim3 = tuple[int, int, int]
Value = ir.Compute | ir.Load | control.Read

_WARP = 32
_LONGEST_INLINED = 70


class Layout(NamedTuple):
    """What the code depends on, of the way that its threads are launched."""

    is_in_a_line: bool = False  # Whether they are numbered in one line, not along three axes.
    block: Dim3 | None = None  # If the code states it.


class Style(NamedTuple):
    """How one function is printed."""

    layout: Layout
    fixed: Mapping[int, int]  # The values of some numbers. Their parameters are ignored.
    fuses: bool  # Whether a multiplication and an addition may round only once.


def identifier(text: str, number: int) -> str:
    """Any user's name as one that is no keyword or macro, and that `number` makes unique."""
    return f"{re.sub('[^a-z]', '', text.lower())[:24] or 'v'}_{number}"


class RoutinePrinter(ABC):
    """A value with one use goes into that use, unless a variable may change before it."""

    threads: ClassVar[int]  # In a block.

    def __init__(self, routine: control.Routine, style: Style) -> None:
        self._routine, self._style, statements = routine, style, list(control.walk(routine.body))
        self._uses = collections.Counter(x for s in statements for x in control.operands(s))
        self._left = {s.label for s in statements if isinstance(s, control.Leave)}
        self._written = {s.buffer for s in statements if isinstance(s, ir.Store)} | {routine.fault}
        self._buffers = {n: identifier(name, n) + "p" for n, (name, _) in routine.buffers.items()}
        self._waiting: dict[int, tuple[str, str]] = {}  # A dtype and an expression.
        self._lines: list[str] = []
        self._depth = 0

    @classmethod
    def geometry(cls, sizes: Dim3, largest_grid: Dim3) -> tuple[Layout, Dim3, Dim3]:
        """With the grid and the block. A line that is too long for a grid has several rows."""
        (x, y, z), threads = sizes, cls.threads
        width = _WARP if y >= threads // _WARP else threads
        grid = ceil_divide(x, width), ceil_divide(y, threads // width), z
        fits = all(length <= most for length, most in zip(grid, largest_grid, strict=True))
        if fits and (y * z <= 1 or x > width // 2):
            return Layout(), grid, (width, threads // width, 1)
        blocks = ceil_divide(x * y * z, threads)
        rows = ceil_divide(blocks, largest_grid[0]) or 1
        return Layout(True), (ceil_divide(blocks, rows), rows, 1), (threads, 1, 1)

    @staticmethod
    @abstractmethod
    def unit(functions: Sequence[str]) -> str:
        """Some functions, after the helpers that they need."""

    def function(self, name: str) -> str:
        """Its parameters are the routine's buffers and then its numbers."""
        self._lines, self._depth = [self._opening(name)], 1
        self._start()
        self._all(self._routine.body)
        self._finish()
        return "\n".join([*self._lines, "}", ""])

    @abstractmethod
    def _opening(self, name: str) -> str: ...

    @abstractmethod
    def _start(self) -> None:
        """Define the numbers, the position and the variables."""

    def _finish(self) -> None:  # noqa: B027
        """Print what follows the body."""

    @abstractmethod
    def _let(self, name: str, dtype: str, expression: str) -> str: ...

    @abstractmethod
    def _literal(self, constant: ir.Constant) -> str: ...

    @abstractmethod
    def _compute(self, compute: ir.Compute) -> str: ...

    @abstractmethod
    def _read(self, read: control.Read) -> str: ...

    @abstractmethod
    def _require(self, require: control.Require) -> None: ...

    def _line(self, text: str) -> None:
        self._lines.append("  " * self._depth + text)

    def _effect(self, text: str) -> None:
        """Values that still wait are defined first."""
        for name, (dtype, expression) in self._waiting.items():
            self._line(self._let(self._name(name), dtype, expression))
        self._waiting.clear()
        if text:
            self._line(text)

    def _all(self, body: Sequence[control.Statement]) -> None:
        for statement in body:
            self._print(statement)
        self._effect("")

    def _nest(self, opening: str, body: Sequence[control.Statement], closing: str = "}") -> None:
        self._effect(opening)
        self._depth += 1
        self._all(body)
        self._depth -= 1
        self._effect(closing)

    def _print(self, statement: control.Statement) -> None:
        match statement:
            case ir.Compute():
                self._define(statement, self._compute(statement))
            case ir.Load(buffer=buffer, access=access):
                self._define(statement, self._element(buffer, access))
            case control.Read():
                self._define(statement, self._read(statement))
            case ir.Store(buffer, access, value):
                self._effect(f"{self._element(buffer, access)} = {bare(self._text(value))};")
            case control.Assign(variable, value):
                self._effect(f"{self._name(variable)} = {bare(self._text(value))};")
            case control.Require():
                self._require(statement)
            case control.If(condition, [control.Leave(label)], []):
                self._leave(label, bare(self._text(condition)))
            case control.If(condition, body, otherwise):
                self._nest(f"if ({bare(self._text(condition))}) {{", body, "}" * (not otherwise))
                if otherwise:
                    self._nest("} else {", otherwise)
            case control.Leave(label):
                self._leave(label)
            case control.Repeat(body):
                self._block(None, body, repeats=True)
            case control.Block(label, body) if label not in self._left:
                self._all(body)
            case control.Block(label, [control.Repeat(body)]):
                self._block(label, body, repeats=True)
            case control.Block(label, body):
                self._block(label, body, repeats=False)

    def _leave(self, label: int, condition: str = "") -> None:
        self._effect(f"if ({condition}) " * bool(condition) + f"goto {self._name(label)};")

    def _block(self, label: int | None, body: Sequence[control.Statement], repeats: bool) -> None:
        closing = "}" if label is None else f"}} {self._name(label)}:;"
        self._nest("while (true) {" if repeats else "{", body, closing)

    def _define(self, value: Value, expression: str) -> None:
        is_named = value.name in self._routine.names
        if self._uses[value.name] > 1 or is_named or len(expression) > _LONGEST_INLINED:
            self._line(self._let(self._name(value.name), value.dtype, expression))
        else:
            self._waiting[value.name] = value.dtype, expression

    def _element(self, buffer: int, access: ir.Access) -> str:
        terms = [] if access.index is None else [self._text(access.index)]
        if access.index_stride > 1:
            terms[0] += f" * {access.index_stride}"
        terms += [str(access.offset)] * bool(access.offset or not terms)
        return f"{self._buffers[buffer]}[{' + '.join(terms)}]"

    def _text(self, operand: ir.Operand) -> str:
        """A name, a call, or something in parentheses."""
        if isinstance(operand, ir.Constant):
            return self._literal(operand)
        return self._waiting.pop(operand)[1] if operand in self._waiting else self._name(operand)

    def _name(self, number: int) -> str:
        return identifier(self._routine.names.get(number, ""), number)


class LanguagePrinter(RoutinePrinter):
    """Takes its numbers and their operations from a Language."""

    language: ClassVar[Language]
    threads = 128  # Every adapter allows as many.

    def __init__(self, routine: control.Routine, style: Style) -> None:
        super().__init__(routine, style)
        self._dtypes = control.dtypes(routine)
        for statement in control.walk(routine.body):
            if isinstance(statement, control.Read):
                self._uses.update(statement.indices)  # Each is tested, and then used.

    @abstractmethod
    def _thread(self, axis: int | None) -> str:
        """Its int32 number along an axis of the grid, or in the line."""

    def _start(self) -> None:
        routine, language = self._routine, self.language
        for name, value in self._style.fixed.items():
            size = self._literal(ir.Constant(routine.numbers[name], str(value)))
            self._line(self._let(self._name(name), routine.numbers[name], size))
        x, y, z, number = map(self._name, routine.position)
        width, height, depth = map(self._name, list(routine.numbers)[:3])
        if self._style.layout.is_in_a_line:
            values = {number: self._thread(None), x: f"{number} % {width}"}
            values |= {y: f"{number} / {width} % {height}", z: f"{number} / {width} / {height}"}
            is_outside = f"{z} >= {depth}"
        else:
            values = {name: self._thread(axis) for axis, name in enumerate((x, y, z))}
            values[number] = f"({z} * {height} + {y}) * {width} + {x}"
            is_outside = f"{x} >= {width} || {y} >= {height}"
        for text, expression in values.items():
            self._line(self._let(text, "int32", expression))
        self._line(f"if ({is_outside}) {{ return; }}")
        for variable, dtype in routine.variables.items():
            zero = language.literal(ir.Constant(dtype, "0"))
            self._line(language.var(self._name(variable), dtype, zero))

    def _let(self, name: str, dtype: str, expression: str) -> str:
        return self.language.let(name, dtype, expression)

    def _literal(self, constant: ir.Constant) -> str:
        return self.language.literal(constant)

    def _dtype(self, operand: ir.Operand) -> str:
        return self._dtypes[operand] if isinstance(operand, int) else operand.dtype

    def _compute(self, compute: ir.Compute) -> str:
        dtypes = list(map(self._dtype, compute.operands))
        return self.language.compute(compute.op, compute.dtype, self._operands(compute), dtypes)

    def _operands(self, compute: ir.Compute) -> list[str]:
        return list(map(self._text, compute.operands))

    def _as(self, dtype: str, operand: ir.Operand) -> str:
        text, source = self._text(operand), self._dtype(operand)
        return text if source == dtype else self.language.compute("cast", dtype, [text], [source])

    def _place(self, read: control.Read) -> tuple[str, str]:
        """Whether the element is inside the array, and its number if so."""
        tests, place = [], ""
        for index, length in zip(read.indices, map(self._text, read.lengths), strict=True):
            dtypes = [self._dtype(index), "int32"]
            tests.append(
                self.language.compute("inside", "bool", [self._text(index), length], dtypes)
            )
            at = self._as("int32", index)
            place = f"({place} * {length} + {at})" if place else at
        return " & ".join(tests), bare(place)
