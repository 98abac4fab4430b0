"""Prints a routine in any dialect. People read what it prints.

It decides only what is written where: the passes have decided what is done, and the dialect knows
how it is spelled. A value with one use and no name goes into that use, unless something with an
effect comes in between.

    %3 = load b0 [%i]
    %4 = multiply %3, 2.0    ->    b1[i] = b0[i] * 2.0f;
    store b1 [%i] %4
"""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import NamedTuple

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects.dialect import Dialect, Memory, bare, call
from gpu_notebook.codegen.lines import Lines
from gpu_notebook.support import dtypes

_LONGEST_INLINED = 70
# How tightly the operators of positions bind, which all dialects agree on.
_PRECEDENCE = {"||": 1, "&&": 2, "<": 3, ">": 3, ">=": 3, "==": 3}
_PRECEDENCE |= {"+": 4, "-": 4, "*": 5, "/": 5, "%": 5}


class _Expression(NamedTuple):
    dtype: str
    text: str
    precedence: int = 0  # If it is one of those operators, in parentheses.


def function(dialect: Dialect, name: str, routine: ir.Routine) -> str:
    """Without the library's functions that it calls."""
    return _Printer(dialect, routine).function(name)


class _Printer(Lines):
    def __init__(self, dialect: Dialect, routine: ir.Routine) -> None:
        super().__init__()
        self._dialect, self._routine, instructions = dialect, routine, list(ir.walk(routine.body))
        self._dtypes = ir.dtypes(routine)
        self._uses = collections.Counter(
            x for each in instructions for x in ir.operands(each) if isinstance(x, int)
        )
        self._left = {each.label for each in instructions if isinstance(each, ir.Leave)}
        self._memories = _memories(routine, instructions)
        self._waiting: dict[int, _Expression] = {}
        self._names = dict(routine.names)
        if routine.packs_numbers:
            self._names |= {n: f"n.{routine.names[n]}" for n in routine.numbers}
        if not dialect.has_read_function:  # Each index is tested, and then used.
            for each in instructions:
                if isinstance(each, ir.Read):
                    self._uses.update(x for x in each.indices if isinstance(x, int))

    def function(self, name: str) -> str:
        dialect, routine = self._dialect, self._routine
        with self.nested(dialect.opening(name, routine, self._memories)):
            for line in dialect.preamble(routine, self._memories):
                self.line(line)
            self._all(routine.body)
        return self.text()

    def _all(self, body: Sequence[ir.Instruction]) -> None:
        for instruction in body:
            self._print(instruction)
        self._flush()

    def _print(self, instruction: ir.Instruction) -> None:
        dialect, spellings = self._dialect, self._dialect.spellings
        match instruction:
            case ir.Compute(name, dtype, op):
                self._define(name, dtype, self._compute(instruction), _PRECEDENCE.get(op, 0))
            case ir.Load(name, dtype, buffer, access):
                text = dialect.load(self._memories[buffer], self._element(access), dtype)
                self._define(name, dtype, text)
            case ir.Read(name, dtype):
                self._define(name, dtype, self._read(instruction))
            case ir.Declare(name, dtype, value, length):
                start = "" if value is None else self._text(value)
                self._effect(dialect.declare(self._name(name), dtype, start, length))
            case ir.Assign(variable, value, index):
                place = self._name(variable) + ("" if index is None else f"[{self._index(index)}]")
                self._effect(f"{place} = {bare(self._text(value))};")
            case ir.Store(buffer, access, value, adds):
                write = dialect.add if adds else dialect.store
                memory, dtype = self._memories[buffer], self._dtype(value)
                self._effect(write(memory, self._element(access), dtype, self._text(value)))
            case ir.Atomic(None, op, buffer, value):
                self._effect(dialect.atomic(op, self._memories[buffer], self._text(value)) + ";")
            case ir.Atomic(int(name), op, buffer, value):
                text = dialect.atomic(op, self._memories[buffer], self._text(value))
                self._effect(dialect.let(self._name(name), "bool", text))
            case ir.Effect(op, operands):
                self._effect(spellings[op].format(*map(bare, map(self._text, operands))))
            case ir.Leave(label):
                self._effect(spellings["leave"].format(self._name(label)))
            case ir.If(condition, body, []):
                self._nest(f"if ({bare(self._text(condition))}) {{", body)
            case ir.If(condition, body, otherwise):
                self._nest(f"if ({bare(self._text(condition))}) {{", body, closing="")
                self._nest("} else {", otherwise)
            case ir.Repeat(body):
                self._nest(spellings["repeat"], body)
            case ir.Block(label, body) if label not in self._left:
                self._all(body)
            case ir.Block(label, [ir.Repeat(body)]):
                after = spellings["label"].format(self._name(label))
                self._nest(spellings["repeat"], body, "}" + after)
            case ir.Block(label, body):
                after = spellings["label"].format(self._name(label))
                self._nest(spellings["begin"], body, spellings["end"] + after)
            case ir.For(counter, ir.Constant(_, count), body, ir.Unroll.IN_TEXT):
                self._print_copies(self._name(counter), int(count), body)
            case ir.For(counter, count, body, unroll):
                head = dialect.loop(self._name(counter), self._index(count), unroll)
                self._nest(f"{head} {{", body)
            case _:
                raise AssertionError(f"a pass should have removed {instruction}")

    def _print_copies(self, counter: str, count: int, body: Sequence[ir.Instruction]) -> None:
        self._flush()
        first = len(self.lines)
        self._all(body)
        copied = "\n".join(line.removeprefix(self._indent) for line in self.lines[first:])
        del self.lines[first:]
        for number in range(count):
            with self.nested("{"):
                self.line(self._dialect.let(counter, "int32", str(number)))
                self.line(copied)

    def _nest(self, opening: str, body: Sequence[ir.Instruction], closing: str = "}") -> None:
        self._flush()
        with self.nested(opening, closing):
            self._all(body)

    def _effect(self, text: str) -> None:
        self._flush()
        self.line(text)

    def _flush(self) -> None:
        """Define the values that still wait for their use."""
        for name, (dtype, text, _) in self._waiting.items():
            self.line(self._dialect.let(self._name(name), dtype, text))
        self._waiting.clear()

    def _define(self, name: int, dtype: str, text: str, precedence: int = 0) -> None:
        if self._uses[name] > 1 or name in self._names or len(text) > _LONGEST_INLINED:
            self.line(self._dialect.let(self._name(name), dtype, text))
        else:
            self._waiting[name] = _Expression(dtype, text, precedence)

    def _compute(self, compute: ir.Compute) -> str:
        dialect, op, operands = self._dialect, compute.op, compute.operands
        if precedence := _PRECEDENCE.get(op):
            left, right = operands
            return f"({self._term(left, precedence)} {op} {self._term(right, precedence + 1)})"
        if op in dialect.spellings:
            type = dialect.type(compute.dtype)
            return dialect.spellings[op].format(*map(self._index, operands), type=type)
        texts, types = [*map(self._text, operands)], [*map(self._dtype, operands)]
        return dialect.compute(op, compute.dtype, texts, types, self._routine.wraps)

    def _read(self, read: ir.Read) -> str:
        dialect, memory = self._dialect, self._memories[read.buffer]
        axes = list(zip(read.indices, read.lengths, strict=True))
        if dialect.has_read_function:
            return call("op_read", memory.name, *(self._text(x) for axis in axes for x in axis))
        tests, place = [], ""
        for index, length in axes:
            at, size, dtype = self._text(index), self._text(length), self._dtype(index)
            tests.append(dialect.compute("inside", "bool", [at, size], [dtype, "int32"]))
            at = dialect.compute("cast", "int32", [at], [dtype]) if dtype != "int32" else at
            place = f"({place} * {size} + {at})" if place else at
        is_inside = f"{self._name(read.name)}_inside"
        self.line(dialect.let(is_inside, "bool", " & ".join(tests)))
        missing = ir.Constant(read.dtype, "nan" if dtypes.of(read.dtype).is_float else "0")
        return dialect.load_if(is_inside, memory, bare(place), dialect.literal(missing))

    def _element(self, access: ir.Access) -> str:
        if access.index is None:
            return str(access.offset)
        if access.index_stride <= 1 and not access.offset:
            return self._index(access.index)
        return f"{self._text(access.index)} * {access.index_stride} + {access.offset}"

    def _index(self, operand: ir.Operand) -> str:
        """For a place between brackets or commas."""
        return bare(self._term(operand, 0))

    def _term(self, operand: ir.Operand, precedence: int) -> str:
        """Beside an operator that binds so tightly. An int32 needs no suffix there."""
        if isinstance(operand, ir.Constant):
            return operand.text if operand.dtype == "int32" else self._text(operand)
        waiting, text = self._waiting.get(operand), self._text(operand)
        return text[1:-1] if waiting and waiting.precedence >= precedence > 0 else text

    def _text(self, operand: ir.Operand) -> str:
        """A name, a call, or something in parentheses."""
        if isinstance(operand, ir.Constant):
            return self._dialect.literal(operand)
        return self._waiting.pop(operand).text if operand in self._waiting else self._name(operand)

    def _dtype(self, operand: ir.Operand) -> str:
        return self._dtypes[operand] if isinstance(operand, int) else operand.dtype

    def _name(self, number: int) -> str:
        return self._names.get(number) or f"v{number}"


def _memories(routine: ir.Routine, instructions: Sequence[ir.Instruction]) -> dict[int, Memory]:
    owners = {n: routine.aliases.get(n, n) for n in routine.buffers}
    stores = [each for each in instructions if isinstance(each, ir.Store)]
    atomic = {owners[each.buffer] for each in instructions if isinstance(each, ir.Atomic)}
    if routine.fault is not None:
        atomic.add(routine.fault)
    for store in stores:
        if store.adds or dtypes.of(routine.buffers[store.buffer][1]).is_narrow:
            atomic.add(owners[store.buffer])
    written = atomic | {owners[store.buffer] for store in stores}
    return {
        n: Memory(
            name=routine.buffers[owner][0],
            dtype=routine.buffers[n][1],
            start=routine.names[routine.starts[n]] if routine.starts else "",
            is_written=owner in written,
            is_atomic=owner in atomic,
        )
        for n, owner in owners.items()
    }
