"""Building: from a group of statements to a kernel in the loop IR.

The group's splits become the axes of a loop nest, and each index map becomes a stride for each
axis. Statements over all positions go inside a `Loop` over the reduced axes, and a statement that
needs a reduction's result starts another. A value that a later loop needs is kept and recalled.
Threads, vectors and the order of the other axes are left to the device's code generator.

Subtracting from each row of a 3 x 4 tensor its maximum,

    v0 = maximum(t0) reducing 3 x 4 x 1  float32[3]
    v1 = subtract(t0, v0[3:1, 4:0])  float32[12]

becomes a kernel of shape (3, 4) whose last axis is reduced, with the body

    Loop: Load, Reduce
    Loop: Load, Compute, Store
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from gpu_notebook.codegen import ir
from gpu_notebook.graph.compiler.fusion import Group
from gpu_notebook.graph.compiler.index_maps import IndexMap, dense, loops
from gpu_notebook.graph.compiler.memory import Arena
from gpu_notebook.graph.compiler.statements import Statement, Value, View

_ALIGNMENT = 4  # Elements. A device may load so many at once.


class Argument(NamedTuple):
    """Memory for a kernel: a value from some element on, or None for the record of faults."""

    value: Value | None
    start: int = 0


def build(
    group: Group, arena: Arena, site: int, is_guarded: bool
) -> tuple[ir.Kernel, list[Argument]]:
    """`site` numbers the group's check, if it has one. A guarded kernel stops after a fault."""
    return _Builder(group, arena, site).kernel(is_guarded)


class _Block:
    """Loads come first and stores last, so a kernel may overwrite what it reads."""

    def __init__(self) -> None:
        self.loads: list[ir.Statement] = []
        self.work: list[ir.Statement] = []
        self.stores: list[ir.Statement] = []
        self.names: dict[object, int] = {}


