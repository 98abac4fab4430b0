"""A block in lockstep whose lanes may have to wait apart: at a barrier, or in a spin loop.

Lanes that pause while others are parked leave their gang for good. They become a **part** of it,
with a spare frame of their own, and the others go on. So no thread is held up by one that waits,
and a gang whose lanes only seemed to disagree stays whole. `analysis/lockstep.py` says when that is
safe. After a round in which a part polls, the block returns to `runtime/residents.h`.
"""

from __future__ import annotations

import ctypes

from gpu_notebook.cpu_runtime.abi import Activity, Wait, fields
from gpu_notebook.emulator.analysis import spins
from gpu_notebook.emulator.emission import progress
from gpu_notebook.emulator.emission.blocks import Blocks
from gpu_notebook.emulator.emission.frames import ENDED, Frames, close_tally
from gpu_notebook.emulator.emission.gangs import Gangs
from gpu_notebook.emulator.emission.writer import ABORT
from gpu_notebook.emulator.ir.nodes import Block


class _Header(ctypes.Structure):
    """The start of a part's frame, in place of an abi.Thread."""

    _fields_ = (
        *fields("resume wait", ctypes.c_uint32),
        ("next", ctypes.c_uint64),  # The frame of another part of its gang.
        ("loop", ctypes.c_uint32),  # From 1, if it is in one that only waits.
    )


