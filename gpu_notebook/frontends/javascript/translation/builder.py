"""Collects the loop IR of a kernel, in which every value is still just a JavaScript number."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tree_sitter import Node

from gpu_notebook.codegen import control, ir
from gpu_notebook.frontends.javascript.syntax import SourceError

NUMBER = "number"
UNDEFINED = ir.Constant("undefined", "nan")

_MAX_STATEMENTS = 20_000
_MAX_DEPTH = 120


def constant(number: float | bool) -> ir.Constant:
    if isinstance(number, bool):
        return ir.Constant("bool", str(int(number)))
    return ir.Constant(NUMBER, repr(float(number)))


class Site(NamedTuple):
    """An access that is checked. `array` is the number of a buffer, or None for a small array."""

    node: Node
    name: str
    array: int | None
    length: int = 0
    verb: str = "read"


class Builder:
    def __init__(self, node: Node) -> None:
        self.body: list[control.Statement] = []
        self.variables: list[int] = []
        self.names: dict[int, str] = {}
        self.sites: list[Site] = []
        self.strict: dict[int, Node] = {}  # The uses of `===` and `!==`.
        self.count = 0  # Of values, variables and labels.
        self._nodes = [node]  # Those that are being translated.
        self._work = 0

    def new(self, name: str | None = None) -> int:
        number, self.count = self.count, self.count + 1
        if number > _MAX_STATEMENTS:
            self._refuse_size()
        if name is not None:
            self.names[number] = name
        return number

    def variable(self, name: str) -> int:
        self.variables.append(self.new(name))
        return self.variables[-1]

    def add(self, statement: control.Statement) -> None:
        self.body.append(statement)

    def op(self, op: str, *operands: ir.Operand) -> int:
        self.add(ir.Compute(name := self.new(), NUMBER, op, operands))
        return name

    def assign(self, variable: int, value: ir.Operand) -> None:
        self.add(control.Assign(variable, value))

    def require(self, site: Site, indices: list[ir.Operand], lengths: list[ir.Operand]) -> None:
        self.sites.append(site)
        for index, length in zip(indices, lengths, strict=True):
            self.add(
                control.Require(self.op("inside", index, length), len(self.sites), (*indices,))
            )

    def leave_unless(self, condition: ir.Operand, label: int) -> None:
        self.add(control.If(self.op("not", condition), [control.Leave(label)]))

    @contextmanager
    def into(self, body: list[control.Statement]) -> Iterator[None]:
        outer, self.body = self.body, body
        yield
        self.body = outer

    @contextmanager
    def block(self, name: str) -> Iterator[int]:
        body: list[control.Statement] = []
        self.add(control.Block(label := self.new(name), body))
        with self.into(body):
            yield label

    def branch(self, condition: ir.Operand) -> tuple[list[control.Statement], ...]:
        """The two arms, to be filled."""
        arms: tuple[list[control.Statement], ...] = [], []
        self.add(control.If(condition, *arms))
        return arms

    @contextmanager
    def at(self, node: Node) -> Iterator[None]:
        self._nodes.append(node)
        self._work += 1
        if len(self._nodes) > _MAX_DEPTH:
            raise SourceError(
                node, f"code can nest {_MAX_DEPTH} deep, counting the helpers it calls"
            )
        if self._work > 5 * _MAX_STATEMENTS:
            self._refuse_size()
        yield
        self._nodes.pop()

    def _refuse_size(self) -> None:
        raise SourceError(
            self._nodes[0],
            f"a kernel can have {_MAX_STATEMENTS:,} operations, counting each call of a helper",
        )
