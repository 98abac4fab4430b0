"""Prints a Routine as CUDA C++, with one thread for each position. People read the result."""

from __future__ import annotations

import collections
import functools
import re
from collections.abc import Mapping, Sequence

from gpu_notebook.codegen import control, ir
from gpu_notebook.codegen.printing import COMPARISONS, INFIX, ceil_divide, header, literal

Dim3 = tuple[int, int, int]

_TYPES = {"bool": "bool", "int32": "int", "int64": "i64", "float32": "float", "float64": "double"}
_INFIX = {**INFIX, **COMPARISONS}
_PREFIX = {"copy": "", "negative": "-", "not": "!"}
_THREADS = 256
_MOST_BLOCKS = 65535  # Along y and z.
_LONGEST_INLINED = 70


def geometry(sizes: Dim3) -> tuple[bool, Dim3, Dim3]:
    """Whether threads are numbered in one line, and the grid and the block."""
    x, y, z = sizes
    width = 32 if y >= _THREADS // 32 else _THREADS
    grid = ceil_divide(x, width), ceil_divide(y, _THREADS // width), z
    if y * z > 1 and (x <= width // 2 or max(grid[1:]) > _MOST_BLOCKS):
        return True, (ceil_divide(x * y * z, _THREADS), 1, 1), (_THREADS, 1, 1)
    return False, grid, (width, _THREADS // width, 1)


def function(
    name: str, routine: control.Routine, is_in_a_line: bool, fixed: Mapping[int, int]
) -> str:
    """Its parameters are the routine's buffers and then its numbers. It ignores `fixed` ones."""
    return _Printer(routine).function(name, is_in_a_line, fixed)


def identifier(text: str, number: int) -> str:
    """Any user's name as one that is no keyword or macro, and that `number` makes unique."""
    return f"{re.sub('[^a-z]', '', text.lower())[:24] or 'v'}_{number}"


def with_helpers(text: str) -> str:
    """After those paragraphs of the headers that it needs."""
    types, *paragraphs = _paragraphs()
    for paragraph in reversed(paragraphs):
        if any(f"{name}(" in text or f"{name}<" in text for name in _DEFINED.findall(paragraph)):
            text = f"{paragraph}\n\n{text}"
    return f"{types}\n\n{text}"


_DEFINED = re.compile(r"INLINE \w+ (\w+)\(")


@functools.cache
def _paragraphs() -> list[str]:
    return f"{header('routines.h')}\n{header('random.h')}".strip().split("\n\n")


class _Printer:
    """A value with one use goes into that use, unless a variable may change before it."""

    def __init__(self, routine: control.Routine) -> None:
        self._routine, statements = routine, list(control.walk(routine.body))
        self._uses = collections.Counter(x for s in statements for x in control.operands(s))
        self._left = {s.label for s in statements if isinstance(s, control.Leave)}
        self._written = {s.buffer for s in statements if isinstance(s, ir.Store)} | {routine.fault}
        self._buffers = {n: identifier(name, n) + "p" for n, (name, _) in routine.buffers.items()}
        self._waiting: dict[int, tuple[str, str]] = {}  # A dtype and an expression.
        self._lines: list[str] = []
        self._depth = 0

    def function(self, name: str, is_in_a_line: bool, fixed: Mapping[int, int]) -> str:
        routine = self._routine
        parameters = [
            f"{'const ' * (n not in self._written)}{_TYPES[dtype]}* __restrict__ {self._buffers[n]}"
            for n, (_, dtype) in routine.buffers.items()
        ]
        numbers = {n: f"{_TYPES[dtype]} {self._name(n)}" for n, dtype in routine.numbers.items()}
        parameters += [text.split()[0] if n in fixed else text for n, text in numbers.items()]
        listed = ",\n    ".join(parameters)
        self._lines = [f'extern "C" __global__ void {name}(\n    {listed}) {{']
        self._depth = 1
        for number, value in fixed.items():
            self._line(f"const {numbers[number]} = {value};")
        self._print_position(is_in_a_line)
        for variable, dtype in routine.variables.items():
            self._line(f"{_TYPES[dtype]} {self._name(variable)} = 0;")
        self._all(routine.body)
        return "\n".join([*self._lines, "}", ""])

    def _print_position(self, is_in_a_line: bool) -> None:
        x, y, z, number = map(self._name, self._routine.position)
        width, height, depth = map(self._name, list(self._routine.numbers)[:3])
        if is_in_a_line:
            self._line(f"const int {number} = blockIdx.x * blockDim.x + threadIdx.x;")
            self._line(f"const int {x} = {number} % {width}, {y} = {number} / {width} % {height};")
            self._line(f"const int {z} = {number} / {width} / {height};")
            self._line(f"if ({z} >= {depth}) return;")
            return
        self._line(f"const int {x} = blockIdx.x * blockDim.x + threadIdx.x;")
        self._line(f"const int {y} = blockIdx.y * blockDim.y + threadIdx.y, {z} = blockIdx.z;")
        # Signed, or two equal sizes become one test of bits, from which no range is learnt.
        self._line(f"if ({x} >= {width} || {y} >= {height}) return;")
        self._line(f"__builtin_assume({x} >= 0), __builtin_assume({y} >= 0);")
        self._line(f"const int {number} = ({z} * {height} + {y}) * {width} + {x};")

    def _line(self, text: str) -> None:
        self._lines.append("  " * self._depth + text)

    def _effect(self, text: str) -> None:
        """Values that still wait are defined first."""
        for name, (dtype, expression) in self._waiting.items():
            self._line(f"const {_TYPES[dtype]} {self._name(name)} = {_bare(expression)};")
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
                self._define(statement, self._expression(statement))
            case ir.Load(buffer=buffer, access=access):
                self._define(statement, self._element(buffer, access))
            case control.Read(buffer=buffer, indices=indices, lengths=lengths):
                pairs = [self._text(x) for pair in zip(indices, lengths, strict=True) for x in pair]
                self._define(statement, _call("op_read", self._buffers[buffer], *pairs))
            case ir.Store(buffer, access, value):
                self._effect(f"{self._element(buffer, access)} = {_bare(self._text(value))};")
            case control.Assign(variable, value):
                self._effect(f"{self._name(variable)} = {_bare(self._text(value))};")
            case control.Require(condition, site, values):
                assert self._routine.fault is not None
                place = self._buffers[self._routine.fault], self._name(self._routine.position[3])
                report = _call("op_report", *place, str(site), *map(self._text, values))
                self._effect(f"if (!{self._text(condition)}) return {report};")
            case control.Leave(label):
                self._effect(f"goto {self._name(label)};")
            case control.If(condition, [control.Leave(label)], []):
                self._effect(f"if ({_bare(self._text(condition))}) goto {self._name(label)};")
            case control.If(condition, body, otherwise):
                self._nest(f"if ({_bare(self._text(condition))}) {{", body, "}" * (not otherwise))
                if otherwise:
                    self._nest("} else {", otherwise)
            case control.Repeat(body):
                self._nest("while (true) {", body)
            case control.Block(label, body) if label not in self._left:
                self._all(body)
            case control.Block(label, [control.Repeat(body)]):
                self._nest("while (true) {", body, f"}} {self._name(label)}:;")
            case control.Block(label, body):
                self._nest("{", body, f"}} {self._name(label)}:;")

    def _define(self, value: ir.Compute | ir.Load | control.Read, expression: str) -> None:
        self._waiting[value.name] = value.dtype, expression
        is_named = value.name in self._routine.names
        if self._uses[value.name] > 1 or is_named or len(expression) > _LONGEST_INLINED:
            del self._waiting[value.name]
            self._line(
                f"const {_TYPES[value.dtype]} {self._name(value.name)} = {_bare(expression)};"
            )

    def _expression(self, compute: ir.Compute) -> str:
        op, operands = compute.op, [self._text(operand) for operand in compute.operands]
        if op in _INFIX:
            return "({1} {0} {2})".format(_INFIX[op], *operands)
        if op in _PREFIX:
            return f"({_PREFIX[op]}{operands[0]})" if _PREFIX[op] else operands[0]
        if op == "where":
            return "({} ? {} : {})".format(*operands)
        if op == "cast":
            return _call(_TYPES[compute.dtype], *operands)
        if op == "random":
            return _call("op_random<float>", *operands)
        if f" op_{op}(" in header("routines.h"):
            return _call(f"op_{op}", *operands)
        return _call(op + "f" * (compute.dtype == "float32"), *operands)

    def _element(self, buffer: int, access: ir.Access) -> str:
        terms = [] if access.index is None else [self._text(access.index)]
        if access.index_stride > 1:
            terms[0] += f" * {access.index_stride}"
        terms += [str(access.offset)] * bool(access.offset or not terms)
        return f"{self._buffers[buffer]}[{' + '.join(terms)}]"

    def _text(self, operand: ir.Operand) -> str:
        """A name, a call, or something in parentheses."""
        if isinstance(operand, int):
            return (
                self._waiting.pop(operand)[1] if operand in self._waiting else self._name(operand)
            )
        text = literal(operand)
        if operand.dtype == "int64" or (operand.dtype == "float64" and text.isupper()):
            return _call(_TYPES[operand.dtype], text)
        if operand.dtype == "int32" and int(text) == -(2**31):
            return "(-2147483647 - 1)"
        return f"({text})" if text.startswith("-") else text

    def _name(self, number: int) -> str:
        return identifier(self._routine.names.get(number, ""), number)


def _call(function: str, *arguments: str) -> str:
    return f"{function}({', '.join(map(_bare, arguments))})"


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") else text
