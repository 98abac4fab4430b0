"""A function's blocks, in the way that its schedule lays down."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from gpu_notebook.cpu_runtime.abi import Wait
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.loops import Loop
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission import accesses, exchanges
from gpu_notebook.emulator.emission.arithmetic import compute
from gpu_notebook.emulator.emission.effects import Effects
from gpu_notebook.emulator.emission.guesses import compute_varying
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.emission.places import Places
from gpu_notebook.emulator.emission.shuffles import Shuffles
from gpu_notebook.emulator.emission.sites import Memory
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.emission.values import Slot, Values
from gpu_notebook.emulator.emission.wide import WideAccesses
from gpu_notebook.emulator.emission.writer import Writer
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction
from gpu_notebook.toolchain.clang import Target

FINISHED = "%finished"  # Where control goes once every lane has returned.
_APART = nodes.Failure("crash", "divergent barrier", "reached a barrier that others went round")


class Blocks:
    def __init__(
        self, facts: Divergence, functions: list[Function], tables: Tables, target: Target
    ) -> None:
        self.facts, self.tables = facts, tables
        self._schedule = facts.schedule
        self.writer = Writer()
        self.vectors = Vectors(self.writer, facts.gang.lanes)
        self.places = Places(self.writer, facts, tables, facts.function is functions[0])
        self.values = Values(self.vectors, facts, self.places)
        self.effects = Effects(self.vectors, tables, functions)
        self.memory = Memory(self.vectors, facts, self.places, tables, target)
        shuffles = Shuffles(self.writer.value)
        self.wide = WideAccesses(self.memory, shuffles)
        self.exchanges = exchanges.Exchanges(self.vectors, shuffles, self.effects.fail)
        self._word = self.vectors.mask_type
        self.active: Slot = self._word, self.writer.slot(self._word)
        self._parked = {
            block: self.writer.slot(self._word)
            for block in facts.function.blocks
            if block in self._schedule.guarded and not block.only_returns
        }

    def label(self, block: Block | None) -> str:
        return FINISHED if block is None else f"%b{self._schedule.position[block]}"

    def forget(self, loop: Loop | None = None) -> None:
        """Clear what is dead as a gang, or a round of a loop, starts.

        Paths that skip a block would make its values seem to come from the round before.
        """
        blocks = [b for b in self.facts.function.blocks if loop is None or b in loop.blocks]
        parked = [self._parked[block] for block in blocks if block in self._parked]
        for slot in parked:
            self.writer.store(self._word, "0", slot)
        if not parked:
            return
        header = loop.header if loop else None
        for block in blocks:
            for value in block.body if block is header else block.instructions():
                if not (isinstance(value, ops.Keep) and header in value.headers):
                    for type, slot in self.values.slots.get(value, ()):
                        self.writer.store(type, "zeroinitializer", slot)

    def emit(
        self, pause: Callable[[Block, Wait], None], give: Callable[[list[Lanes]], None]
    ) -> None:
        """`pause` ends a block that pauses, and `give` takes the values that are returned."""
        headers = {loop.header: loop for loop in self.facts.loops.all}
        for block in self.facts.function.blocks:
            mask = self._enter(block)
            if block in headers and self._parked:
                self.forget(headers[block])
            for value in block.body:
                self._instruction(value, mask)
            end = block.end
            if isinstance(end, nodes.Pause):
                self._require_all_lanes(block, mask)
                pause(block, end.wait)
            elif isinstance(end, nodes.Fail):
                self.effects.fail(end.failure, end.line, mask)
            elif isinstance(end, nodes.Return):
                give([self.values.get(operand) for operand in end.operands])
                self._go_on(block, ())
            else:
                self._branch(block, mask)

    def _enter(self, block: Block) -> str:
        writer = self.writer
        writer.start(self.label(block))
        self.values.start_block()
        if block not in self._parked:
            return writer.load(*self.active)
        mask = writer.load(self._word, self._parked[block])
        has_lanes = writer.value(f"icmp ne {self._word} {mask}, 0")
        writer.go_on_if(has_lanes, self.label(self._schedule.next(block)), likely=False)
        writer.store(self._word, "0", self._parked[block])
        writer.store(self._word, mask, self.active[1])
        return mask

    def _require_all_lanes(self, block: Block, mask: str) -> None:
        """Only at a library's barriers may lanes seem to be parked. A pause would lose them."""
        writer = self.writer
        for other in sorted(self._schedule.parked[block], key=self._schedule.position.__getitem__):
            fine, faulty = writer.name("l"), writer.name("l")
            parked = writer.load(self._word, self._parked[other])
            writer.branch(writer.value(f"icmp eq {self._word} {parked}, 0"), fine, faulty, True)
            writer.start(faulty)
            self.effects.fail(_APART, block.end.line, mask)
            writer.start(fine)

    def _instruction(self, value: Instruction, mask: str) -> None:
        if isinstance(value, nodes.Invariant):
            return
        operands = [self.values.get(operand) for operand in value.operands]
        shape = self.facts.shape(value)
        result = None
        if isinstance(value, ops.Pure) and shape.kind is Kind.VARYING:
            result = compute_varying(self.vectors, value, operands, mask)
        elif isinstance(value, ops.Pure):
            result = compute(self.vectors, value, shape, operands)
        elif isinstance(value, ops.Access) and value in self.wide.runs:
            result = self.wide.emit(value, operands, mask)
        elif isinstance(value, ops.Access):
            result = accesses.emit(self.memory, value, operands, mask)
        elif isinstance(value, exchanges.OPERATIONS):
            result = self.exchanges.emit(value, operands, mask)
        elif isinstance(value, ops.Keep):
            self.values.assign(value, operands[0], mask if self.facts.is_blended(value) else None)
        else:
            result = self.effects.emit(value, shape, operands, mask)
        if result is not None:
            self.values.define(value, result)

    def _branch(self, block: Block, mask: str) -> None:
        writer, targets = self.writer, block.successors
        # Read first: one phi may be another's operand.
        edges = [[self.values.get(phi.incoming(block)) for phi in t.phis] for t in targets]
        conditions = [self.values.get(operand) for operand in block.end.operands]
        if block in self._schedule.divergent:
            taken = writer.value(f"and {self._word} {mask}, {self.vectors.to_mask(conditions[0])}")
            masks = taken, writer.value(f"xor {self._word} {mask}, {taken}")
            for target, incoming, lanes in zip(targets, edges, masks, strict=True):
                self._move(block, target, incoming, lanes)
            self._go_on(block, targets)
            return
        labels = [writer.name("l") for _ in targets]
        if conditions:
            writer.branch(conditions[0].first, labels[0], labels[1])
        for target, incoming, label in zip(targets, edges, labels, strict=True):
            if conditions:
                writer.start(label)
            self._move(block, target, incoming, mask)
            self._go_on(block, [target])

    def _move(self, source: Block, target: Block, incoming: list[Lanes], mask: str) -> None:
        """Send the lanes of `mask` along an edge."""
        if target.only_returns:
            return
        meets_others = self._schedule.meets_others(source, target)
        for phi, lanes in zip(target.phis, incoming, strict=True):
            self.values.assign(phi, lanes, mask if meets_others else None)
        if meets_others:
            waiting = self.writer.load(self._word, self._parked[target])
            mask = self.writer.value(f"or {self._word} {mask}, {waiting}")
        if target in self._parked:
            self.writer.store(self._word, mask, self._parked[target])

    def _go_on(self, block: Block, targets: Iterable[Block]) -> None:
        self.writer.jump(self.label(self._schedule.next(block, targets)))
