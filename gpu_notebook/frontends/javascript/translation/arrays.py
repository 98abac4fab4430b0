"""Reading inputs, and reading and writing small arrays.

A small array is never in memory (compilers call this scalar replacement). A constant index names
one of its cells, and any other index selects among them:

    v[1]    copy v1
    v[i]    where(i == 1, v1, where(i == 0, v0, undefined))
"""

from __future__ import annotations

from collections.abc import Sequence

from tree_sitter import Node

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.syntax import SourceError, quoted, text
from gpu_notebook.frontends.javascript.translation import bindings
from gpu_notebook.frontends.javascript.translation.bindings import Number, SmallArray, Value
from gpu_notebook.frontends.javascript.translation.builder import Builder, Site
from gpu_notebook.frontends.javascript.untyped import NUMBER, UNDEFINED, constant

MAX_AXES = 4
_SMALL_LENGTHS = range(2, 5)


class RankTooLow(Exception):
    """The argument at this position has more axes than was thought."""

    def __init__(self, position: int) -> None:
        self.position = position


class Arrays:
    def __init__(self, builder: Builder, checks: bool) -> None:
        self._builder, self._checks = builder, checks
        self._writes: list[tuple[SmallArray, Node]] = []
        self.first_local = 0  # Earlier cells are those of constants outside the functions.

    def new_small(self, elements: Sequence[ir.Operand], node: Node) -> SmallArray:
        if len(elements) not in _SMALL_LENGTHS:
            message = f"an array in a kernel has 2, 3 or 4 numbers, not {len(elements)}"
            raise SourceError(node, message)
        array = SmallArray([self._builder.variable("item") for _ in elements])
        for cell, element in zip(array.cells, elements, strict=True):
            self._builder.assign(cell, element)
        return array

    def length(self, array: Value, node: Node) -> Number:
        if isinstance(array, bindings.Subarray):
            return Number(array.array.lengths[len(array.indices)])
        return Number(constant(len(self._as_small(array, node).cells)))

    def read(self, array: Value, index: ir.Operand, node: Node) -> Value:
        """`node` is the expression of the array."""
        builder = self._builder
        if isinstance(array, bindings.Subarray):
            return self._read_input(array.array, (*array.indices, builder.op("index", index)), node)
        cells = self._as_small(array, node).cells
        if isinstance(index, ir.Constant):
            return Number(builder.op("copy", _cell_at(cells, index, node)))
        index = builder.op("index", index)
        value: ir.Operand = UNDEFINED
        if self._checks:
            self._check_bounds(cells, index, node, "read")
        for number, cell in enumerate(cells):
            is_chosen = builder.op("equal", index, constant(number))
            value = builder.op("where", is_chosen, builder.op("copy", cell), value)
        return Number(value)

    def write(self, array: Value, index: ir.Operand, value: ir.Operand, node: Node) -> None:
        if isinstance(array, bindings.Subarray):
            raise SourceError(
                node, f"a kernel cannot change `{array.array.name}`; each thread returns its result"
            )
        builder, small = self._builder, self._as_small(array, node)
        if small.cells[0] < self.first_local:
            raise SourceError(
                node, f"all threads share {quoted(node)}, so a kernel cannot change it"
            )
        self._writes.append((small, node))
        if isinstance(index, ir.Constant):
            builder.assign(_cell_at(small.cells, index, node), value)
            return
        index = builder.op("index", index)
        self._check_bounds(small.cells, index, node, "wrote")  # JavaScript would make it longer.
        for number, cell in enumerate(small.cells):
            is_chosen = builder.op("equal", index, constant(number))
            builder.assign(cell, builder.op("where", is_chosen, value, builder.op("copy", cell)))

    def check_writes(self) -> None:
        """At the end, when it is known which arrays are shared."""
        for small, node in self._writes:
            if small.is_shared:
                raise SourceError(
                    node,
                    f"{quoted(node)} may be the same array as another variable, so a kernel "
                    "cannot change it. Where it is assigned, make a new one, as in `[p[0], p[1]]`",
                )

    def _read_input(
        self, array: bindings.Input, indices: tuple[ir.Operand, ...], node: Node
    ) -> Value:
        if len(indices) < len(array.lengths):
            return bindings.Subarray(array, indices)
        array.is_read = True
        if self._checks:
            self._builder.check_bounds(Site(node, array.name, array.buffer), indices, array.lengths)
        name = self._builder.new()
        self._builder.add(ir.Read(name, NUMBER, array.buffer, indices, array.lengths))
        return Number(name, array)

    def _check_bounds(self, cells: list[int], index: ir.Operand, node: Node, verb: str) -> None:
        site = Site(node, text(node), None, len(cells), verb)
        self._builder.check_bounds(site, [index], [constant(len(cells))])

    def _as_small(self, array: Value, node: Node) -> SmallArray:
        if isinstance(array, Number) and array.origin:
            origin, rank = array.origin, len(array.origin.lengths)
            if origin.position is not None and rank < MAX_AXES:
                raise RankTooLow(origin.position)
            limit = "has" if origin.position is None else "can have at most"
            message = f"`{origin.name}` {limit} {bindings.axes(rank)}, so this is not an array"
            raise SourceError(node, message)
        if not isinstance(array, SmallArray):
            raise SourceError(node, f"{quoted(node)} is {bindings.described(array)}, not an array")
        return array


def _cell_at(cells: list[int], index: ir.Constant, node: Node) -> int:
    number = float(index.text)
    if not -1 < number < len(cells):
        raise SourceError(node, f"{quoted(node)} has {len(cells)} elements, so none at {number:g}")
    return cells[int(number)]
