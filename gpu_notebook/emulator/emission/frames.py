"""What a gang saves when it pauses, and how it goes on from there."""

from __future__ import annotations

import ctypes
from collections.abc import Container, Iterable

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.pauses import states_at_pauses
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission import exchanges
from gpu_notebook.emulator.emission.blocks import Blocks
from gpu_notebook.emulator.emission.places import CACHE_LINE_BYTES
from gpu_notebook.emulator.emission.values import Slot
from gpu_notebook.emulator.emission.writer import Writer
from gpu_notebook.emulator.ir.nodes import Block, Instruction
from gpu_notebook.emulator.types import I32
from gpu_notebook.support.integers import round_up

ENDED = -1  # In place of a pause's number.


def close_tally(writer: Writer) -> None:
    """As a barrier lets its threads go."""
    writer.store("i32", writer.load("i32", writer.field("tally")), writer.field("tallied"))
    writer.store("i32", "0", writer.field("tally"))


class Frames:
    """Making it tells the tables how much memory a launch needs for each gang."""

    def __init__(self, blocks: Blocks, only: Container[Instruction] | None = None) -> None:
        self._blocks, self._writer, self._only = blocks, blocks.writer, only
        self.pauses = states_at_pauses(blocks.facts.function)
        self._numbers = {block: number for number, block in enumerate(self.pauses, 1)}
        self._offsets: dict[Slot, int] = {}
        tables = blocks.tables
        tables.frame_bytes = self._lay_out()
        tables.local_bytes = sum(each.places.local_bytes for each in blocks.emitters)
        tables.keeps_gangs = bool(self.pauses) or not blocks.facts.gang.in_lockstep
        self.frame = ""  # The running gang's, which starts with the number to resume at.

    def _lay_out(self) -> int:
        facts, end = self._blocks.facts, ctypes.sizeof(abi.Thread)
        end += exchanges.frame_bytes(facts.function)
        for slot in self._blocks.active:
            self._offsets[slot] = end
            end += I32.size  # The widest mask.
        live = dict.fromkeys(x for state in self.pauses.values() for x in self._kept(state.live))
        for value in sorted(live, key=lambda value: facts.shape(value).kind is Kind.VARYING):
            is_vector = facts.shape(value).kind is Kind.VARYING
            size = value.type.size * (facts.gang.lanes if is_vector else 1)
            for slot in self._blocks.slots(value):
                self._offsets[slot] = round_up(end, min(size, CACHE_LINE_BYTES))
                end = self._offsets[slot] + size
        return round_up(end, CACHE_LINE_BYTES if facts.gang.lanes > 1 else 16)

    def dispatch(self, number: str, start: str, ended: str) -> None:
        """Go to `start` if `number` is 0, or else back to that pause."""
        writer = self._writer
        labels = [start, *(writer.name("resume") for _ in self.pauses)]
        cases = " ".join(f"i32 {case}, label {label}" for case, label in enumerate(labels))
        writer.do(f"switch i32 {number}, label {ended} [{cases}]")
        for block, label in zip(self.pauses, labels[1:], strict=True):
            writer.start(label)
            self.restore(self.pauses[block].live, self._blocks.active)
            writer.jump(self._blocks.label(block.successors[0]))

    def pause(self, block: Block) -> None:
        """Save all that `dispatch` needs."""
        self.save(self.pauses[block].changed, self._blocks.active)
        self._writer.store("i32", str(self._numbers[block]), self.frame)

    def save(self, values: list[Instruction], masks: list[Slot]) -> None:
        for type, slot, place in self._places(values, masks):
            self._writer.store(type, self._writer.load(type, slot), place)

    def restore(self, values: list[Instruction], masks: list[Slot]) -> None:
        for type, slot, place in self._places(values, masks):
            self._writer.store(type, self._writer.load(type, place), slot)

    def _kept(self, values: list[Instruction]) -> list[Instruction]:
        return [value for value in values if self._only is None or value in self._only]

    def _places(
        self, values: list[Instruction], masks: list[Slot]
    ) -> Iterable[tuple[str, str, str]]:
        slots = [slot for value in self._kept(values) for slot in self._blocks.slots(value)]
        for slot in (*masks, *slots):
            place = f"getelementptr i8, ptr {self.frame}, i64 {self._offsets[slot]}"
            yield *slot, self._writer.value(place)
