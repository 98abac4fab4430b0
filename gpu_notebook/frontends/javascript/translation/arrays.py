"""Reading arguments, and reading and writing small arrays."""

from __future__ import annotations

from collections.abc import Sequence

from tree_sitter import Node

from gpu_notebook.codegen import control, ir
from gpu_notebook.frontends.javascript import syntax
from gpu_notebook.frontends.javascript.syntax import SourceError
from gpu_notebook.frontends.javascript.translation.bindings import (
    Input,
    Number,
    Small,
    Thing,
    View,
    described,
)
from gpu_notebook.frontends.javascript.translation.builder import (
    NUMBER,
    UNDEFINED,
    Builder,
    Site,
    constant,
)

SMALL_LENGTHS = range(2, 5)


class Deeper(Exception):
    """An argument has more axes than was thought."""

    def __init__(self, array: Input, node: Node) -> None:
        self.array, self.node = array, node


class Arrays:
    def __init__(self, builder: Builder, checks: bool) -> None:
        self._builder, self._checks = builder, checks
        self._writes: list[tuple[Small, Node]] = []
        self.first_local = 0  # Earlier cells are those of constants outside the functions.

    def small(self, elements: Sequence[ir.Operand], node: Node) -> Small:
        if len(elements) not in SMALL_LENGTHS:
            raise SourceError(
                node, f"an array in a kernel has 2, 3 or 4 numbers, not {len(elements)}"
            )
        made = Small([self._builder.variable("item") for _ in elements])
        for cell, element in zip(made.cells, elements, strict=True):
            self._builder.assign(cell, element)
        return made

    def length(self, array: Thing, node: Node) -> Number:
        if isinstance(array, View):
            return Number(array.array.lengths[len(array.indices)])
        return Number(constant(len(self._as_small(array, node).cells)))

    def read(self, array: Thing, index: ir.Operand, node: Node) -> Thing:
        """`node` is the expression of the array."""
        builder = self._builder
        if isinstance(array, View):
            return self._part(array.array, [*array.indices, builder.op("index", index)], node)
        cells = self._as_small(array, node).cells
        if isinstance(index, ir.Constant):
            return Number(builder.op("copy", _known(cells, index, node)))
        index = builder.op("index", index)
        value: ir.Operand = UNDEFINED
        if self._checks:
            self._require(cells, index, node, "read")
        for number, cell in enumerate(cells):
            is_it = builder.op("equal", index, constant(number))
            value = builder.op("where", is_it, builder.op("copy", cell), value)
        return Number(value)

    def write(self, array: Thing, index: ir.Operand, value: ir.Operand, node: Node) -> None:
        if isinstance(array, View):
            raise SourceError(
                node, f"a kernel cannot change `{array.array.name}`; each thread returns its result"
            )
        builder, small = self._builder, self._as_small(array, node)
        if small.cells[0] < self.first_local:
            raise SourceError(
                node, f"all threads share {syntax.shown(node)}, so a kernel cannot change it"
            )
        self._writes.append((small, node))
        if isinstance(index, ir.Constant):
            builder.assign(_known(small.cells, index, node), value)
            return
        index = builder.op("index", index)
        self._require(small.cells, index, node, "wrote")  # JavaScript would make it longer.
        for number, cell in enumerate(small.cells):
            is_it = builder.op("equal", index, constant(number))
            builder.assign(cell, builder.op("where", is_it, value, builder.op("copy", cell)))

    def check_writes(self) -> None:
        for small, node in self._writes:
            if small.is_shared:
                raise SourceError(
                    node,
                    f"{syntax.shown(node)} may be the same array as another variable, so a kernel "
                    "cannot change it. Where it is assigned, make a new one, as in `[p[0], p[1]]`",
                )

    def _part(self, array: Input, indices: list[ir.Operand], node: Node) -> Thing:
        if len(indices) < len(array.lengths):
            return View(array, tuple(indices))
        builder, lengths, array.is_read = self._builder, list[ir.Operand](array.lengths), True
        if self._checks:
            builder.require(Site(node, array.name, array.buffer), indices, lengths)
        builder.add(
            control.Read(name := builder.new(), NUMBER, array.buffer, (*indices,), (*lengths,))
        )
        return Number(name, array)

    def _require(self, cells: list[int], index: ir.Operand, node: Node, verb: str) -> None:
        site = Site(node, syntax.text(node), None, len(cells), verb)
        self._builder.require(site, [index], [constant(len(cells))])

    def _as_small(self, array: Thing, node: Node) -> Small:
        if isinstance(array, Number) and array.origin:
            raise Deeper(array.origin, node)
        if not isinstance(array, Small):
            raise SourceError(node, f"{syntax.shown(node)} is {described(array)}, not an array")
        return array


def _known(cells: list[int], index: ir.Constant, node: Node) -> int:
    if not -1 < (number := float(index.text)) < len(cells):
        raise SourceError(
            node, f"{syntax.shown(node)} has {len(cells)} elements, so none at {number:g}"
        )
    return cells[int(number)]
