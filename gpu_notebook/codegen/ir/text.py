"""The loop IR as text, for `gn.debug()` and for tests."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gpu_notebook.codegen.ir.kernel import Kernel, Loop, Statement
from gpu_notebook.codegen.ir.routine import If, Instruction, Nest, Routine, Unroll, target
from gpu_notebook.codegen.ir.values import Access, Constant

# The fields in which an int is the number of a value. In others it stands for itself.
_VALUES = {"operands", "value", "values", "condition", "indices", "lengths", "index"}
_VALUES |= {"name", "variable", "label", "counter", "count"}
_SHOWN_APART = ("dtype", "body", "otherwise")


def kernel_text(kernel: Kernel) -> str:
    buffers = ", ".join(f"b{n}: {dtype}" for n, dtype in enumerate(kernel.buffers))
    facts = [f"kernel({buffers}) over {kernel.shape}"]
    if kernel.reduced:
        facts.append(f"reducing axes {list(kernel.reduced)}")
    if kernel.parts > 1:
        facts.append(f"in {kernel.parts} parts")
    if kernel.guard is not None:
        facts.append(f"unless b{kernel.guard} holds a fault")
    lines = [", ".join(facts)]
    if call := kernel.matmul or kernel.composite:
        lines.append(f"  {call}")
    return "\n".join([*lines, *_Text({}, {}).lines(kernel.body, "  ")])


def routine_text(routine: Routine) -> str:
    writer = _Text(routine.names, {})
    parameters = [f"b{n}: {dtype}" for n, (_, dtype) in routine.buffers.items()]
    parameters += [f"{writer.value(n)}: {dtype}" for n, dtype in routine.numbers.items()]
    lines = [f"routine({', '.join(parameters)})"]
    if routine.position:
        lines[0] += f" at {writer.value(routine.position)}"
    lines += [f"  variable {writer.value(n)}: {dtype}" for n, dtype in routine.variables.items()]
    for n, (dtype, length) in routine.shared.items():
        lines.append(f"  shared {writer.value(n)}: {dtype}[{length}]")
    return "\n".join([*lines, *writer.lines(routine.body, "  ")])


def body_text(
    body: Sequence[Instruction], names: Mapping[int, str], notes: Mapping[int, str] | None = None
) -> str:
    """A note on a value is a comment on the lines that set it."""
    return "\n".join(_Text(names, notes or {}).lines(body, ""))


@dataclasses.dataclass
class _Text:
    names: Mapping[int, str]
    notes: Mapping[Any, str]

    def lines(self, body: Sequence[Any], indent: str) -> Iterator[str]:
        for each in body:
            note = self.notes.get(target(each))
            yield indent + self._line(each) + (f"  # {note}" if note else "")
            if isinstance(each, Nest | Loop):
                yield from self.lines(each.body, indent + "  ")
            if isinstance(each, If) and each.otherwise:
                yield f"{indent}else"
                yield from self.lines(each.otherwise, indent + "  ")

    def value(self, operand: Any) -> str:
        if isinstance(operand, tuple):
            return f"({', '.join(map(self.value, operand))})"
        if isinstance(operand, Constant):
            return operand.text
        name = self.names.get(operand, "")  # A front end may give two values one name.
        return f"%{operand}" if name in ("", f"v{operand}") else f"%{name}.{operand}"

    def _line(self, each: Statement | Instruction) -> str:
        """Its kind, and then its fields that differ from their defaults."""
        kind = type(each).__name__.lower()
        left, words = "", [] if kind in ("compute", "effect") else [kind]
        for field in dataclasses.fields(each):
            given = getattr(each, field.name)
            if field.name in _SHOWN_APART or given == field.default or given in (None, ()):
                continue
            if field.name == "name":
                left = f"{self.value(given)}: {getattr(each, 'dtype', 'bool')} = "
            else:
                words.append(self._field(field.name, given))
        return left + " ".join(words)

    def _field(self, name: str, given: Any) -> str:
        if name in _VALUES:
            return f"at {self.value(given)}" if name == "index" else self.value(given)
        if isinstance(given, Access):
            terms = [f"i{axis} * {stride}" for axis, stride in enumerate(given.strides) if stride]
            if given.index is not None:
                scale = "" if given.index_stride == 1 else f" * {given.index_stride}"
                terms.append(self.value(given.index) + scale)
            if given.offset or not terms:
                terms.append(str(given.offset))
            return f"[{' + '.join(terms)}]"
        if isinstance(given, Unroll):
            return f"unroll={given.name.lower()}"
        if name == "buffer":
            return f"b{given}"
        return str(given) if name == "op" else f"{name}={given}"
