"""Where a function finds its thread indices, its parameters and its memory."""

from __future__ import annotations

import ctypes
from typing import NamedTuple

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.divergence import Divergence, lane_bytes
from gpu_notebook.emulator.emission.lanes import Lanes
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.emission.writer import Writer
from gpu_notebook.emulator.errors import CannotCompile
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Invariant, Region, Space
from gpu_notebook.support.integers import round_up

MAX_LOCAL_BYTES = 512 * 1024
CACHE_LINE_BYTES = 64
_MAX_GAP = 4096
EXTENT_BYTES = ctypes.sizeof(abi.Extent)
# What a pointer to an interleaved local counts from. It is never followed as it is.
_INTERLEAVED_ORIGIN = 1 << 60


class Extent(NamedTuple):
    """Lane l's pointer `origin + l * origin_step + offset` is to the byte at
    `base + offset * scale + l * lane_step`."""

    base: str
    size: str
    origin: str
    origin_step: int = 0
    scale: int = 1
    lane_step: int = 0


class Places:
    def __init__(self, writer: Writer, facts: Divergence, tables: Tables, is_kernel: bool) -> None:
        self._writer, self._facts, self._tables, self._is_kernel = writer, facts, tables, is_kernel
        # Whoever writes the function's frame sets these.
        self.thread: dict[str, str] = {}  # `tid.x` and its like, and `laneid`.
        self.locals = ""
        self._offsets: dict[Region, int] = {}
        self.local_bytes = self._lay_out_locals()

    def _lay_out_locals(self) -> int:
        function, end = self._facts.function, 0
        if sum(map(lane_bytes, function.locals)) > MAX_LOCAL_BYTES:
            raise CannotCompile(
                f"a thread's local arrays may take only {MAX_LOCAL_BYTES // 1024} KB, as on a GPU",
                function.line,
            )
        for region in function.locals:
            self._offsets[region] = end
            size = round_up(lane_bytes(region) * self._facts.gang.lanes, CACHE_LINE_BYTES)
            # After an array whose accesses are looked up, so that a near miss lands in no other.
            end += size + (min(size, _MAX_GAP) if region in self._facts.pointers.lost else 0)
        return end

    def list_local_arrays(self, outer: str = "0") -> None:
        """Tell the runtime where the locals lie that it may have to look up, and then `outer`."""
        writer, head = self._writer, outer
        for region in self._facts.pointers.lost:
            extent = self.extent(region)
            site = self._tables.add_site(Site(None, region=region))
            words = head, extent.base, extent.size, str(extent.lane_step), str(site)
            record = writer.slot(f"[{len(words)} x i64]")  # An abi.LocalArray.
            for index, word in enumerate(words):
                place = writer.value(f"getelementptr i64, ptr {record}, i32 {index}")
                writer.store("i64", word, place)
            head = writer.value(f"ptrtoint ptr {record} to i64")
        if head != outer:
            writer.store("i64", head, writer.field("local_arrays"))

    def invariant(self, value: Invariant) -> Lanes:
        writer = self._writer
        match value:
            case ops.Address(region):
                name = self.extent(region).origin
            case ops.Size(region):
                name = self.extent(region).size
            case ops.Scratch("start"):
                name = writer.once("ptrtoint ptr %context to i64")
            case ops.Scratch("locals"):
                name = writer.given_in("i64", "regions", 0)
            case ops.Scratch():
                name = writer.given("i64", "stack_end")
            case ops.Special(register):
                name = self.thread.get(register) or self.size(register)
            case ops.Parameter(position) if not self._is_kernel:
                name = f"%parameter{position}"
            case ops.Parameter(offset) if value.type.bits == 1:
                name = writer.once(f"icmp ne i8 {writer.given_in('i8', 'parameters', offset)}, 0")
            case ops.Parameter(offset):
                name = writer.given_in(value.type.name, "parameters", offset)
        return Lanes(value.type, self._facts.shape(value), (name,))

    def size(self, register: str) -> str:
        """A special register that is the same for a whole block or tile, such as `ntid.y`."""
        writer, gang, (name, _, axis) = self._writer, self._facts.gang, register.partition(".")
        number = "xyz".index(axis)
        is_tiled = gang.tile[gang.axes.index(number)] > 1
        if name == "tile" or (is_tiled and name == "nctaid"):
            field = abi.Launch.tile if name == "tile" else abi.Launch.whole_grid
            place = abi.Mailbox.launch.offset + field.offset + 4 * number
            return writer.given_in("i32", "mailbox", place)
        value = writer.given("i32", name, 4 * number)
        if is_tiled and name == "ctaid":
            return writer.once(f"mul i32 {value}, {self.size(f'tile.{axis}')}")
        return value

    def extent(self, region: Region) -> Extent:
        writer, lanes, size = self._writer, self._facts.gang.lanes, str(region.size)
        if region.space is not Space.LOCAL:
            entry = EXTENT_BYTES * self._tables.regions.index(region)
            base = writer.given_in("i64", "regions", entry)
            if region.size is None:
                size = writer.given_in("i64", "regions", entry + abi.Extent.size.offset)
            return Extent(base, size, base)
        base = writer.value(f"add i64 {self.locals}, {self._offsets[region]}")
        if lanes == 1:
            return Extent(base, size, base)
        if width := self._facts.pointers.interleaved.get(region):
            origin = str(_INTERLEAVED_ORIGIN + self._offsets[region])
            return Extent(base, size, origin, 0, lanes, width)
        return Extent(base, size, base, lane_bytes(region), 1, lane_bytes(region))
