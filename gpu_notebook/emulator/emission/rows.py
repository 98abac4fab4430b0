"""Moving a short row of elements for each lane, to or from a buffer that has a vector per column.

Each lane's row is one load or store. The transposition works on blocks of 16 bytes, within which
every CPU can interleave two vectors in one instruction.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gpu_notebook.emulator.analysis.groups import ROW_BYTES
from gpu_notebook.emulator.emission.indices import pointers
from gpu_notebook.emulator.emission.lane_loops import each_lane
from gpu_notebook.emulator.emission.lanes import Vectors
from gpu_notebook.emulator.emission.outlining import Body
from gpu_notebook.emulator.emission.shuffles import Shuffles, Vector
from gpu_notebook.emulator.emission.sites import Memory
from gpu_notebook.emulator.emission.writer import Writer
from gpu_notebook.emulator.ir.nodes import constant
from gpu_notebook.emulator.types import Scalar, integer

_BLOCK_BYTES = 16
_AHEAD_BYTES, _NEXT_GANG_BYTES = 4 * ROW_BYTES, 4096  # How far prefetches reach.


class Rows(NamedTuple):
    """Of `width` elements, which is a power of two. A lane's starts at `base + scale * index`."""

    memory: Memory
    element: Scalar
    width: int
    length: int  # So many of them are stored.
    index_type: Scalar
    scale: int
    direction: int = 0  # In which the rows go on, if they do.

    def load(self, buffer: str, base: str, indices: str) -> None:
        self._call("load_rows", self._load, buffer, base, indices)

    def store(self, buffer: str, base: str, indices: str, lanes: str, columns: str) -> None:
        """Only for a mask of lanes, and one of columns."""
        masks = f"{self.memory.vectors.mask_type} {lanes}", f"i{self.width} {columns}"
        self._call("store_rows", self._store, buffer, base, indices, *masks)

    def _call(
        self, name: str, body: Body, buffer: str, base: str, indices: str, *more: str
    ) -> None:
        vectors = self.memory.vectors
        name = ".".join(map(str, (name, *self[1:])))
        arguments = f"ptr {buffer}", f"i64 {base}", f"{vectors.type(self.index_type)} {indices}"
        self.memory.outlined.call(vectors.writer, name, body, *arguments, *more, is_rare=False)

    @property
    def _row(self) -> str:
        return f"<{self.width} x {self.element}>"

    def _parts(self, vectors: Vectors) -> list[range]:
        """As many lanes as a register holds, so that few rows are under way at once."""
        count = min(vectors.count, self.memory.target.vector_bytes // self.element.size)
        return [range(start, start + count) for start in range(0, vectors.count, count)]

    def _cells(self, vectors: Vectors, buffer: str, lanes: range) -> list[str]:
        starts = (column * vectors.count + lanes.start for column in range(self.width))
        return [
            vectors.emit(f"getelementptr {self.element}, ptr {buffer}, i64 {x}") for x in starts
        ]

    def _load(self, vectors: Vectors, buffer: str, base: str, indices: str) -> str:
        writer = vectors.writer
        places = pointers(vectors, base, self.index_type, indices, self.scale)
        for lanes in self._parts(vectors):
            rows = [Vector(writer.load(self._row, places[lane]), self.width) for lane in lanes]
            columns = _transposed(writer, self.element, rows)
            for column, cell in zip(columns, self._cells(vectors, buffer, lanes), strict=True):
                writer.store(f"<{len(lanes)} x {self.element}>", column.name, cell)
        self._prefetch(vectors, places)
        return "true"

    def _prefetch(self, vectors: Vectors, places: list[str]) -> None:
        """Long rows go on. After short ones come those of the next gang."""
        if not self.direction:
            return
        emit = vectors.emit
        first, last = (emit(f"ptrtoint ptr {places[lane]} to i64") for lane in (0, -1))
        span = emit(f"sub i64 {last}, {first}")
        are_short = emit(f"icmp ult i64 {span}, {_NEXT_GANG_BYTES}")
        distances = f"i64 {_NEXT_GANG_BYTES}, i64 {self.direction * _AHEAD_BYTES}"
        distance = emit(f"select i1 {are_short}, {distances}")
        for place in places:
            ahead = emit(f"getelementptr i8, ptr {place}, i64 {distance}")
            vectors.writer.do(f"call void @llvm.prefetch(ptr {ahead}, i32 0, i32 3, i32 1)")

    def _store(
        self, vectors: Vectors, buffer: str, base: str, indices: str, mask: str, columns: str
    ) -> str:
        writer, emit, word = vectors.writer, vectors.emit, vectors.mask_type
        places = pointers(vectors, base, self.index_type, indices, self.scale)
        self._prefetch(vectors, places)
        rows: list[Vector] = []
        for lanes in self._parts(vectors):
            type = f"<{len(lanes)} x {self.element}>"
            parts = [writer.load(type, cell) for cell in self._cells(vectors, buffer, lanes)]
            rows += _transposed(writer, self.element, [Vector(part, len(lanes)) for part in parts])
        all_columns = constant(integer(self.width), (1 << self.length) - 1).signed
        is_whole = emit(f"icmp eq i{self.width} {columns}, {all_columns}")
        is_whole = emit(f"and i1 {is_whole}, {emit(f'icmp eq {word} {mask}, -1')}")
        partial = writer.name("l")
        writer.go_on_if(is_whole, partial, likely=False)
        for row, place in zip(rows, places, strict=True):
            part = Shuffles(emit).shuffle(self.element, row, "poison", range(self.length))
            writer.store(f"<{self.length} x {self.element}>", part, place)
        writer.do("ret i1 true")
        writer.start(partial)
        self._store_some(vectors, zip(rows, places, strict=True), mask, columns)
        return "true"

    def _store_some(
        self, vectors: Vectors, rows: Iterable[tuple[Vector, str]], mask: str, columns: str
    ) -> None:
        writer, entry = vectors.writer, f"{{{self._row}, ptr}}"
        table = writer.slot(f"[{vectors.count} x {entry}]")

        def field(lane: int | str, number: int) -> str:
            return writer.value(f"getelementptr {entry}, ptr {table}, i32 {lane}, i32 {number}")

        for number, (row, place) in enumerate(rows):
            writer.store(self._row, row.name, field(number, 0))
            writer.store("ptr", place, field(number, 1))
        type = f"<{self.width} x i1>"
        flags = f"{type} {writer.value(f'bitcast i{self.width} {columns} to {type}')}"
        with each_lane(vectors, mask) as lane:
            values = f"{self._row} {writer.load(self._row, field(lane, 0))}"
            target = f"ptr align 1 {writer.load('ptr', field(lane, 1))}"
            writer.do(f"call void @llvm.masked.store({values}, {target}, {flags})")


def _transposed(writer: Writer, type: Scalar, rows: Sequence[Vector]) -> list[Vector]:
    shuffles, height, width = Shuffles(writer.value), len(rows), rows[0].length
    side = min(_BLOCK_BYTES // type.size, height, width)  # Of a square block.

    def pick(first: Vector, second: Vector, indices: Iterable[int]) -> Vector:
        order = list(indices)
        return Vector(shuffles.shuffle(type, first, second.name, order), len(order))

    def interleaved(first: Vector, second: Vector, half: int) -> Vector:
        starts = range(half * side // 2, height, side)
        places = (start + step for start in starts for step in range(side // 2))
        return pick(first, second, (place + later for place in places for later in (0, height)))

    columns = []
    for start in range(0, width, side):
        blocks = [pick(row, row, range(start, start + side)) for row in rows]
        lines = [shuffles.joined(type, blocks[number::side]) for number in range(side)]
        for _ in range(side.bit_length() - 1):
            pairs = zip(lines[: side // 2], lines[side // 2 :], strict=True)
            lines = [interleaved(*pair, half) for pair in pairs for half in (0, 1)]
        columns += lines
    return columns
