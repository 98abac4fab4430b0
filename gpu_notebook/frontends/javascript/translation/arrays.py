"""Reading inputs, and reading and writing small arrays.

A small array is never in memory (compilers call this scalar replacement). A constant index names
one of its cells, and any other index selects among them:

    v[1]    copy v1
    v[i]    where(i == 1, v1, where(i == 0, v0, undefined))

A matrix has the cells of all its rows. One of its rows that is used whole is a copy, as is a row of
an input that is returned or mixed with small arrays.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from tree_sitter import Node

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.syntax import SourceError, quoted, text
from gpu_notebook.frontends.javascript.translation import bindings
from gpu_notebook.frontends.javascript.translation.bindings import Number, SmallArray, Value
from gpu_notebook.frontends.javascript.translation.builder import Builder, Site
from gpu_notebook.frontends.javascript.untyped import NUMBER, UNDEFINED, constant

SMALL_LENGTHS = range(2, 5)


class RankTooLow(Exception):
    """The argument at this position has more axes than was thought."""

    def __init__(self, position: int) -> None:
        self.position = position


class Row(NamedTuple):
    """`m[i]` in `m[i][j]`, where it needs no copy. `node` is the expression of the matrix."""

    matrix: SmallArray
    number: ir.Operand
    node: Node


class Arrays:
    def __init__(self, builder: Builder, checks: bool) -> None:
        self._builder, self._checks = builder, checks
        self._writes: list[tuple[SmallArray, Node]] = []
        self.first_local = 0  # Earlier cells are those of constants outside the functions.

    def new_small(self, elements: Sequence[ir.Operand], node: Node) -> SmallArray:
        if len(elements) not in SMALL_LENGTHS:
            message = f"an array in a kernel has 2, 3 or 4 numbers, not {len(elements)}"
            raise SourceError(node, message)
        return SmallArray(self._new_cells(elements))

    def new_matrix(self, rows: Sequence[Value], nodes: Sequence[Node], node: Node) -> SmallArray:
        """One of the rows is a small array."""
        if len(rows) not in SMALL_LENGTHS:
            raise SourceError(node, f"a matrix in a kernel has 2, 3 or 4 rows, not {len(rows)}")
        model = next(row for row in rows if isinstance(row, SmallArray))
        matrix = SmallArray([], model.length)
        for row, place in zip(rows, nodes, strict=True):
            bindings.ask_for_rows(row, model.length)
            if not isinstance(row, SmallArray) or row.columns or not row.is_like(model):
                message = f"{quoted(place)} is {bindings.described(row)}"
                raise SourceError(place, f"{message}, but a matrix has equal rows of numbers")
            matrix.cells += self._new_cells([self._builder.op("copy", x) for x in row.cells])
            row.is_shared |= row.is_named
            matrix.is_shared |= row.is_shared
        return matrix

    def part_of(self, array: bindings.Input, indices: tuple[ir.Operand, ...], node: Node) -> Value:
        """What an input gives for these indices."""
        builder, missing = self._builder, len(array.lengths) - len(indices)
        if missing == 1 and array.row_length:
            last = (builder.op("index", constant(n)) for n in range(array.row_length))
            elements = [self._element(array, (*indices, index), node) for index in last]
            return SmallArray(self._new_cells(elements), is_shared=True)
        if missing:
            return bindings.Subarray(array, indices)
        return Number(self._element(array, indices, node), array)

    def length(self, array: Value | Row, node: Node) -> Number:
        if isinstance(array, bindings.Subarray):
            return Number(array.array.lengths[len(array.indices)])
        if isinstance(array, Row):
            return Number(constant(array.matrix.columns))
        return Number(constant(self._as_small(array, node).length))

    def read(self, array: Value | Row, index: ir.Operand, node: Node) -> Value:
        """`node` is the expression of the array."""
        if isinstance(array, bindings.Subarray):
            indices = (*array.indices, self._builder.op("index", index))
            return self.part_of(array.array, indices, node)
        if isinstance(array, Row):
            elements = self._select(_rows(array.matrix), array.number, array.node)
            array = SmallArray(self._new_cells(elements))
        small = self._as_small(array, node)
        elements = self._select(_rows(small), index, node)
        if not small.columns:
            return Number(elements[0])
        small.is_shared = True
        return SmallArray(self._new_cells(elements), is_shared=True)

    def write(self, array: Value | Row, index: ir.Operand, value: ir.Operand, node: Node) -> None:
        if isinstance(array, bindings.Subarray):
            raise SourceError(
                node, f"a kernel cannot change `{array.array.name}`; each thread returns its result"
            )
        small = array.matrix if isinstance(array, Row) else self._as_small(array, node)
        if small.cells[0] < self.first_local:
            raise SourceError(
                node, f"all threads share {quoted(node)}, so a kernel cannot change it"
            )
        if isinstance(array, Row):
            self._writes.append((small, array.node))
            rows = self._targets(small.length, array.number, array.node)
            columns = self._targets(small.columns, index, node)
            for (row, is_row), (column, is_column) in itertools.product(rows, columns):
                self._assign_if([*is_row, *is_column], _rows(small)[row][column], value)
        else:
            self._writes.append((small, node))
            for number, conditions in self._targets(small.length, index, node):
                self._assign_if(conditions, small.cells[number], value)

    def check_writes(self) -> None:
        """At the end, when it is known which arrays are shared."""
        for small, node in self._writes:
            if small.is_shared:
                raise SourceError(
                    node,
                    f"{quoted(node)} may be the same array as another variable or an argument, or "
                    "share a row with one, so a kernel cannot change it. Where it is assigned, "
                    "make a new one, as in `[p[0], p[1]]`",
                )

    def _new_cells(self, elements: Sequence[ir.Operand]) -> list[int]:
        cells = [self._builder.variable("item") for _ in elements]
        for cell, element in zip(cells, elements, strict=True):
            self._builder.assign(cell, element)
        return cells

    def _select(
        self, rows: Sequence[Sequence[int]], index: ir.Operand, node: Node
    ) -> list[ir.Operand]:
        """The numbers in the row at `index`."""
        builder = self._builder
        if isinstance(index, ir.Constant):
            return [builder.op("copy", x) for x in rows[_position(len(rows), index, node)]]
        index = builder.op("index", index)
        found: list[ir.Operand] = [UNDEFINED] * len(rows[0])
        if self._checks:
            self._check_bounds(len(rows), index, node, "read")
        for number, row in enumerate(rows):
            is_chosen = builder.op("equal", index, constant(number))
            pairs = zip(row, found, strict=True)
            found = [builder.op("where", is_chosen, builder.op("copy", x), old) for x, old in pairs]
        return found

    def _targets(self, length: int, index: ir.Operand, node: Node) -> list[tuple[int, list[int]]]:
        """Each position that a write may reach, with the conditions under which it does."""
        if isinstance(index, ir.Constant):
            return [(_position(length, index, node), [])]
        index = self._builder.op("index", index)
        self._check_bounds(length, index, node, "wrote")  # JavaScript would make it longer.
        return [(n, [self._builder.op("equal", index, constant(n))]) for n in range(length)]

    def _assign_if(self, conditions: Sequence[int], cell: int, value: ir.Operand) -> None:
        for condition in conditions:
            value = self._builder.op("where", condition, value, self._builder.op("copy", cell))
        self._builder.assign(cell, value)

    def _element(self, array: bindings.Input, indices: tuple[ir.Operand, ...], node: Node) -> int:
        array.is_read = True
        if self._checks:
            self._builder.check_bounds(Site(node, array.name, array.buffer), indices, array.lengths)
        name = self._builder.new()
        self._builder.add(ir.Read(name, NUMBER, array.buffer, indices, array.lengths))
        return name

    def _check_bounds(self, length: int, index: ir.Operand, node: Node, verb: str) -> None:
        site = Site(node, text(node), None, length, verb)
        self._builder.check_bounds(site, [index], [constant(length)])

    def _as_small(self, array: Value, node: Node) -> SmallArray:
        if isinstance(array, Number) and array.origin:
            origin, rank = array.origin, len(array.origin.lengths)
            if origin.position is not None and rank < bindings.MAX_AXES:
                raise RankTooLow(origin.position)
            limit = "has" if origin.position is None else "can have at most"
            message = f"`{origin.name}` {limit} {bindings.axes(rank)}, so this is not an array"
            raise SourceError(node, message)
        if not isinstance(array, SmallArray):
            raise SourceError(node, f"{quoted(node)} is {bindings.described(array)}, not an array")
        return array


def _rows(array: SmallArray) -> list[list[int]]:
    """Those of an array that is no matrix have one cell each."""
    step = array.columns or 1
    return [array.cells[start : start + step] for start in range(0, len(array.cells), step)]


def _position(length: int, index: ir.Constant, node: Node) -> int:
    number = float(index.text)
    if not -1 < number < length:
        raise SourceError(node, f"{quoted(node)} has {length} elements, so none at {number:g}")
    return int(number)
