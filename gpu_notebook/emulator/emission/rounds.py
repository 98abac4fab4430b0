"""A block in lockstep: each gang in turn up to its next barrier, until none is left waiting.

`_in_rounds` suits any kernel: each gang's frame says where it goes on. `_InPhases` is faster and
longer, and needs what `analysis/phases.py` finds.
"""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import Wait
from gpu_notebook.emulator.analysis.phases import Cutoff, Phase, Phases
from gpu_notebook.emulator.emission.blocks import Blocks
from gpu_notebook.emulator.emission.frames import ENDED, Frames, close_tally
from gpu_notebook.emulator.emission.gangs import Gangs
from gpu_notebook.emulator.emission.parts import InParts
from gpu_notebook.emulator.emission.values import Slot
from gpu_notebook.emulator.emission.writer import ABORT
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Block, Instruction

_DONE = "%done"
# Below these, an index cannot overflow in the rest of a row.
_MAX_INDEX, _MAX_STEP = 1 << 30, 1 << 20


def emit_block(blocks: Blocks) -> None:
    writer, tables = blocks.writer, blocks.tables
    phases = Phases(blocks.facts) if tables.is_tuned and not tables.wants_cooperation else None
    if phases and phases.all:
        _InPhases(blocks, phases).emit()
    elif tables.splits_gangs:
        InParts(blocks).emit()
    else:
        _in_rounds(blocks)
    writer.start(ABORT)
    if len(blocks.active) > 1:  # A fault in what the vectors share is that of an active thread.
        for number, slot in enumerate(blocks.active):
            mask = blocks.vectors.mask_argument(writer.load(*slot))
            writer.do(f"store {mask}, ptr {writer.field('masks', 4 * number)}")
    writer.jump(_DONE)
    writer.start(_DONE)
    writer.do("ret void")


def _in_rounds(blocks: Blocks) -> None:
    writer, emit, frames = blocks.writer, blocks.writer.value, Frames(blocks)
    gangs, is_waiting, has_begun = Gangs(blocks, frames), writer.slot("i1"), writer.slot("i32")
    may_resume = blocks.tables.wants_cooperation
    writer.store("i32", writer.given("i32", "has_begun") if may_resume else "0", has_begun)
    writer.jump("%round")
    writer.start("%round")
    writer.store("i1", "false", is_waiting)

    def pause(block: Block, wait: Wait) -> None:
        frames.pause(block)
        writer.store("i1", "true", is_waiting)
        writer.jump(gangs.next)

    with gangs.each():
        blocks.forget()
        if frames.pauses:
            resumes = emit(f"icmp ne i32 {writer.load('i32', has_begun)}, 0")
            number = emit(f"select i1 {resumes}, i32 {writer.load('i32', frames.frame)}, i32 0")
            frames.dispatch(number, "%begin", gangs.next)
            writer.start("%begin")
        gangs.activate()
        writer.jump(blocks.label(blocks.facts.function.blocks[0]))
        blocks.emit(pause)
        writer.start(blocks.label(None))
        if frames.pauses:
            writer.store("i32", str(ENDED), frames.frame)
        writer.jump(gangs.next)
    writer.go_on_if(writer.load("i1", is_waiting), _DONE, likely=False)
    writer.store("i32", "1", has_begun)
    close_tally(writer)
    if blocks.tables.syncs_grid:  # Then the runtime turns to the next block.
        site = writer.load("i32", writer.field("grid_site"))
        writer.go_on_if(emit(f"icmp eq i32 {site}, 0"), _DONE)
    writer.jump("%round")


