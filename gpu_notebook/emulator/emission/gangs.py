"""The loop over a block's gangs, or over those of a tile of blocks."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator

from gpu_notebook.emulator.emission.blocks import Blocks
from gpu_notebook.emulator.emission.frames import Frames
from gpu_notebook.emulator.types import FLOAT, I32


class Gangs:
    def __init__(self, blocks: Blocks, frames: Frames) -> None:
        self._blocks, self._frames, self._writer = blocks, frames, blocks.writer
        self._gang = blocks.facts.gang
        self._sizes = [self._size(axis) for axis in range(3)]
        self._ends = self._sizes
        if not self._gang.in_rows:  # Then it is one long row.
            threads = functools.reduce(lambda a, b: self._once("mul", a, b), self._sizes)
            self._ends = [threads, "1", "1"]
        self._ends_row = self._writer.slot("i1")
        self.next = ""  # Where a gang goes when it has had its turn.

    @contextlib.contextmanager
    def each(self) -> Iterator[None]:
        """Around the code of one gang."""
        gang = self._gang
        with (
            self._loop(2, 1) as z,
            self._loop(1, gang.down) as y,
            self._loop(0, gang.width) as x,
        ):
            self._position, self.next = (x, y), self._writer.name("next")
            self._place(x, y, z)
            self.end_row_if("false")
            yield
            self._writer.start(self.next)

    def activate(self) -> None:
        """Make all of the gang's threads active."""
        (x, y), word, masks = self._position, self._blocks.vectors.mask_type, []
        for across, down in self._gang.vectors:
            mask = "-1" if self._fills(0, self._gang.width) else self._mask(x, across)
            if not self._fills(1, self._gang.down):
                exists = self._emit("icmp ult", self._emit("add", y, down), self._ends[1])
                mask = self._writer.value(f"select i1 {exists}, {word} {mask}, {word} 0")
            masks.append(mask)
        self._blocks.activate(masks)

    def end_row_if(self, flag: str) -> None:
        self._writer.store("i1", flag, self._ends_row)

    def _emit(self, opcode: str, left: str, right: str | int) -> str:
        return self._writer.value(f"{opcode} i32 {left}, {right}")

    def _once(self, opcode: str, left: str, right: str | int) -> str:
        return self._writer.once(f"{opcode} i32 {left}, {right}")

    def _size(self, axis: int) -> str:
        gang, size = self._gang, self._blocks.first.places.size
        name = "xyz"[gang.axes[axis]]
        if gang.block is None:
            return size(f"ntid.{name}")
        if gang.tile[axis] == 1:
            return str(gang.block[axis])
        left = self._once("sub", size(f"nctaid.{name}"), size(f"ctaid.{name}"))
        blocks = self._writer.once(f"call i32 @llvm.umin(i32 {left}, i32 {size(f'tile.{name}')})")
        blocks = self._writer.once(f"call i32 @llvm.umin(i32 {blocks}, i32 {gang.tile[axis]})")
        return self._once("mul", blocks, gang.block[axis])

    def _fills(self, axis: int, step: int) -> bool:
        """Whether every gang has all its threads along that axis."""
        gang = self._gang
        if step == 1 or gang.needs_whole_warps:
            return True
        return gang.in_rows and gang.block is not None and gang.block[axis] % step == 0

    @contextlib.contextmanager
    def _loop(self, axis: int, step: int) -> Iterator[str]:
        writer, slot, end = self._writer, self._writer.slot("i32"), self._ends[axis]
        writer.store("i32", "0", slot)
        if end.isdigit() and int(end) <= step:
            yield "0"
            return
        again, after = writer.name("gang"), writer.name("l")
        writer.jump(again)
        writer.start(again)
        yield writer.load("i32", slot)
        following = self._emit("add nuw nsw", writer.load("i32", slot), step)
        writer.store("i32", following, slot)
        if axis == 0:
            writer.go_on_if(
                writer.value(f"xor i1 {writer.load('i1', self._ends_row)}, true"),
                after,
                likely=False,
            )
        writer.branch(self._emit("icmp ult", following, end), again, after)
        writer.start(after)

    def _mask(self, x: str, across: int) -> str:
        emit, lanes = self._writer.value, self._gang.lanes
        left = self._emit("sub", self._ends[0], x)
        left = emit(f"call i32 @llvm.usub.sat(i32 {left}, i32 {across})")
        count = emit(f"call i32 @llvm.umin(i32 {left}, i32 {lanes})")
        bits = emit(f"shl i64 1, {emit(f'zext i32 {count} to i64')}")
        return emit(f"trunc i64 {emit(f'sub i64 {bits}, 1')} to i{lanes}")

    def _place(self, x: str, y: str, z: str) -> None:
        """Tell each vector its threads and its locals, and the gang its frame."""
        writer, blocks, gang, emit = self._writer, self._blocks, self._gang, self._writer.value
        width, height, _ = map(str, gang.bounds) if gang.block and gang.in_rows else self._ends
        writer.store("i32", self._index(x, y, z, width, height), writer.field("first"))
        number = "0"
        if self._frames.pauses:
            column, columns = (self._divide_up(each, gang.width) for each in (x, width))
            row, rows = (self._divide_up(each, gang.down) for each in (y, height))
            number = emit(f"zext i32 {self._index(column, row, z, columns, rows)} to i64")
        frame = emit(f"mul i64 {number}, {blocks.tables.frame_bytes}")
        all_frames = writer.given("ptr", "frames")
        self._frames.frame = emit(f"getelementptr i8, ptr {all_frames}, i64 {frame}")
        own = emit(f"mul i64 {number}, {blocks.tables.local_bytes}")
        own = emit(f"add i64 {writer.given('i64', 'locals')}, {own}")
        for index, (across, down) in enumerate(gang.vectors):
            each = blocks.emitters[index]
            thread = self._emit("add nuw nsw", x, across), self._emit("add nuw nsw", y, down), z
            names = "tid.x", "tid.y", "tid.z"
            indices = thread if gang.in_rows else self._unflatten(x)
            each.places.thread = {"laneid": "0", **dict(zip(names, indices, strict=True))}
            each.places.locals = emit(f"add i64 {own}, {index * each.places.local_bytes}")
            each.places.list_local_arrays()

    def _index(self, x: str, y: str, z: str, width: str, height: str) -> str:
        row = self._emit("add", self._emit("mul", z, height), y)
        return self._emit("add", self._emit("mul", row, width), x)

    def _divide_up(self, number: str, step: int) -> str:
        return self._emit("udiv", self._emit("add nuw nsw", number, step - 1), step)

    def _unflatten(self, first: str) -> tuple[str, str, str]:
        rows, x = self._divide(self._blocks.vectors.series(I32, first, 1), self._sizes[0])
        z, y = self._divide(rows, self._sizes[1])
        return x, y, z

    def _divide(self, numbers: str, divisor: str) -> tuple[str, str]:
        """Quotients and remainders. The numbers are small enough for floats."""
        vectors = self._blocks.vectors
        divisors = vectors.splat(I32, divisor)
        quotients = vectors.quotient(I32, FLOAT, True, numbers, divisors)
        return quotients, vectors.remainder(I32, quotients, numbers, divisors)
