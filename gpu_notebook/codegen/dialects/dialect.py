"""What the printer asks of a language, and the library of functions behind the answers."""

from __future__ import annotations

import functools
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import ClassVar, NamedTuple

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.passes.features import Features
from gpu_notebook.support import dtypes

# Comments, a line at the margin, and the lines that continue it.
_DEFINITION = re.compile(r"^(?://.*\n)*\w[^(\n]*?(\w+)\(.*\n(?:[ }#].*\n)*", re.MULTILINE)
_CALL = re.compile(r"\b(\w+)\(")


class Memory(NamedTuple):
    """A routine's buffer. Those that lie in one parameter have its name, and share the flags."""

    name: str
    dtype: str
    start: str  # The number that holds its first byte's place in the parameter, if any.
    is_written: bool
    is_atomic: bool  # Whether threads may write to one 32-bit word at once.


class Dialect(ABC):
    """An expression is a name, a call, or in parentheses. An `index` may be any text.

    An operation is the library's `op_NAME_f32` (or another dtype), else its `op_NAME_T`, in which T
    stands for any dtype, else the language's own function NAME.
    """

    name: str  # For people.
    features: Features
    files: Sequence[str]  # Its library, in `include/`.
    spellings: ClassVar[Mapping[str, str]]  # Of Effects, control flow, and threads' operations.
    options: tuple[str, ...] = ()  # With which its compiler rounds each operation.
    has_read_function = False  # Whether `op_read` does a Read.
    forbids_aliases = False  # Whether two parameters may not be the same memory.

    @abstractmethod
    def type(self, dtype: str) -> str:
        """Of a value, which may be wider than an element in memory, or of a vector."""

    @abstractmethod
    def literal(self, constant: ir.Constant) -> str: ...

    @abstractmethod
    def let(self, name: str, dtype: str, expression: str) -> str: ...

    @abstractmethod
    def declare(self, name: str, dtype: str, expression: str = "", length: int = 0) -> str: ...

    @abstractmethod
    def loop(self, counter: str, count: str, unroll: ir.Unroll) -> str: ...

    @abstractmethod
    def compute(
        self, op: str, dtype: str, operands: Sequence[str], types: Sequence[str], wraps: bool = True
    ) -> str:
        """`types` has the operands' dtypes. Unless it `wraps`, no integer overflows."""

    @abstractmethod
    def load(self, memory: Memory, index: str, dtype: str) -> str: ...

    @abstractmethod
    def load_if(self, condition: str, memory: Memory, index: str, otherwise: str) -> str: ...

    @abstractmethod
    def store(self, memory: Memory, index: str, dtype: str, value: str) -> str: ...

    @abstractmethod
    def add(self, memory: Memory, index: str, dtype: str, value: str) -> str:
        """An atomic addition of floats."""

    @abstractmethod
    def atomic(self, op: str, memory: Memory, value: str) -> str: ...

    @abstractmethod
    def opening(self, name: str, routine: ir.Routine, memories: Mapping[int, Memory]) -> str:
        """All up to the function's first brace."""

    @abstractmethod
    def preamble(self, routine: ir.Routine, memories: Mapping[int, Memory]) -> list[str]:
        """The function's first lines."""

    def unit(self, functions: Sequence[str]) -> str:
        """Some functions, after those of the library that they need, and no others."""
        text, needed = "\n".join(functions), dict[str, str]()
        self._gather(text, needed)
        return "\n".join([*needed.values(), text])

    def function(self, op: str, dtype: str) -> str | None:
        """The name of the library's function for an operation, if it has one."""
        name = f"op_{op}_{dtypes.of(dtype).short}"
        return name if name in self._library or f"op_{op}_T" in self._library else None

    def _gather(self, text: str, needed: dict[str, str]) -> None:
        """Each function comes after those that it calls."""
        for name in dict.fromkeys(_CALL.findall(text)):
            if name not in needed and (definition := self._definition(name)):
                needed[name] = ""  # It may call itself.
                self._gather(definition, needed)
                del needed[name]
                needed[name] = definition

    def _definition(self, name: str) -> str | None:
        stem, _, suffix = name.rpartition("_")
        if name in self._library or suffix not in dtypes.BY_SHORT:
            return self._library.get(name)
        template = re.sub(r"_T\b", f"_{suffix}", self._library.get(f"{stem}_T", ""))
        return re.sub(r"\bT\b", self.type(dtypes.BY_SHORT[suffix].name), template)

    def _read(self, file: str) -> str:
        return header(file)

    @functools.cached_property
    def _library(self) -> dict[str, str]:
        """Overloads come together."""
        library: dict[str, str] = {}
        for file in self.files:
            for match in _DEFINITION.finditer(self._read(file)):
                library[match[1]] = library.get(match[1], "") + match[0]
        return library


@functools.cache
def header(name: str) -> str:
    return resources.files("gpu_notebook.codegen").joinpath("include", name).read_text("utf-8")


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
