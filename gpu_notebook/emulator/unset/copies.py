"""The copy of a struct may move members that are unset, but not only such."""

from __future__ import annotations

from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Value, constant
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.types import I64
from gpu_notebook.emulator.unset.marks import NO_ORIGIN, Mark

_NO_PART_YET = constant(I64, -1)  # Above all origins.


class Copies:
    """Finds the origin of each copy as a whole, which is 0 if any of its bits is set."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._before = graph.predecessors(builder.function.blocks)
        self._parts: list[tuple[ops.Store, Mark]] = []  # So far, of a copy in this block.
        self._after_loops: dict[Block, Value] = {}

    def start_block(self) -> Value:
        """For the loop of a copy that has just ended, if there is one."""
        origin = self._after_loops.get(self._builder.block)
        if origin is None:
            return NO_ORIGIN
        return self._builder.select(self._builder.compare("ne", origin, _NO_PART_YET), origin, 0)

    def add(self, store: ops.Store, mark: Mark) -> Value:
        """For the copy that this store completes, if it does."""
        self._parts = [part for part in self._parts if part[0].copied_bytes == store.copied_bytes]
        self._parts.append((store, mark))
        if sum(part.type.size for part, _ in self._parts) < store.copied_bytes:
            return NO_ORIGIN
        return self._combined()

    def end_block(self) -> None:
        """A long copy is a loop, with one part in each round."""
        block = self._builder.block
        if self._parts and len(self._before[block]) == 1:
            (header,) = self._before[block]
            latches = {block, *block.successors}.intersection(self._before[header])
            if latches and isinstance(header.end, nodes.Branch):
                self._loop(header, latches, block)
        self._parts = []

    def _loop(self, header: Block, latches: set[Block], body: Block) -> None:
        so_far = nodes.Phi(type=I64, line=body.end.line)
        header.phis.append(so_far)
        with_this = self._combined(so_far)
        for source in self._before[header]:
            so_far.set_incoming(source, with_this if source in latches else _NO_PART_YET)
        (after,) = set(header.successors) - {body}
        if self._before[after] == [header]:
            self._after_loops[after] = so_far

    def _combined(self, *earlier: Value) -> Value:
        builder, marks = self._builder, [mark for _, mark in self._parts]
        self._parts = []
        if any(mark.origin == NO_ORIGIN for mark in marks):
            return NO_ORIGIN
        origins = [builder.select(builder.compare("eq", x.bits, -1), x.origin, 0) for x in marks]
        first, *others = *earlier, *origins
        for other in others:
            first = builder.add(ops.Intrinsic("umin"), I64, first, other)
        return first
