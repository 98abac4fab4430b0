"""A function's blocks, in the way that its schedule lays down."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from gpu_notebook.cpu_runtime.abi import Wait
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.emission.agreement import Agreement, can_show
from gpu_notebook.emulator.emission.instructions import Instructions
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.emission.values import Slot
from gpu_notebook.emulator.emission.writer import Writer
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Function, Instruction
from gpu_notebook.toolchain.clang import Target

_APART = nodes.Failure("crash", "divergent barrier", "reached a barrier that others went round")
Masks = Sequence[str]  # One for each of the gang's vectors.


class Blocks:
    def __init__(
        self, facts: Divergence, functions: list[Function], tables: Tables, target: Target
    ) -> None:
        self.facts, self.tables = facts, tables
        self._schedule = facts.schedule
        self.writer = Writer()
        self.vectors = Vectors(self.writer, facts.gang.lanes)
        shared = self.vectors, facts, functions, tables, target
        self.first = Instructions(*shared, None)
        others = (Instructions(*shared, self.first) for _ in facts.gang.vectors[1:])
        self.emitters = [self.first, *others]
        self._word = self.vectors.mask_type
        self.active = self._mask_slots()
        self._parked = {
            block: self._mask_slots()
            for block in facts.function.blocks
            if block in self._schedule.guarded and not block.only_returns
        }
        self._blocks, self._copy = facts.function.blocks, ""
        self._saves_masks = not target.has("avx512bw")  # Other CPUs have no registers for them.

    def choose(self, blocks: list[Block]) -> None:
        """From now on only these are emitted, under new labels."""
        self._blocks, self._copy = blocks, self.writer.name(".").removeprefix("%")

    def label(self, block: Block | None) -> str:
        """None stands for where control goes once every lane has returned."""
        name = "finished" if block is None else f"b{self._schedule.position[block]}"
        return f"%{name}{self._copy}"

    def slots(self, value: Instruction) -> list[Slot]:
        return [slot for each in self.emitters for slot in each.values.slots.get(value, ())]

    def activate(self, masks: Masks) -> None:
        self._store(masks, self.active)

    def forget(self) -> None:
        """Clear what is dead as a gang starts."""
        self._forget(self._blocks, None)

    def emit(
        self,
        pause: Callable[[Block, Wait], None],
        give: Callable[[list[Lanes]], None] = lambda _: None,
        before_end: Callable[[Block], None] = lambda _: None,
    ) -> None:
        """`pause` ends a block that pauses, and `give` takes the values that are returned."""
        headers = {loop.header: loop for loop in self.facts.loops.all}
        for block in self._blocks:
            masks = self._enter(block)
            if block in headers and self._parked:
                self._forget([b for b in self._blocks if b in headers[block].blocks], block)
            either = self._either(masks)
            side = self._usual_side(block)
            kept = [] if side is None else self._kept_at_exit(block)
            for value in block.body:
                if value not in kept:
                    self._instruction(value, masks, either)
            before_end(block)
            if side is not None:
                self._shortcut(block, side, masks)
            for value in kept:
                self._instruction(value, masks, either)
            end = block.end
            if isinstance(end, nodes.Pause):
                if self._schedule.parked[block] and not self.tables.splits_gangs:
                    self._require_all_lanes(block, either)
                pause(block, end.wait)
            elif isinstance(end, nodes.Fail):
                self.first.effects.fail(end.failure, end.line, either)
            elif isinstance(end, nodes.Return):
                give([self.first.values.get(operand) for operand in end.operands])
                self.go_on(block, ())
            else:
                self._branch(block, masks)

    def parked_lanes(self, block: Block) -> str:
        """Those that are parked anywhere as that block runs."""
        others = sorted(self._schedule.parked[block], key=self._schedule.position.__getitem__)
        return self._either([mask for other in others for mask in self._load(self._parked[other])])

    def _mask_slots(self) -> list[Slot]:
        return [(self._word, self.writer.slot(self._word)) for _ in self.emitters]

    def _load(self, slots: list[Slot]) -> Masks:
        return [self.writer.load(*slot) for slot in slots]

    def _store(self, masks: Masks, slots: list[Slot]) -> None:
        for mask, (type, slot) in zip(masks, slots, strict=True):
            self.writer.store(type, mask, slot)

    def _clear(self, slots: list[Slot]) -> None:
        self._store(["zeroinitializer"] * len(slots), slots)

    def _combine(self, opcode: str, left: str, right: str) -> str:
        return self.writer.value(f"{opcode} {self._word} {left}, {right}")

    def _either(self, masks: Masks) -> str:
        """The lanes that are active in any vector."""
        return functools.reduce(functools.partial(self._combine, "or"), masks)

    def _forget(self, blocks: list[Block], header: Block | None) -> None:
        """Paths that skip a block would make its values seem to come from the round before."""
        parked = [slot for block in blocks for slot in self._parked.get(block, ())]
        self._clear(parked)
        for block in blocks if parked else ():
            for value in block.body if block is header else block.instructions():
                if not (isinstance(value, ops.Keep) and header in value.headers):
                    self._clear(self.slots(value))

    def _enter(self, block: Block) -> Masks:
        writer = self.writer
        writer.start(self.label(block))
        for each in self.emitters:
            each.values.start_block()
        if block not in self._parked:
            return self._load(self.active)
        masks = self._load(self._parked[block])
        has_lanes = self._combine("icmp ne", self._either(masks), "0")
        writer.go_on_if(has_lanes, self.label(self._schedule.next(block)), likely=False)
        self._clear(self._parked[block])
        self.activate(masks)
        return masks

    def _require_all_lanes(self, block: Block, mask: str) -> None:
        """Only at a library's barriers may lanes seem to be parked. A pause would lose them."""
        writer = self.writer
        fine, faulty = writer.name("l"), writer.name("l")
        writer.branch(self._combine("icmp eq", self.parked_lanes(block), "0"), fine, faulty, True)
        writer.start(faulty)
        self.first.effects.fail(_APART, block.end.line, mask)
        writer.start(fine)

    def _instruction(self, value: Instruction, masks: Masks, either: str) -> None:
        if isinstance(value, nodes.Invariant):
            return
        if not self.facts.differs_by_vector(value):
            return self.first.emit(value, either)
        for number, (each, mask) in enumerate(zip(self.emitters, masks, strict=True)):
            with self._sites_of(number):
                each.emit(value, mask)

    @contextlib.contextmanager
    def _sites_of(self, vector: int) -> Iterator[None]:
        start = len(self.tables.sites)
        yield
        self.tables.vectors.update(dict.fromkeys(range(start, len(self.tables.sites)), vector))

    def _usual_side(self, block: Block) -> int | None:
        """Of a divergent branch that is worth a test for all lanes going that way."""
        if not (self.tables.is_tuned and block in self._schedule.divergent):
            return None
        loop = self.facts.loops.innermost.get(block)
        leaves = [bool(loop and target not in loop.blocks) for target in block.successors]
        if not (any(leaves) or self._saves_masks):
            return None
        is_rare = leaves[0] if any(leaves) else block.successors[0].only_returns
        return int(is_rare) if can_show(self.facts, block, block.end.operands[0]) else None

    def _kept_at_exit(self, block: Block) -> list[Instruction]:
        """Keeps that are needed only in a round in which lanes leave here."""
        loop = self.facts.loops.innermost.get(block)
        exits = loop.exits() if loop else set()
        if not loop or {b for b in loop.blocks if exits.intersection(b.successors)} != {block}:
            return []
        return [value for value in block.body if isinstance(value, ops.Keep)]

    def _shortcut(self, block: Block, side: int, masks: Masks) -> None:
        writer, flag, target = self.writer, block.end.operands[0], block.successors[side]
        tests = [Agreement(self.vectors, self.facts, each.values.get) for each in self.emitters]
        agree = tests[0].join("and", [test.all_are(flag, not side) for test in tests])
        incoming = self._incoming(block, target)
        together, apart = writer.name("l"), writer.name("l")
        writer.branch(agree, together, apart, likely=bool(self._kept_at_exit(block)))
        writer.start(together)
        self._move(block, target, incoming, masks)
        self.go_on(block, block.successors)
        writer.start(apart)

    def _branch(self, block: Block, masks: Masks) -> None:
        writer, targets = self.writer, block.successors
        # Read first: one phi may be another's operand.
        edges = [self._incoming(block, target) for target in targets]
        if block in self._schedule.divergent:
            flags = [each.values.get(block.end.operands[0]) for each in self.emitters]
            taken = list(map(self.vectors.active_where, flags, masks))
            others = [self._combine("xor", *pair) for pair in zip(masks, taken, strict=True)]
            for target, incoming, lanes in zip(targets, edges, (taken, others), strict=True):
                self._move(block, target, incoming, lanes)
            self.go_on(block, targets)
            return
        labels = [writer.name("l") for _ in targets]
        if block.end.operands:
            writer.branch(self.first.values.get(block.end.operands[0]).first, labels[0], labels[1])
        for target, incoming, label in zip(targets, edges, labels, strict=True):
            if block.end.operands:
                writer.start(label)
            self._move(block, target, incoming, masks)
            self.go_on(block, [target])

    def _incoming(self, source: Block, target: Block) -> list[tuple[nodes.Phi, int, Lanes]]:
        """For each phi, and each vector that keeps it."""
        return [
            (phi, number, each.values.get(phi.incoming(source)))
            for phi in target.phis
            for number, each in enumerate(self.emitters)
            if phi in each.values.slots
        ]

    def _move(
        self,
        source: Block,
        target: Block,
        incoming: list[tuple[nodes.Phi, int, Lanes]],
        masks: Masks,
    ) -> None:
        """Send the lanes of `masks` along an edge."""
        for each in self.emitters:
            each.windows.cross(source, target, self._either(masks))
        if target.only_returns:
            return
        meets_others = self._schedule.meets_others(source, target)
        for phi, number, lanes in incoming:
            self.emitters[number].values.assign(phi, lanes, masks[number] if meets_others else None)
        if meets_others:
            pairs = zip(masks, self._load(self._parked[target]), strict=True)
            masks = [self._combine("or", *pair) for pair in pairs]
        if target in self._parked:
            self._store(masks, self._parked[target])

    def go_on(self, block: Block, targets: Iterable[Block]) -> None:
        self.writer.jump(self.label(self._schedule.next(block, targets)))