class InParts:
    """A round is known by the Wait that it ends: READY at the start, then BLOCK or POLL."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self._writer, self._emit = blocks, blocks.writer, blocks.writer.value
        self._frames = Frames(blocks)
        self._gangs = Gangs(blocks, self._frames)
        self._spin_loops = progress.loops_at_polls(blocks.facts.function)
        self._round, self._waits = self._writer.slot("i32"), self._writer.slot("i32")
        self._first = ""  # The gang's own frame.

    def emit(self) -> None:
        writer = self._writer
        writer.store("i32", writer.given("i32", "awaited"), self._round)
        writer.jump("%round")
        writer.start("%round")
        writer.store("i32", "0", self._waits)
        with self._gangs.each():
            self._each_part()
        writer.store("i32", str(Wait.POLL.value), writer.field("awaited"))
        writer.branch(self._is_awaited(Wait.POLL), ABORT, "%all_wait")
        writer.start("%all_wait")
        writer.go_on_if(self._is_awaited(Wait.BLOCK), "%all_ended", likely=False)
        writer.store("i32", str(Wait.BLOCK.value), self._round)
        close_tally(writer)
        writer.jump("%round")
        writer.start("%all_ended")
        writer.store("i32", str(Wait.READY.value), writer.field("awaited"))
        writer.store("i64", "0", writer.field("spare_bytes"))
        writer.jump(ABORT)

    def _each_part(self) -> None:
        """A new part goes at the head of the list, so it has no second turn in its round."""
        writer, emit, frames, blocks = self._writer, self._emit, self._frames, self._blocks
        self._first, current, pending = frames.frame, writer.slot("ptr"), writer.slot("ptr")
        writer.store("ptr", self._first, current)
        writer.go_on_if(self._is_round(Wait.READY), "%part", likely=False)
        writer.store(f"[{ctypes.sizeof(_Header)} x i8]", "zeroinitializer", self._first)
        writer.jump("%part")
        writer.start("%part")
        frames.frame = writer.load("ptr", current)
        writer.store("ptr", writer.load("ptr", self._field("next")), pending)
        blocks.forget()
        is_free = emit(f"icmp ne i32 {writer.load('i32', self._field('wait'))}, {Wait.BLOCK.value}")
        writer.go_on_if(emit(f"or i1 {is_free}, {self._is_round(Wait.BLOCK)}"), "%stays")
        frames.dispatch(writer.load("i32", frames.frame), "%begin", "%next_part")
        writer.start("%stays")
        self._note_wait(Wait.BLOCK)
        writer.jump("%next_part")
        writer.start("%begin")
        self._gangs.activate()
        writer.jump(blocks.label(blocks.facts.function.blocks[0]))
        blocks.emit(self._pause)
        writer.start(blocks.label(None))
        writer.store("i32", str(ENDED), frames.frame)
        self._note_progress(0)
        writer.store("i32", str(Wait.DONE.value), self._field("wait"))
        writer.jump("%next_part")
        writer.start("%next_part")
        following = writer.load("ptr", pending)
        writer.store("ptr", following, current)
        writer.branch(
            emit(f"icmp eq ptr {following}, null"), self._gangs.next, "%part", likely=True
        )

    def _pause(self, block: Block, wait: Wait) -> None:
        writer, blocks, frames = self._writer, self._blocks, self._frames
        self._note_wait(wait)
        if block in self._spin_loops:
            progress.note_round(writer, blocks.tables, self._spin_loops[block], self._thread())
        loop = spins.waiting_loop(blocks.facts.loops, block) if self._spin_loops else None
        number = blocks.facts.loops.all.index(loop) + 1 if loop else 0
        self._note_progress(number)
        if blocks.facts.schedule.parked[block]:
            whole = writer.name("l")
            parked = f"{blocks.vectors.mask_type} {blocks.parked_lanes(block)}"
            writer.go_on_if(self._emit(f"icmp ne {parked}, 0"), whole, likely=False)
            own, frames.frame = frames.frame, self._spare_frame()
            frames.save(frames.pauses[block].live, [])
            self._leave(block, wait, number)
            frames.frame = own
            blocks.go_on(block, ())
            writer.start(whole)
        self._leave(block, wait, number)
        writer.jump("%next_part")

    def _leave(self, block: Block, wait: Wait, loop: int) -> None:
        self._frames.pause(block)
        self._writer.store("i32", str(wait.value), self._field("wait"))
        self._writer.store("i32", str(loop), self._field("loop"))

    def _spare_frame(self) -> str:
        """A gang has at most one part for each lane, and the launch has room for those."""
        writer, emit, used = self._writer, self._emit, self._writer.field("spare_bytes")
        start = writer.load("i64", used)
        writer.store("i64", emit(f"add i64 {start}, {self._blocks.tables.frame_bytes}"), used)
        spare = emit(f"getelementptr i8, ptr {writer.given('ptr', 'spares')}, i64 {start}")
        head = self._field("next", self._first)
        writer.store("ptr", writer.load("ptr", head), self._field("next", spare))
        writer.store("ptr", spare, head)
        return spare

    def _note_progress(self, loop: int) -> None:
        """Stores go unseen, so any turn counts as work unless it stays in a loop that has none."""
        if self._spin_loops:
            was_in = self._writer.load("i32", self._field("loop"))
            has_moved = self._emit(f"icmp ne i32 {was_in}, {loop}") if loop else "true"
            progress.note(self._writer, Activity.COUNTED, has_moved)

    def _thread(self) -> str:
        writer, vectors = self._writer, self._blocks.vectors
        mask = vectors.mask_argument(writer.load(*self._blocks.active[0]))
        lane = self._emit(f"call i32 @llvm.cttz({mask}, i1 false)")
        return self._emit(f"add i32 {writer.load('i32', writer.field('first'))}, {lane}")

    def _field(self, name: str, frame: str = "") -> str:
        offset = getattr(_Header, name).offset
        return self._emit(f"getelementptr i8, ptr {frame or self._frames.frame}, i64 {offset}")

    def _is_round(self, wait: Wait) -> str:
        return self._emit(f"icmp eq i32 {self._writer.load('i32', self._round)}, {wait.value}")

    def _note_wait(self, wait: Wait) -> None:
        waits = self._emit(f"or i32 {self._writer.load('i32', self._waits)}, {1 << wait}")
        self._writer.store("i32", waits, self._waits)

    def _is_awaited(self, wait: Wait) -> str:
        bit = self._emit(f"and i32 {self._writer.load('i32', self._waits)}, {1 << wait}")
        return self._emit(f"icmp ne i32 {bit}, 0")
