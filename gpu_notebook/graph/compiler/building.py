"""A group of statements as a kernel in the loop IR."""

from __future__ import annotations

import itertools
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from gpu_notebook.codegen import ir
from gpu_notebook.graph.compiler.fusion import Group
from gpu_notebook.graph.compiler.index_maps import Layout, dense
from gpu_notebook.graph.compiler.statements import Statement, Value, View

_ALIGNMENT = 4  # Elements. A device may load so many at once.


class Argument(NamedTuple):
    """Memory for a kernel: a value from some element on, or None for the record of faults."""

    value: Value | None
    start: int = 0


def passes(group: Group) -> dict[Statement, int]:
    """How many passes over the reduced axes must end before each statement can run."""
    found: dict[Statement, int] = {}
    ready: dict[object, int] = {}
    for statement in group.statements:
        sources = [read.source for read in statement.reads if isinstance(read.source, Value)]
        found[statement] = max((ready.get(source, 0) for source in sources), default=0)
        ready[statement.result] = found[statement] + bool(statement.folding)
    return found


def build(
    group: Group, stored: Container[Value], site: int, is_guarded: bool
) -> tuple[ir.Kernel, list[Argument]]:
    """`site` numbers the group's check, if it has one. A guarded kernel stops after a fault."""
    if (alone := group.statements[0]).sliding:
        arguments = [Argument(_value(read), read.layout.offset) for read in alone.reads]
        dtypes = tuple(v.dtype.name for v in (*map(_value, alone.reads), alone.result))
        kernel = ir.Kernel(dtypes, alone.node.shape, (), composite=alone.sliding)
        return kernel, [*arguments, Argument(alone.result)]
    return _Builder(group, stored, site).kernel(is_guarded)


class _Block:
    """Loads come first and stores last, so a kernel may overwrite what it reads."""

    def __init__(self) -> None:
        self.loads: list[ir.Statement] = []
        self.work: list[ir.Statement] = []
        self.stores: list[ir.Statement] = []
        self.names: dict[object, int] = {}


