"""In a tuned build: the groups of `analysis/groups.py`, whose elements move together.

They pass through a **window**, a buffer with a vector for each column of the lanes' rows. A group's
first member opens it, with one check for all, and then each only reads or writes its column. If it
cannot open, each member goes its ordinary way, and so finds its own fault.
"""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable

from gpu_notebook.emulator.analysis.groups import ROW_BYTES, Group
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission import moves, runs, streaming
from gpu_notebook.emulator.emission.indices import Indices, find_indices
from gpu_notebook.emulator.emission.lanes import Lanes, varying
from gpu_notebook.emulator.emission.rows import Rows
from gpu_notebook.emulator.emission.shuffles import Shuffles, Vector
from gpu_notebook.emulator.emission.sites import CORE_PRIVATE, AccessSite, Memory
from gpu_notebook.emulator.ir.nodes import Instruction, Region, Space, constant
from gpu_notebook.emulator.types import BOOL, Scalar, integer


class Window(abc.ABC):
    """Its state is in variables, since a vector with no lanes may skip any member."""

    def __init__(self, memory: Memory, group: Group, width: int) -> None:
        self.memory, self.group, self.width = memory, group, width
        self.vectors, self.writer = memory.vectors, memory.vectors.writer
        self.element = integer(8 * group.size)
        self.column_type = self.vectors.type(self.element)
        self.buffer = self.writer.slot(f"[{width} x {self.column_type}], align {ROW_BYTES}")
        self.shift = group.start - group.members[group.first].offset  # From the first member.
        self._variables: dict[str, tuple[str, str]] = {}
        self.declare(is_open="i1", cursor="i64")

    def declare(self, **types: str) -> None:
        for name, type in types.items():
            if name not in self._variables:
                slot = self.writer.slot(type)
                self.writer.prologue.append(f"store {type} zeroinitializer, ptr {slot}")
                self._variables[name] = type, slot

    def get(self, name: str) -> str:
        return self.writer.load(*self._variables[name])

    def put(self, **values: str) -> None:
        for name, value in values.items():
            type, slot = self._variables[name]
            self.writer.store(type, value, slot)

    def emit(self, site: AccessSite) -> Lanes | None:
        group, emit = self.group, self.writer.value
        if site.value is group.first:
            self.start(site)

        def use() -> Lanes | None:
            cell = self.cell(emit(f"add i64 {self.get('cursor')}, {group.column(site.value)}"))
            own = self.vectors.type(site.type)
            if not site.data:
                return varying(site.type, self.writer.load(own, cell))
            self.writer.store(own, self.vectors.full(site.data[0]), cell)
            if site.value is list(group.members)[-1]:
                self.end(site)
            return None

        return site.either(self.get("is_open"), use, lambda: self.otherwise(site))

    def cell(self, column: str) -> str:
        start = f"{self.column_type}, ptr {self.buffer}"
        return self.writer.value(f"getelementptr {start}, i64 {column}")

    @abc.abstractmethod
    def start(self, site: AccessSite) -> None:
        """At the first member: open it if that is possible."""

    @abc.abstractmethod
    def end(self, site: AccessSite) -> None:
        """After the last of its stores."""

    def otherwise(self, site: AccessSite) -> Lanes | None:
        return site.by_runtime()

    def try_to_open(self, tests: list[str], open: Callable[[], None]) -> None:
        may_open = functools.reduce(lambda a, b: self.writer.value(f"and i1 {a}, {b}"), tests)
        self.put(is_open=may_open)
        with self.writer.when(may_open, likely=True):
            open()

    def are_apart(self, rivals: set[Region]) -> list[str]:
        """Whether this launch's arrays overlap none of their rivals."""
        own, once, places = self.group.region, self.writer.once, self.memory.places
        tests = []
        for rival in sorted(rivals, key=lambda region: (region.space.value, str(region.key))):
            if _may_overlap(own, rival):
                pair = places.extent(own), places.extent(rival)
                for one, other in pair, pair[::-1]:
                    gap = once(f"sub i64 {other.base}, {one.base}")
                    tests.append(once(f"icmp uge i64 {gap}, {one.size}"))
        return tests

    def cannot_wrap(self, mask: str, reach: dict[Instruction, tuple[int, int]]) -> list[str]:
        """Whether each widened index may go so far down and up."""
        vectors, emit, tests = self.vectors, self.writer.value, []
        for index, (down, up) in reach.items():
            if up > down:
                source = self.memory.values.get(index.operands[0])
                type, values = vectors.type(source.type), 1 << source.type.bits
                lowest = (-values // 2 if index.mnemonic == "sext" else 0) - down
                rise = emit(f"sub {type} {vectors.full(source)}, {_splat(source.type, lowest)}")
                room = _splat(source.type, max(values - (up - down), 0))
                wraps = emit(f"icmp uge {type} {rise}, {room}")
                strays = vectors.active_where(varying(BOOL, wraps), mask)
                tests.append(emit(f"icmp eq {vectors.mask_type} {strays}, 0"))
        return tests


def _splat(type: Scalar, number: int) -> str:
    return f"splat ({type} {constant(type, number).signed})"


def _may_overlap(one: Region, other: Region) -> bool:
    spaces = {one.space, other.space}
    if Space.BUFFER in spaces:
        return spaces.isdisjoint(CORE_PRIVATE)
    return spaces == {Space.DYNAMIC_SHARED}


class Interleaved(Window):
    """The lanes' rows follow one another, so all are one run of memory."""

    def start(self, site: AccessSite) -> None:
        vectors, emit = self.vectors, self.writer.value
        offset = emit(f"add i64 {site.first_offset()}, {self.shift}")
        tests = [site.fits(offset, site.stride * vectors.count), *self.are_apart(self.group.rivals)]
        tests += self.cannot_wrap(site.mask, self.group.index_reach())
        if site.address.kind is Kind.WIDENED:
            tests.append(vectors.is_linear(site.address))
        if site.lanes_differ:
            tests.append("false")
        if site.data and not runs.has_masked_moves(self.memory.target, self.element):
            tests.append(emit(f"icmp eq {vectors.mask_type} {site.mask}, -1"))
        self.declare(pointer="ptr")
        self.put(pointer=site.pointer_at(offset))
        self.try_to_open(tests, lambda: None if site.data else self._load(site))

    def otherwise(self, site: AccessSite) -> Lanes | None:
        return moves.rare_way(site, self.width)()

    def _load(self, site: AccessSite) -> None:
        length, shuffles = self.vectors.count * self.width, Shuffles(self.writer.value)
        whole = Vector(site.load(f"<{length} x {self.element}>", self.get("pointer")), length)
        for column in range(self.width):
            part = shuffles.pick(self.element, [whole], range(column, length, self.width))
            self.writer.store(self.column_type, part, self.cell(str(column)))

    def end(self, site: AccessSite) -> None:
        vectors, writer, lanes = self.vectors, self.writer, self.vectors.count
        shuffles, pointer = Shuffles(writer.value), self.get("pointer")
        cells = (self.cell(str(column)) for column in range(self.width))
        columns = [Vector(writer.load(self.column_type, cell), lanes) for cell in cells]
        order = [column * lanes + lane for lane in range(lanes) for column in range(self.width)]
        type = f"<{len(order)} x {self.element}>"
        whole = shuffles.pick(self.element, columns, order)

        def masked() -> None:
            flags = vectors.element_flags(site.mask, [at % lanes for at in order])
            arguments = f"{type} {whole}, ptr align 1 {pointer}, {flags}"
            writer.do(f"call void @llvm.masked.store({arguments})")

        def usual() -> None:
            is_full = writer.value(f"icmp eq {vectors.mask_type} {site.mask}, -1")
            site.either(is_full, lambda: site.store(type, whole, pointer), masked)

        streaming.store(site, type, len(order) * self.element.size, whole, pointer, usual)


class Scattered(Window):
    """Each lane's row lies anywhere."""

    direction = 0

    def start(self, site: AccessSite) -> None:
        length = self.group.length if site.data else self.width
        indices = find_indices(site, length * self.group.size, self.shift)
        tests = [indices.serve(self.vectors, site.mask), *self.are_apart(self.group.rivals)]
        tests += self.cannot_wrap(site.mask, self.group.index_reach())
        self.aim(site, indices, length)
        self.try_to_open(tests, lambda: None if site.data else self.load(self.rows))

    def aim(self, site: AccessSite, indices: Indices, length: int) -> None:
        """Note where the rows lie. Idle lanes get the first that is in bounds."""
        vectors, type = self.vectors, self.vectors.type(indices.type)
        form = self.width, length, indices.type, indices.scale, self.direction
        self.rows = Rows(self.memory, self.element, *form)
        self.declare(base="i64", indices=type, lanes=vectors.mask_type)
        safe = vectors.blend(site.mask, type, indices.vector, "zeroinitializer")
        self.put(base=site.address_at(indices.first), indices=safe, lanes=site.mask)

    def load(self, rows: Rows) -> None:
        rows.load(self.buffer, self.get("base"), self.get("indices"))

    def store(self, columns: str) -> None:
        base, indices, lanes = map(self.get, ("base", "indices", "lanes"))
        self.rows.store(self.buffer, base, indices, lanes, columns)

    def end(self, site: AccessSite) -> None:
        self.store(str(constant(integer(self.width), (1 << self.group.length) - 1).signed))