class _Builder:
    def __init__(self, group: Group, arena: Arena, site: int) -> None:
        self._group, self._arena, self._site = group, arena, site
        # The operands of a matmul or a composite are the first buffers, even if some are the same.
        reads = [x for s in group.statements if s.matmul or s.composite for x in s.reads]
        self._operands = [Argument(read.value, read.map.offset) for read in reads]
        self._buffers: dict[Argument, int] = {}  # The numbers of all others.
        self._names = itertools.count()
        self._outside = _Block()
        self._loops: dict[int, _Block] = {}
        self._between: dict[int, list[ir.Statement]] = {}  # What precedes each loop.
        self._defined: dict[Value, tuple[int, _Block]] = {}
        axes = loops(group.splits) or [(1, 1)]
        self._shape = [length for length, _ in axes]
        self._steps: list[int | None] = [step for _, step in axes]  # None for the axis of parts.
        self._reduced, self._parts = range(0), 1
        if group.reduction:
            _, length, inner, self._parts = group.reduction
            first = sum(step >= inner * length for _, step in axes)
            count = sum(step >= inner for _, step in axes) - first
            if self._parts > 1:
                self._steps.insert(first, None)
                self._shape.insert(first, self._parts)
                first += 1
            self._reduced = range(first, first + count)

    def kernel(self, is_guarded: bool) -> tuple[ir.Kernel, list[Argument]]:
        matmul, (first, *others) = self._group.matmul, self._group.statements
        if (matmul or first.composite) and not others:  # It needs no body to store its result.
            self._buffer(Argument(first.result))
            body, is_guarded = [], is_guarded and matmul is not None and matmul.is_tiled
        else:
            body = self._body()
        guard = self._buffer(Argument(None)) if is_guarded else None
        arguments = [*self._operands, *self._buffers]
        dtypes = tuple(a.value.dtype.name if a.value else "int64" for a in arguments)
        if first.composite:
            return ir.Kernel(dtypes, first.node.shape, (), composite=first.composite), arguments
        shape = tuple(self._shape)
        kernel = ir.Kernel(dtypes, shape, tuple(body), self._reduced, self._parts, matmul, guard)
        return kernel, arguments

    def _body(self) -> list[ir.Statement]:
        for statement, number in self._group.passes().items():
            self._add(statement, number)
        body = self._outside.loads
        for number in sorted(self._loops.keys() | self._between.keys()):
            body += self._between.get(number, [])
            if loop := self._loops.get(number):
                body.append(ir.Loop((*loop.loads, *loop.work, *loop.stores)))
        return body + self._outside.stores

    def _add(self, statement: Statement, number: int) -> None:
        """`number` is that of its pass."""
        in_loop = bool(self._reduced) and statement.size == self._group.size
        block = self._loops.setdefault(number, _Block()) if in_loop else self._outside
        work = block.work if in_loop else self._between.setdefault(number, [])
        result, dtype, reads = statement.result, statement.result.dtype.name, statement.reads
        direct = [read for n, read in enumerate(reads) if statement.reads_directly(n)]
        operands = [self._operand(read, block) for read in direct]
        name, adds = next(self._names), statement.op == "scatter"
        index = operands[-1] if statement.op in ("take", "scatter") else None
        if statement.reduction:
            work.append(ir.Reduce(name, dtype, statement.op, operands[0]))
            block = self._outside
        elif check := statement.check:
            lowest, fault = -check.length if check.wraps else 0, self._buffer(Argument(None))
            work.append(ir.Check(name, dtype, operands[0], lowest, check.length, fault, self._site))
        elif statement.op == "take":
            place = self._access(reads[0], block, index, statement.index_stride)
            work.append(ir.Load(name, dtype, *place))
        elif adds:
            work.append(ir.Compute(name, dtype, "copy", (operands[0],)))
        else:
            work.append(ir.Compute(name, dtype, statement.op, tuple(operands)))
        self._defined[result] = name, block
        if self._arena.is_stored(result):
            target = View(result, statement.write or dense(result.size))
            moved = (index, statement.index_stride) if adds else (None, 0)
            block.stores.append(ir.Store(*self._access(target, block, *moved), name, adds))

    def _operand(self, read: View, block: _Block) -> ir.Operand:
        source = read.source
        if isinstance(source, np.generic):
            return ir.constant(source)
        if source is not None and source in self._defined:
            name, owner = self._defined[source]
            if owner is not block and owner is not self._outside and source not in block.names:
                block.names[source] = name
                block.loads.append(ir.Recall(name, source.dtype.name))
                if (keep := ir.Keep(name, source.dtype.name)) not in owner.stores:
                    owner.stores.append(keep)
            return name
        if read not in block.names:
            name = block.names[read] = next(self._names)
            if source is None:
                access = ir.Access(read.map.offset, self._strides(read.map, block))
                block.loads.append(ir.Position(name, "int64", access))
            else:
                block.loads.append(ir.Load(name, source.dtype.name, *self._access(read, block)))
        return block.names[read]

    def _access(
        self, view: View, block: _Block, index: ir.Operand | None = None, index_stride: int = 0
    ) -> tuple[int, ir.Access]:
        """Most of an offset goes into the argument, so that slices of one array share a kernel."""
        start = 0 if index_stride < 0 else view.map.span()[0] // _ALIGNMENT * _ALIGNMENT
        offset, strides = view.map.offset - start, self._strides(view.map, block)
        buffer = self._buffer(Argument(view.value, start))
        return buffer, ir.Access(offset, strides, index, index_stride)

    def _strides(self, elements: IndexMap, block: _Block) -> tuple[int, ...]:
        """Outside the loops, positions are those of the results: `outer x parts x inner`."""
        reduction = self._group.reduction
        if reduction is None or block is not self._outside:
            return tuple(0 if step is None else elements.stride_at(step) for step in self._steps)

        def stride(axis: int, step: int | None) -> int:
            if axis in self._reduced:
                return 0
            if step is not None and step >= reduction.inner:
                step = step // reduction.length * reduction.parts
            return elements.stride_at(reduction.inner if step is None else step)

        return tuple(itertools.starmap(stride, enumerate(self._steps)))

    def _buffer(self, argument: Argument) -> int:
        return self._buffers.setdefault(argument, len(self._operands) + len(self._buffers))