class _Builder:
    def __init__(self, group: Group, stored: Container[Value], site: int) -> None:
        self._group, self._stored, self._site = group, stored, site
        self._arguments: dict[Argument, int] = {}
        self._names = itertools.count()
        self._outside = _Block()
        self._loops: dict[int, _Block] = {}
        self._between: dict[int, list[ir.Statement]] = {}  # What precedes each loop.
        self._defined: dict[Value, tuple[int, _Block]] = {}
        # Each axis, outermost first, by the number of positions inside it.
        pieces = list(itertools.pairwise(sorted(group.cuts)))[::-1] or [(1, 1)]
        self._cuts: list[int | None] = [inside for inside, _ in pieces]
        self._shape = [around // inside for inside, around in pieces]
        self._folded = range(0)
        if folding := group.folding:
            first = sum(inside >= folding.inner * folding.length for inside, _ in pieces)
            count = sum(inside >= folding.inner for inside, _ in pieces) - first
            if folding.parts > 1:
                self._cuts.insert(first, None)
                self._shape.insert(first, folding.parts)
                first += 1
            self._folded = range(first, first + count)

    def kernel(self, is_guarded: bool) -> tuple[ir.Kernel, list[Argument]]:
        group, product = self._group, self._group.product
        if product is not None:  # Its operands are buffers 0 and 1, even if they are one.
            first = [Argument(_value(read), read.layout.offset) for read in product.reads]
            if len(group.statements) == 1:
                arguments = [*first, Argument(product.result)]
                if is_guarded and product.product and product.product.is_tiled:
                    return self._finish([*arguments, Argument(None)], (), len(arguments))
                return self._finish(arguments, (), None)
        for statement, number in passes(group).items():
            self._add(statement, number)
        body = self._outside.loads
        for number in sorted(self._loops.keys() | self._between.keys()):
            body += self._between.get(number, [])
            if loop := self._loops.get(number):
                body.append(ir.Loop((*loop.loads, *loop.work, *loop.stores)))
        guard = self._buffer(Argument(None)) if is_guarded else None
        arguments = [*(first if product else ()), *self._arguments]
        return self._finish(arguments, (*body, *self._outside.stores), guard)

    def _finish(
        self, arguments: list[Argument], body: tuple[ir.Statement, ...], guard: int | None
    ) -> tuple[ir.Kernel, list[Argument]]:
        group = self._group
        dtypes = tuple(a.value.dtype.name if a.value else "int64" for a in arguments)
        parts = group.folding.parts if group.folding else 1
        product = group.product.product if group.product else None
        kernel = ir.Kernel(dtypes, tuple(self._shape), body, self._folded, parts, product, guard)
        return kernel, arguments

    def _add(self, statement: Statement, number: int) -> None:
        in_loop = bool(self._folded) and statement.size == self._group.size
        block = self._loops.setdefault(number, _Block()) if in_loop else self._outside
        work = block.work if in_loop else self._between.setdefault(number, [])
        result, dtype = statement.result, statement.result.dtype.name
        reads = statement.reads if statement.product is None else []
        operands = [self._operand(read, block) for read in reads[statement.op == "take" :]]
        name = next(self._names)
        if statement.folding:
            work.append(ir.Reduce(name, dtype, statement.op, operands[0]))
            block = self._outside
        elif statement.check:
            length, wraps, *_ = statement.check
            fault = self._buffer(Argument(None))
            work.append(
                ir.Check(name, dtype, operands[0], -length * wraps, length, fault, self._site)
            )
        elif statement.op == "take":
            index = operands[0], statement.index_stride
            work.append(
                ir.Load(
                    name, dtype, *self._access(_value(reads[0]), reads[0].layout, block, *index)
                )
            )
        elif statement.op == "scatter":
            work.append(ir.Compute(name, dtype, "copy", (operands[0],)))
        else:
            work.append(ir.Compute(name, dtype, statement.op, tuple(operands)))
        self._defined[result] = name, block
        if result in self._stored:
            block.stores.append(self._store(statement, name, operands, block))

    def _store(
        self, statement: Statement, name: int, operands: list[ir.Operand], block: _Block
    ) -> ir.Store:
        result, adds = statement.result, statement.op == "scatter"
        index = (operands[1], statement.index_stride) if adds else (None, 0)
        buffer, access = self._access(result, statement.write or dense(result.size), block, *index)
        return ir.Store(buffer, access, name, adds)

    def _operand(self, read: View, block: _Block) -> ir.Operand:
        source = read.source
        if isinstance(source, np.generic):
            return ir.constant(source)
        if source is not None and source in self._defined:
            name, home = self._defined[source]
            if home is not block and home is not self._outside and source not in block.names:
                block.names[source] = name
                block.loads.append(ir.Recall(name, source.dtype.name))
                if (keep := ir.Keep(name, source.dtype.name)) not in home.stores:
                    home.stores.append(keep)
            return name
        if read not in block.names:
            name = block.names[read] = next(self._names)
            if source is None:
                access = ir.Access(read.layout.offset, self._strides(read.layout, block))
                block.loads.append(ir.Position(name, "int64", access))
            else:
                place = self._access(source, read.layout, block)
                block.loads.append(ir.Load(name, source.dtype.name, *place))
        return block.names[read]

    def _access(
        self,
        value: Value,
        layout: Layout,
        block: _Block,
        index: ir.Operand | None = None,
        index_stride: int = 0,
    ) -> tuple[int, ir.Access]:
        """Most of an offset goes into the argument, so that slices of one array share a kernel."""
        start = 0 if index_stride < 0 else layout.span()[0] // _ALIGNMENT * _ALIGNMENT
        access = ir.Access(layout.offset - start, self._strides(layout, block), index, index_stride)
        return self._buffer(Argument(value, start)), access

    def _strides(self, layout: Layout, block: _Block) -> tuple[int, ...]:
        folding = self._group.folding
        if folding is None or block is not self._outside:
            return tuple(0 if cut is None else layout.stride_at(cut) for cut in self._cuts)

        def stride(axis: int, cut: int | None) -> int:
            if axis in self._folded:
                return 0
            if cut is not None and cut >= folding.inner:
                cut = cut // folding.length * folding.parts
            return layout.stride_at(folding.inner if cut is None else cut)

        return tuple(itertools.starmap(stride, enumerate(self._cuts)))

    def _buffer(self, argument: Argument) -> int:
        taken = 2 if self._group.product else 0
        return self._arguments.setdefault(argument, taken + len(self._arguments))


def _value(read: View) -> Value:
    assert isinstance(read.source, Value)
    return read.source
