"""Checked loads, stores and atomics.

Where the lanes' addresses are the same or adjacent, one comparison covers them all and one
instruction moves the data. Everything else, the ragged end of an array included, goes to the
runtime, which checks each active lane.

Alignment costs nothing where `analysis/alignment.py` can prove it. If that leaves only the start of
an array in doubt, a misaligned one counts as empty. Otherwise the first lane has one more test.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.alignment import NO_DEMAND, find_demands
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.shapes import UNIFORM, Kind, Shape
from gpu_notebook.emulator.emission import progress
from gpu_notebook.emulator.emission.guesses import Guessed
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.emission.places import EXTENT_BYTES, Extent, Places
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.emission.writer import ABORT
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.emulator.types import BOOL, I64
from gpu_notebook.toolchain.clang import Target

_MAX_SPACING = 4  # In elements, as for the fields of a float4.
_CORE_PRIVATE = (Space.SHARED, Space.DYNAMIC_SHARED, Space.LOCAL)
_Way = Callable[[], Lanes | None]


def is_scattered(address: Shape, size: int) -> bool:
    """Whether the lanes' elements lie too far apart for one vector access."""
    spacing, rest = divmod(address.stride, size)
    return address.kind is Kind.VARYING or bool(rest) or not 0 <= spacing <= _MAX_SPACING


class Accesses:
    def __init__(
        self, vectors: Vectors, facts: Divergence, places: Places, tables: Tables, target: Target
    ) -> None:
        self.vectors, self.facts, self.places, self.tables = vectors, facts, places, tables
        self.has_masked_stores = target.has("avx512bw")
        self.demands = find_demands(facts.function, facts.pointers)
        self.notes_changes = False  # Whether stores tell the runtime that they changed memory.
        self.constants: list[str] = []

    def emit(self, value: ops.Access, operands: list[Lanes], mask: str) -> Lanes | None:
        return _Access(self, value, operands, mask).emit()

    def check_run(self, run: list[ops.Access], addresses: str, mask: str) -> None:
        """Pieces that follow each other from those addresses. The runtime sees doubtful ones."""
        vectors, writer, size = self.vectors, self.vectors.writer, run[0].type.size
        first = _Access(self, run[0], [varying(I64, addresses)], mask)
        low_bits = max(self.demands.get(piece, NO_DEMAND).low_bits for piece in run)
        fine, doubtful = writer.name("l"), writer.name("l")
        writer.branch(first.all_fit(len(run) * size, low_bits), fine, doubtful, likely=True)
        writer.start(doubtful)
        first.call_runtime("gather")
        for number, piece in enumerate(run[1:], 1):
            step = vectors.splat(I64, str(number * size))
            moved = writer.value(f"add {vectors.type(I64)} {addresses}, {step}")
            _Access(self, piece, [varying(I64, moved)], mask).call_runtime("gather")
        writer.jump(fine)
        writer.start(fine)