class _InPhases:
    """A value that is common to the block has no place in the frames, and two more slots: one for
    what it is as the phase starts, and one for what the gangs leave it as."""

    def __init__(self, blocks: Blocks, phases: Phases) -> None:
        self._blocks, self._writer, self._phases = blocks, blocks.writer, phases
        self._frames = Frames(blocks, only=phases.differing)
        self._gangs = Gangs(blocks, self._frames)
        self._numbers = {pause: number for number, pause in enumerate(phases.all)}
        self._following = self._writer.slot("i32")
        common = self._common([value for phase in phases.all.values() for value in phase.live])
        self._old, self._new = ({x: self._writer.slot(x[0]) for x in common} for _ in range(2))
        values = blocks.facts.function.instructions()
        self._has_tallies = any(isinstance(value, ops.Tally) for value in values)

    def emit(self) -> None:
        self._writer.jump("%phase0")
        for pause, phase in self._phases.all.items():
            self._writer.start(f"%phase{self._numbers[pause]}")
            self._phase(phase, is_first=pause is None)

    def _common(self, values: list[Instruction]) -> list[Slot]:
        common = (value for value in values if value not in self._phases.differing)
        return list(dict.fromkeys(slot for value in common for slot in self._blocks.slots(value)))

    def _copy(self, type: str, source: str, target: str) -> None:
        self._writer.store(type, self._writer.load(type, source), target)

    def _phase(self, phase: Phase, is_first: bool) -> None:
        writer, blocks, gangs, frames = self._writer, self._blocks, self._gangs, self._frames
        may_leave = self._phases.may_leave
        masks = blocks.active if may_leave else []
        changed = self._common([value for values in phase.saved.values() for value in values])
        for slot in changed:
            self._copy(slot[0], self._old[slot], self._new[slot])
        writer.store("i32", str(ENDED), self._following)

        def pause(block: Block, wait: Wait) -> None:
            frames.save(phase.saved[block], masks)
            for slot in self._common(phase.saved[block]):
                self._copy(*slot, self._new[slot])
            for place in (self._following, frames.frame) if may_leave else (self._following,):
                writer.store("i32", str(self._numbers[block]), place)
            writer.jump(gangs.next)

        def before_end(block: Block) -> None:
            if phase.cutoff and block is phase.cutoff.block:
                gangs.end_row_if(self._is_past(phase.cutoff))

        blocks.choose(phase.blocks)
        with gangs.each():
            blocks.forget()
            gangs.activate()
            if may_leave and not is_first:
                number = writer.load("i32", frames.frame)
                writer.go_on_if(writer.value(f"icmp ne i32 {number}, {ENDED}"), gangs.next)
            frames.restore(phase.live, [] if is_first else masks)
            for slot in self._common(phase.live):
                self._copy(slot[0], self._old[slot], slot[1])
            writer.jump(blocks.label(phase.start))
            blocks.emit(pause, before_end=before_end)
            writer.start(blocks.label(None))
            if may_leave:
                writer.store("i32", str(ENDED), frames.frame)
            writer.jump(gangs.next)
        for slot in changed:
            self._copy(slot[0], self._new[slot], self._old[slot])
        if self._has_tallies:
            close_tally(writer)
        numbers = (self._numbers[block] for block in phase.saved)
        cases = " ".join(f"i32 {number}, label %phase{number}" for number in numbers)
        writer.do(f"switch i32 {writer.load('i32', self._following)}, label {_DONE} [{cases}]")

    def _is_past(self, cutoff: Cutoff) -> str:
        """Whether the next gang's first thread has nothing to do, nor any after it."""
        emit, vectors, values = self._writer.value, self._blocks.vectors, self._blocks.first.values
        indices = f"{vectors.type('i32')} {vectors.full(values.get(cutoff.number))}"
        first, second = (emit(f"extractelement {indices}, i32 {lane}") for lane in (0, 1))
        step = emit(f"sub i32 {second}, {first}")
        later = emit(f"add i32 {first}, {emit(f'mul i32 {step}, {self._blocks.facts.gang.width}')}")
        relation = "uge" if cutoff.includes_limit else "ugt"
        is_past = emit(f"icmp {relation} i32 {later}, {values.get(cutoff.limit).first}")
        is_small = emit(f"icmp ult i32 {first}, {_MAX_INDEX}")
        grows = emit(f"icmp ult i32 {step}, {_MAX_STEP}")
        return emit(f"and i1 {emit(f'and i1 {is_past}, {is_small}')}, {grows}")
