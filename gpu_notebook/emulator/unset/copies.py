"""The copy of a struct may move members that are unset, but not only such."""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import Use
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Value, constant
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.types import I64
from gpu_notebook.emulator.unset.marks import NO_ORIGIN, Mark, tell, whole

_NO_PART_YET = constant(I64, -1)  # Above all origins.


class Copies:
    """Tells of each copy as a whole, whose origin is 0 if any of its bits is set."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._before = graph.predecessors(builder.function.blocks)
        self._parts: list[tuple[ops.Store, Mark]] = []  # So far, of a copy in this block.

    def add(self, store: ops.Store, mark: Mark) -> None:
        self._parts = [part for part in self._parts if part[0].copied_bytes == store.copied_bytes]
        self._parts.append((store, mark))
        if sum(part.type.size for part, _ in self._parts) >= store.copied_bytes:
            tell(self._builder, Use.WHOLE_COPY, whole(self._combined([]), I64))

    def end_block(self) -> None:
        """A long copy is a loop, with one part in each round."""
        block = self._builder.block
        stores = sum(isinstance(value, ops.Store) for value in block.body)
        if len(self._parts) == stores == 1 and len(self._before[block]) == 1:
            (header,) = self._before[block]
            latches = {block, *block.successors}.intersection(self._before[header])
            if latches and isinstance(header.end, nodes.Branch):
                self._loop(header, latches, block)
        self._parts = []

    def _loop(self, header: Block, latches: set[Block], body: Block) -> None:
        builder, so_far = self._builder, nodes.Phi(type=I64, line=body.end.line)
        header.phis.append(so_far)
        with_this = self._combined([so_far])
        for source in self._before[header]:
            so_far.set_incoming(source, with_this if source in latches else _NO_PART_YET)
        builder.block = header
        origin = builder.select(builder.compare("ne", so_far, _NO_PART_YET), so_far, 0)
        sides = [NO_ORIGIN if side is body else origin for side in header.successors]
        tell(builder, Use.WHOLE_COPY, whole(builder.select(header.end.operands[0], *sides), I64))
        builder.block = body

    def _combined(self, earlier: list[Value]) -> Value:
        builder, marks = self._builder, [mark for _, mark in self._parts]
        self._parts = []
        if any(mark.origin == NO_ORIGIN for mark in marks):
            return NO_ORIGIN
        origins = [builder.select(builder.compare("eq", x.bits, -1), x.origin, 0) for x in marks]
        first, *others = earlier + origins
        for other in others:
            first = builder.add(ops.Intrinsic("umin"), I64, first, other)
        return first