class _Access:
    def __init__(
        self, outer: Accesses, value: ops.Access, operands: list[Lanes], mask: str
    ) -> None:
        self._outer, self._value, self._mask = outer, value, mask
        self._vectors, self._writer = outer.vectors, outer.vectors.writer
        self._exact, *self._data = operands
        self._address = self._exact
        if isinstance(self._exact, Guessed) and self._exact.guess.shape.stride:
            self._address = self._exact.guess
        self._type, self._bytes = value.type, value.type.size
        self._volatile = "volatile " if value.is_volatile else ""
        self._region = outer.facts.pointers.region(value)
        self._is_core_private = self._region is not None and self._region.space in _CORE_PRIVATE
        access = value if outer.tables.is_checked else None
        site = Site(value.line, value.mnemonic, self._bytes, self._region, access=access)
        self._site = outer.tables.add_site(site)
        self._cache = outer.tables.cache_count
        self._extent = outer.places.extent(self._region) if self._region else self._cached_extent()
        self._stride = self._address.shape.stride - self._extent.origin_step
        self._demand = outer.demands.get(value, NO_DEMAND)
        is_even = (
            self._address.kind is not Kind.VARYING and not self._stride & self._demand.low_bits
        )
        self._lanes_differ = not (is_even or self._demand.depends_only_on_start)

    def emit(self) -> Lanes | None:
        extent = self._extent
        is_atomic = isinstance(self._value, ops.Atomic)
        if is_atomic or extent.origin_step or self._outer.tables.is_checked:
            return self._by_lane()
        if self._address.kind is Kind.VARYING:
            return self._scattered()
        if self._lanes_differ:
            return self._by_lane()
        if extent.lane_step:
            return self._by_lane() if self._stride else self._as_vector(1, self._bytes)
        if self._stride == 0:
            return self._of_descriptor() if self._value.in_descriptor else self._as_scalar()
        spacing, rest = divmod(self._stride, self._bytes)
        can_store = spacing == 1 or self._outer.has_masked_stores or self._is_core_private
        if rest or not 1 <= spacing <= _MAX_SPACING or (self._data and not can_store):
            return self._by_lane()
        return self._as_vector(spacing, self._stride * self._vectors.count)

    def _scattered(self) -> Lanes | None:
        is_argument = self._region is not None and self._region.space is Space.BUFFER
        is_array = is_argument or self._value.in_texture
        may_be_adjacent = is_array and not self._data and self._demand.low_bits < self._bytes
        return self._if_adjacent() if may_be_adjacent else self._by_lane()

    def _cached_extent(self) -> Extent:
        """For a pointer of unknown origin: the region that the runtime last found it in."""
        writer = self._writer
        self._outer.tables.cache_count += 1
        caches, start = writer.given("ptr", "caches"), EXTENT_BYTES * self._cache
        base, size = (
            writer.load("i64", writer.value(f"getelementptr i8, ptr {caches}, i64 {offset}"))
            for offset in (start, start + abi.Extent.size.offset)
        )
        return Extent(base, size, base)

    def _first_offset(self) -> str:
        return self._writer.value(f"sub i64 {self._address.first}, {self._extent.origin}")

    def all_fit(self, span: int, low_bits: int) -> str:
        """Whether so many bytes from each active lane's address are in bounds and aligned."""
        emit, vectors, extent = self._writer.value, self._vectors, self._extent
        wide, addresses = vectors.type(I64), self._address.first
        limit = emit(f"call i64 @llvm.usub.sat(i64 {extent.size}, i64 {span - 1})")
        offsets = emit(f"sub {wide} {addresses}, {vectors.splat(I64, extent.base)}")
        is_outside = emit(f"icmp uge {wide} {offsets}, {vectors.splat(I64, limit)}")
        excess = emit(f"and {wide} {addresses}, splat (i64 {low_bits})")
        is_misaligned = emit(f"icmp ne {wide} {excess}, zeroinitializer")
        is_stray = emit(f"or {vectors.type(BOOL)} {is_outside}, {is_misaligned}")
        strays = vectors.active_where(varying(BOOL, is_stray), self._mask)
        return emit(f"icmp eq {vectors.mask_type} {strays}, 0")

    def _fits(self, offset: str, span: int) -> str:
        emit = self._writer.value if self._region is None else self._writer.once
        limit = emit(f"call i64 @llvm.usub.sat(i64 {self._extent.size}, i64 {span - 1})")
        demand, value = self._demand, self._writer.value
        if demand.depends_only_on_start:
            if demand.low_bits:
                limit = emit(f"select i1 {self._starts_aligned()}, i64 {limit}, i64 0")
            return value(f"icmp ult i64 {offset}, {limit}")
        is_aligned = self._is_aligned(value, value(f"add i64 {self._extent.base}, {offset}"))
        return value(f"and i1 {value(f'icmp ult i64 {offset}, {limit}')}, {is_aligned}")

    def _starts_aligned(self) -> str:
        once, demand = self._writer.once, self._demand
        is_argument = self._region is not None and self._region.space is Space.BUFFER
        start = once(f"add i64 {self._extent.base if is_argument else 0}, {demand.offset}")
        if demand.shift is not None:
            start = once(f"add i64 {start}, {self._outer.places.invariant(demand.shift).first}")
        return self._is_aligned(once, start)

    def _is_aligned(self, emit: Callable[[str], str], address: str) -> str:
        return emit(f"icmp eq i64 {emit(f'and i64 {address}, {self._demand.low_bits}')}, 0")

    def _description(self) -> str:
        """The abi.Site that tells the runtime about this access."""
        extent, name = self._extent, f"@site{self._site}"
        fields = self._site, self._bytes, extent.scale, extent.lane_step, self._cache
        access = self._value
        operation = access.operation if isinstance(access, ops.Atomic) else 0
        tests = self._demand.low_bits, self._lanes_differ
        numbers = *fields, operation, access.role, access.alignment, *tests
        words = ", ".join(f"i32 {int(number)}" for number in numbers)
        self._outer.constants.append(f"{name} = private constant [{len(numbers)} x i32] [{words}]")
        return f"ptr {name}"

    def _as_scalar(self) -> Lanes | None:
        writer, offset = self._writer, self._first_offset()
        inside, outside = writer.name("l"), writer.name("l")
        writer.branch(self._fits(offset, self._bytes), inside, outside, likely=True)
        writer.start(outside)
        mask = self._vectors.mask_argument(self._mask)
        if self._region is None:
            address = f"i64 {self._address.first}"
            found = writer.call("i1", "locate", self._description(), mask, address)
            writer.branch(found, inside, ABORT)
        else:
            place = f"i64 {self._extent.base}", f"i64 {offset}", f"i64 {self._extent.size}"
            writer.call("void", "refuse", self._description(), mask, *place)
            writer.jump(ABORT)
        writer.start(inside)
        pointer = writer.value(f"inttoptr i64 {self._address.first} to ptr")
        if self._data:
            scalar = self._vectors.any_active(self._mask, self._data[0])
            if self._outer.notes_changes:
                progress.note_store(writer, self._type, scalar, pointer)
            writer.store(f"{self._volatile}{self._type}", scalar, pointer)
            return None
        scalar = writer.load(f"{self._volatile}{self._type}", pointer)
        loaded = Lanes(self._type, UNIFORM, (scalar,))
        return self._vectors.reshaped(loaded, self._outer.facts.shape(self._value))

    def _of_descriptor(self) -> Lanes:
        """It needs no check, and LLVM may share it and what follows from it between fetches."""
        pointer = self._writer.value(f"inttoptr i64 {self._address.first} to ptr")
        scalar = self._writer.value(f"load {self._type}, ptr {pointer}, !invariant.load !{{}}")
        loaded = Lanes(self._type, UNIFORM, (scalar,))
        return self._vectors.reshaped(loaded, self._outer.facts.shape(self._value))

    def _as_vector(self, spacing: int, span: int) -> Lanes | None:
        writer, vectors, offset = self._writer, self._vectors, self._first_offset()
        fits = self._fits(offset, span)
        if self._address.kind is Kind.WIDENED:
            fits = writer.value(f"and i1 {fits}, {vectors.is_linear(self._address)}")
        if isinstance(self._exact, Guessed):
            fits = writer.value(f"and i1 {fits}, {self._exact.is_right}")
        if self._data and not (self._outer.has_masked_stores or self._is_core_private):
            is_full = writer.value(f"icmp eq {vectors.mask_type} {self._mask}, -1")
            fits = writer.value(f"and i1 {fits}, {is_full}")

        def move() -> Lanes | None:
            scaled = writer.value(f"mul i64 {offset}, {self._extent.scale}")
            address = writer.value(f"add i64 {self._extent.base}, {scaled}")
            pointer = writer.value(f"inttoptr i64 {address} to ptr")
            if not self._data:
                return self._load(pointer, spacing)
            self._store(pointer, spacing)
            return None

        is_shaky = isinstance(self._exact, Guessed) and self._exact.is_shaky
        return self._either(fits, move, self._scattered if is_shaky else self._by_lane)

    def _if_adjacent(self) -> Lanes | None:
        """A load whose addresses may turn out to be adjacent, as a clamped stencil's mostly are."""
        emit, vectors = self._writer.value, self._vectors
        addresses = emit(f"freeze {vectors.type(I64)} {self._exact.first}")
        first = emit(f"extractelement {vectors.type(I64)} {addresses}, i32 0")
        series = vectors.series(I64, first, self._bytes)
        differs = emit(f"icmp ne {vectors.type(I64)} {addresses}, {series}")
        strays = vectors.active_where(varying(BOOL, differs), self._mask)
        offset = emit(f"sub i64 {first}, {self._extent.origin}")
        fits = self._fits(offset, self._bytes * vectors.count)
        fits = emit(f"and i1 {fits}, {emit(f'icmp eq {vectors.mask_type} {strays}, 0')}")
        pointer = emit(f"inttoptr i64 {first} to ptr")
        return self._either(fits, lambda: self._load(pointer, 1), self._by_lane)

    def _either(self, condition: str, fast: _Way, slow: _Way) -> Lanes | None:
        writer = self._writer
        usual, rare, after = (writer.name("l") for _ in range(3))
        writer.branch(condition, usual, rare, likely=True)
        results = []
        for label, way in ((usual, fast), (rare, slow)):
            writer.start(label)
            if result := way():
                results.append(f"[{result.first}, {writer.label}]")
            writer.jump(after)
        writer.start(after)
        phi = f"phi {self._vectors.type(self._type)} {', '.join(results)}"
        return varying(self._type, writer.value(phi)) if results else None

    def _shuffled(self, type: str, vector: str, indices: Iterable[int]) -> str:
        """Indices beyond the vector's end give zeros."""
        picks = [f"i32 {index}" for index in indices]
        order = f"<{len(picks)} x i32> <{', '.join(picks)}>"
        return self._vectors.emit(f"shufflevector {type} {vector}, {type} zeroinitializer, {order}")

    def _load(self, pointer: str, spacing: int) -> Lanes:
        """All lanes read, active or not, since the whole span is in bounds."""
        count = self._vectors.count * spacing
        wide = f"<{count} x {self._type}>"
        vector = self._writer.load(self._volatile + wide, pointer)
        if spacing > 1:
            vector = self._shuffled(wide, vector, range(0, count, spacing))
        return varying(self._type, vector)

    def _store(self, pointer: str, spacing: int) -> None:
        writer, vectors, lanes = self._writer, self._vectors, self._vectors.count
        wide, wide_flags = (f"<{lanes * spacing} x {type}>" for type in (self._type, "i1"))
        vector, flags = vectors.full(self._data[0]), vectors.to_flags(self._mask)
        if spacing > 1:
            spread = [lanes if at % spacing else at // spacing for at in range(lanes * spacing)]
            vector = self._shuffled(vectors.type(self._type), vector, spread)
            flags = self._shuffled(vectors.type("i1"), flags, spread)
        if self._is_core_private:  # Quicker to read back than a masked store.
            old = writer.load(wide, pointer)
            vector = writer.value(f"select {wide_flags} {flags}, {wide} {vector}, {wide} {old}")
        elif self._outer.has_masked_stores:
            arguments = f"{wide} {vector}, ptr align 1 {pointer}, {wide_flags} {flags}"
            writer.do(f"call void @llvm.masked.store({arguments})")
            if self._volatile:
                writer.do('fence syncscope("singlethread") seq_cst')
            return
        writer.store(self._volatile + wide, vector, pointer)

    def _by_lane(self) -> Lanes | None:
        functions = {"load": "gather", "store": "scatter", "atomic": "atomic"}
        self.call_runtime(functions[self._value.mnemonic])
        if isinstance(self._value, ops.Store):
            return None
        shape = self._outer.facts.shape(self._value)
        return self._vectors.take_back(self._type, shape, self._mask)

    def call_runtime(self, function: str) -> None:
        writer, vectors, extent = self._writer, self._vectors, self._extent
        offsets, bounds = vectors.full(self._exact), ("i64 0", "i64 -1")  # abi.SEARCH
        if self._region is not None:
            origins = vectors.series(I64, extent.origin, extent.origin_step)
            offsets = writer.value(f"sub {vectors.type(I64)} {offsets}, {origins}")
            # A GPU has no atomics for local memory.
            is_barred = isinstance(self._value, ops.Atomic) and self._region.space is Space.LOCAL
            bounds = f"i64 {extent.base}", f"i64 {0 if is_barred else extent.size}"
        vectors.hand_over(("offsets", "values", "others"), [varying(I64, offsets), *self._data])
        mask = vectors.mask_argument(self._mask)
        writer.go_on_if(writer.call("i1", function, self._description(), mask, *bounds), ABORT)
