"""Writing the untyped IR of a kernel, within limits on its size and depth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tree_sitter import Node

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.syntax import SourceError
from gpu_notebook.frontends.javascript.untyped import NUMBER

# Inlining can make code grow exponentially, even code that gives no operation.
_MAX_OPERATIONS = 20_000
_MAX_VISITS = 5 * _MAX_OPERATIONS
_MAX_DEPTH = 120  # Each level takes several frames of Python's stack.


class Site(NamedTuple):
    """An access that is checked. `array` is the number of a buffer, or None for a small array."""

    node: Node
    name: str
    array: int | None
    length: int = 0
    verb: str = "read"


class Builder(ir.Builder):
    def __init__(self, kernel: Node) -> None:
        super().__init__()
        self.variables: list[int] = []
        self.sites: list[Site] = []
        self.strict_equalities: dict[int, Node] = {}  # The uses of `===` and `!==`.
        self._kernel, self._depth, self._visits = kernel, 1, 0

    @property
    def count(self) -> int:
        """How many values, variables and labels there are, and so the number of the next."""
        return len(self.dtypes)

    def new(self, dtype: str = NUMBER) -> int:
        self._check_size()
        return super().new(dtype)

    def named(self, name: str) -> int:
        number = self.new()
        self.names[number] = name
        return number

    def variable(self, name: str) -> int:
        self.variables.append(self.named(name))
        return self.variables[-1]

    def op(self, op: str, *operands: ir.Operand) -> int:
        return self.emit(NUMBER, op, *operands)

    def assign(self, variable: int, value: ir.Operand) -> None:
        self.add(ir.Assign(variable, value))

    def check_bounds(
        self, site: Site, indices: Sequence[ir.Operand], lengths: Sequence[ir.Operand]
    ) -> None:
        self.sites.append(site)
        for index, length in zip(indices, lengths, strict=True):
            self.add(ir.Require(self.op("inside", index, length), len(self.sites), tuple(indices)))

    def leave_unless(self, condition: ir.Operand, label: int) -> None:
        self.add(ir.If(self.op("not", condition), [ir.Leave(label)]))

    @contextmanager
    def block(self, name: str) -> Iterator[int]:
        """Gives the label by which the code inside can leave it."""
        label, body = self.named(name), list[ir.Instruction]()
        self.add(ir.Block(label, body))
        with self.into(body):
            yield label

    @contextmanager
    def visiting(self, node: Node) -> Iterator[None]:
        self._depth, self._visits = self._depth + 1, self._visits + 1
        if self._depth > _MAX_DEPTH:
            message = f"code can nest {_MAX_DEPTH} deep, counting the helpers it calls"
            raise SourceError(node, message)
        self._check_size()
        yield
        self._depth -= 1

    def _check_size(self) -> None:
        if self.count > _MAX_OPERATIONS or self._visits > _MAX_VISITS:
            raise SourceError(
                self._kernel,
                f"a kernel can have {_MAX_OPERATIONS:,} operations, counting each call of a helper",
            )
