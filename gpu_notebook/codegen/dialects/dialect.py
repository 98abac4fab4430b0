"""What passes and the printer ask of a language.

The answers here are C's spellings and what OpenCL promises. A dialect changes some.
"""

from __future__ import annotations

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects.library import Library, header
from gpu_notebook.support import dtypes

_NOT_FINITE = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
_OF_FLOATS = {"abs": "fabs", "remainder": "fmod", "pow": "pow"}  # The library's are for integers.
_MAY_OVERFLOW = ("add", "subtract", "multiply", "negative")


class Memory(NamedTuple):
    """A routine's buffer. Those that lie in one parameter have its name, and share the flags."""

    name: str
    dtype: str
    start: str  # The number that holds its first byte's place in the parameter, if any.
    is_written: bool
    is_atomic: bool  # Whether threads may write to one 32-bit word at once.


class Dialect(ABC):
    """An expression is a name, a call, or in parentheses. An `index` may be any text.

    An operation that is no operator is the library's `op_NAME`, or else the language's own NAME.
    """

    name: str  # For people.
    files: Sequence[str]  # Its library, in `include/`.
    options: tuple[str, ...] = ()  # For its compiler.
    # Of control flow, Effects, and the operations of threads, arrays and vectors.
    spellings: ClassVar[Mapping[str, str]] = {
        "repeat": "while (true) {",
        "begin": "{",
        "end": "}",
        "label": " {}:;",
        "leave": "goto {};",
        "return": "return;",
        "assume": "",
        "element": "{}[{}]",
        "lane": "{}[{}]",
        "min": "min({}, {})",
        "multiply_add": "({} + {} * {})",
    }
    long_suffix = "L"  # Of a literal int64.
    float_suffix = ""  # Of the functions of float32.
    has_read_function = False  # Whether `op_read` does a Read.

    # Its features, which choose and steer the passes.
    threads = 128  # In a block of a front end's routine. Every adapter allows as many.
    warp = 0  # The threads that can shuffle values among themselves.
    has_vector_loads = False
    wants_unrolling = False  # Whether the loops of reductions get hints.
    may_skip_barriers = False  # Whether a thread may end while others wait at one.
    has_exact_grid = False  # If not, rounding up to a rectangle may add blocks.
    has_pointers = False  # If not, a buffer comes as an allocation and a start in it.
    has_int64_positions = True
    has_goto = True
    states_block = False  # Whether all code must state the size of its block.
    reorders_floats = False  # Whether drivers may apply the rules of real numbers.
    forbids_aliases = False  # Whether two parameters may not be the same memory.

    @abstractmethod
    def type(self, dtype: str) -> str:
        """Of a value, which may be wider than an element in memory, or of a vector."""

    @abstractmethod
    def opening(self, name: str, routine: ir.Routine, memories: Mapping[int, Memory]) -> str:
        """All up to the function's first brace."""

    def preamble(self, routine: ir.Routine, memories: Mapping[int, Memory]) -> list[str]:
        """The function's first lines."""
        return [
            self.spellings["shared"].format(self.declare(routine.names[n], dtype, length=length))
            for n, (dtype, length) in routine.shared.items()
        ]

    def unit(self, functions: Sequence[str]) -> str:
        """Some functions, as a program."""
        return self.library.link("\n".join(functions))

    @functools.cached_property
    def library(self) -> Library:
        return Library(self._spelled("".join(map(header, self.files))), self.type)

    def literal(self, constant: ir.Constant) -> str:
        dtype, type = dtypes.of(constant.dtype), self.type(constant.dtype)
        if dtype.kind == "b":
            return "true" if constant.number() else "false"
        if dtype.is_float and constant.text in _NOT_FINITE:
            return f"(({type}){_NOT_FINITE[constant.text]})"
        if dtype.is_float:
            text = repr(float(constant.text)) + ("f" if dtype.size == 4 else "")
        elif dtype.is_narrow:
            return f"(({type}){constant.text})"
        else:
            number, suffix = int(constant.text), self.long_suffix if dtype.size == 8 else ""
            is_lowest = number < 0 and number == np.iinfo(dtype.name).min  # Which has no literal.
            text = f"{number + 1}{suffix} - 1" if is_lowest else f"{number}{suffix}"
        return f"({text})" if text.startswith("-") else text

    def let(self, name: str, dtype: str, expression: str) -> str:
        return f"const {self.declare(name, dtype, expression)}"

    def declare(self, name: str, dtype: str, expression: str = "", length: int = 0) -> str:
        if expression:
            return f"{self.type(dtype)} {name} = {bare(expression)};"
        return f"{self.type(dtype)} {name}[{length}];" if length else f"{self.type(dtype)} {name};"

    def loop(self, counter: str, count: str, unroll: ir.Unroll) -> str:
        hint = {ir.Unroll.PARTLY: "#pragma unroll 4\n", ir.Unroll.FULLY: "#pragma unroll\n"}
        return f"{hint.get(unroll, '')}for (int {counter} = 0; {counter} < {count}; {counter}++)"

    def compute(
        self, op: str, dtype: str, operands: Sequence[str], types: Sequence[str], wraps: bool = True
    ) -> str:
        """`types` has the operands' dtypes. Unless it `wraps`, no integer overflows."""
        if op == "copy":
            return operands[0]
        if op == "where":
            return "({} ? {} : {})".format(*operands)
        if op in ("astype", "cast"):
            return self._converted(dtypes.of(dtype), operands[0], dtypes.of(types[0]))
        work = dtypes.of(dtype if op == "random" else types[0])
        if not (wraps and work.is_integer and op in _MAY_OVERFLOW):
            if op in ir.OPERATORS:
                return f"({operands[0]} {ir.OPERATORS[op]} {operands[1]})"
            if op in ("not", "negative"):
                return f"({'!' if op == 'not' else '-'}{operands[0]})"
        suffix = self.float_suffix if work.size == 4 else ""
        if work.is_float and op in _OF_FLOATS:
            return call(_OF_FLOATS[op] + suffix, *operands)
        return call(self.library.function(op, work) or op + suffix, *operands)

    def load(self, memory: Memory, index: str, dtype: str) -> str:
        element = f"{memory.name}[{index}]"
        return f"(*({self.type(dtype)}*)&{element})" if dtype.endswith(ir.VECTOR) else element

    def load_if(self, condition: str, memory: Memory, index: str, otherwise: str) -> str:
        return f"({condition} ? {memory.name}[{index}] : {otherwise})"

    def store(self, memory: Memory, index: str, dtype: str, value: str) -> str:
        return f"{bare(self.load(memory, index, dtype))} = {bare(value)};"

    def add(self, memory: Memory, index: str, dtype: str, value: str) -> str:
        """An atomic addition of floats."""
        return call(f"add_to_{dtypes.of(dtype).short}", f"&{memory.name}[{index}]", value) + ";"

    def atomic(self, op: str, memory: Memory, value: str) -> str:
        return call(f"atomic_{op}", memory.name, value)

    def _converted(self, dtype: dtypes.DType, x: str, source: dtypes.DType) -> str:
        """A float saturates at the limits of int32 or int64."""
        if dtype.kind == "b":
            return f"({x} != 0)"
        if source.is_float and dtype.is_integer:
            x = call(f"{'i64' if dtype.size == 8 else 'i32'}_from_{source.short}", x)
            if not dtype.is_narrow:
                return x
        return f"(({self.type(dtype.name)}){x})"

    def _members(self, routine: ir.Routine) -> str:
        """Of the struct of numbers."""
        return " ".join(self.declare(routine.names[n], t) for n, t in routine.numbers.items())

    def _spelled(self, library: str) -> str:
        """It may name types as `dtypes` shortens them, such as `u64`."""
        return re.sub(r"\b[iuf](32|64)\b", lambda x: self.type(dtypes.BY_SHORT[x[0]].name), library)


def call(function: str, *arguments: str) -> str:
    return f"{function}({', '.join(map(bare, arguments))})"


def bare(expression: str) -> str:
    """Without the parentheses around it."""
    if not expression.startswith("("):
        return expression
    depth = 0
    for character in expression[:-1]:
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
            if depth == 0:
                return expression
    return expression[1:-1]
