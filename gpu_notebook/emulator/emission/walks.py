"""In a tuned build: the walks of `analysis/walks.py`, whose windows last for many rounds.

Loads fill a window with 64 bytes of each lane's row, and the next rounds read their columns from
it. Stores fill its columns, which are written out once it is full, the active lanes change, or a
lane leaves the loop. So each cache line is touched once, however far apart the rows lie.
"""

from __future__ import annotations

import functools

from gpu_notebook.emulator.analysis.groups import ROW_BYTES, Group
from gpu_notebook.emulator.analysis.walks import Walk
from gpu_notebook.emulator.emission import gathers
from gpu_notebook.emulator.emission.groups import Scattered
from gpu_notebook.emulator.emission.indices import Indices, find_indices
from gpu_notebook.emulator.emission.lanes import Lanes, varying
from gpu_notebook.emulator.emission.rows import Rows
from gpu_notebook.emulator.emission.sites import AccessSite, Memory
from gpu_notebook.emulator.ir.nodes import Block
from gpu_notebook.emulator.types import BOOL, I64

_CLOSED = 1 << 62  # A cursor that no loop brings back into a window.
_SHORT_BYTES = 16  # Of the rows for a loop whose last run needed no more.


class Walking(Scattered):
    """`cursor` is the group's first column in this round, and may be at most `limit` - 1."""

    def __init__(self, memory: Memory, group: Group, walk: Walk) -> None:
        super().__init__(memory, group, ROW_BYTES // group.size)
        self._walk, self._columns = walk, f"i{self.width}"
        self.direction = 1 if walk.step > 0 else -1
        self._entry = 0 if walk.step > 0 else self.width - group.length  # The cursor as it opens.
        self.declare(limit="i64", lanes=memory.vectors.mask_type)
        self.declare(written=self._columns, rounds="i64", was_short="i1")
        if group.stores:  # An exit from the loop may be emitted before any of them.
            self.rows = Rows(memory, self.element, self.width, self.width, I64, 1, self.direction)
            self.declare(base="i64", indices=memory.vectors.type(I64))

    def cross(self, source: Block, target: Block, mask: str) -> None:
        loop, emit = self._walk.loop, self.writer.value
        if target is loop.header and source in loop.blocks:
            cursor = emit(f"add i64 {self.get('cursor')}, {self._walk.step}")
            self.put(cursor=cursor, rounds=emit(f"add i64 {self.get('rounds')}, 1"))
        elif target is loop.header:
            last = emit(f"sub i64 {self.get('rounds')}, 1")
            self.put(was_short=emit(f"icmp ult i64 {last}, {self._short_rounds}"))
            self.put(cursor=str(_CLOSED), rounds="0")
        elif self.group.stores and source in loop.blocks and target not in loop.blocks:
            self._flush(emit(f"icmp ne {self.vectors.mask_type} {mask}, 0"))

    @property
    def _short_rounds(self) -> int:
        """How many a short row serves."""
        if self._walk.step < 0:
            return 0
        return max((_SHORT_BYTES // self.group.size - self.group.length) // self._walk.step + 1, 0)

    def _flush(self, condition: str = "true") -> None:
        writer, written = self.writer, self.get("written")
        has_any = writer.value(f"icmp ne {self._columns} {written}, 0")
        with writer.when(writer.value(f"and i1 {condition}, {has_any}")):
            self.store(written)
            self.put(written="0")

    def start(self, site: AccessSite) -> None:
        writer, emit, word = self.writer, self.writer.value, self.vectors.mask_type
        lanes = self.get("lanes")
        held = lanes if site.data else emit(f"and {word} {lanes}, {site.mask}")
        has_lanes = emit(f"icmp eq {word} {held}, {site.mask}")
        is_inside = emit(f"icmp ult i64 {self.get('cursor')}, {self.get('limit')}")
        hit, miss = writer.name("l"), writer.name("l")
        self.put(is_open="true")
        writer.branch(emit(f"and i1 {has_lanes}, {is_inside}"), hit, miss, likely=True)
        writer.start(miss)
        self._move_on(site, has_lanes)
        writer.jump(hit)
        writer.start(hit)

    def _move_on(self, site: AccessSite, has_lanes: str) -> None:
        walk, group, emit = self._walk, self.group, self.writer.value
        indices = find_indices(site, ROW_BYTES, self.shift - self._entry * group.size)
        reach = group.index_reach()
        for index, (down, up) in reach.items():
            travel = walk.index_steps[index] * self.width
            reach[index] = down + min(travel, 0), up + max(travel, 0)
        tests = [indices.serve(self.vectors, site.mask), *self.are_apart(walk.rivals)]
        tests += self.cannot_wrap(site.mask, reach)

        def open() -> None:
            self.put(cursor=str(self._entry))
            if site.data:
                self.aim(site, indices.in_bytes(self.vectors), self.width)
                self.put(limit=str(self.width - group.length + 1))
            else:
                self._fill(site, indices, has_lanes)

        if site.data:
            self._flush()
            # A few elements cost less to store one by one.
            is_late = emit(f"icmp uge i64 {self.get('rounds')}, {self._short_rounds}")
            tests.append(emit(f"select i1 {self.get('was_short')}, i1 {is_late}, i1 true"))
        self.put(cursor=str(_CLOSED))
        self.try_to_open(tests, open)

    def _fill(self, site: AccessSite, indices: Indices, has_lanes: str) -> None:
        """An outer loop may come back to the same rows, and then they are still there."""
        vectors, emit, type = self.vectors, self.writer.value, self.vectors.type(indices.type)
        self.declare(base="i64", indices=type)
        moved = emit(f"icmp ne {type} {indices.vector}, {self.get('indices')}")
        strays = vectors.active_where(varying(BOOL, moved), site.mask)
        is_same = emit(f"icmp eq i64 {site.address_at(indices.first)}, {self.get('base')}")
        is_same = emit(f"and i1 {is_same}, {emit(f'icmp eq {vectors.mask_type} {strays}, 0')}")
        is_same = is_same if self._walk.is_constant else "false"

        def fill(width: int, direction: int) -> None:
            self.load(self.rows._replace(width=width, direction=direction))
            self.put(limit=str(width - self.group.length + 1))

        with self.writer.when(emit(f"xor i1 {emit(f'and i1 {is_same}, {has_lanes}')}, true")):
            self.aim(site, indices, self.width)
            whole = functools.partial(fill, self.width, self.direction)
            if not self._short_rounds:
                return whole()
            is_first = emit(f"icmp eq i64 {self.get('rounds')}, 0")
            is_short = emit(f"and i1 {self.get('was_short')}, {is_first}")
            site.either(
                is_short, lambda: fill(_SHORT_BYTES // self.group.size, 0), whole, likely=False
            )

    def end(self, site: AccessSite) -> None:
        emit, type = self.writer.value, self._columns
        cursor = self.get("cursor")
        cursor = cursor if self.width == I64.bits else emit(f"trunc i64 {cursor} to {type}")
        columns = emit(f"shl {type} {(1 << self.group.length) - 1}, {cursor}")
        self.put(written=emit(f"or {type} {self.get('written')}, {columns}"))

    def otherwise(self, site: AccessSite) -> Lanes | None:
        return gathers.emit(site)
