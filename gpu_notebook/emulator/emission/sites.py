"""One load, store or atomic as it is emitted: its array, the tests of its bounds, and the runtime.

Alignment costs nothing where `analysis/alignment.py` can prove it. If that leaves only the start of
an array in doubt, a misaligned one counts as empty. Otherwise the first lane has one more test.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.addresses import Sum, as_sum
from gpu_notebook.emulator.analysis.alignment import NO_DEMAND, Demand, find_demands
from gpu_notebook.emulator.analysis.deferral import Log, find_logs
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission.guesses import Guessed
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.emission.outlining import Outlined
from gpu_notebook.emulator.emission.places import EXTENT_BYTES, Extent, Places
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.emission.values import Values
from gpu_notebook.emulator.emission.writer import ABORT
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Block, Instruction, Region, Space
from gpu_notebook.emulator.types import BOOL, I64
from gpu_notebook.toolchain.clang import Target

CORE_PRIVATE = (Space.SHARED, Space.DYNAMIC_SHARED, Space.LOCAL)
_RUNTIME_FUNCTIONS = {"load": "gather", "store": "scatter", "atomic": "atomic"}
Way = Callable[[], Lanes | None]  # Emits an access, and gives its result if it has one.


@dataclass
class Memory:
    """What all the accesses of a function share."""

    vectors: Vectors
    facts: Divergence
    places: Places
    values: Values
    tables: Tables
    target: Target
    notes_changes: bool = False  # Whether stores tell the runtime that they changed memory.
    definitions: dict[str, str] = field(default_factory=dict)  # For the module, by their names.

    @property
    def outlined(self) -> Outlined:
        return Outlined(self.target, self.vectors.count, self.definitions)

    @functools.cached_property
    def homes(self) -> dict[Instruction, Block]:
        return self.facts.function.homes()

    @functools.cached_property
    def neighbours(self) -> dict[Instruction, set[Instruction]]:
        """What each instruction's block computes. The operands of those are at hand."""
        bodies = (set(block.body) for block in self.facts.function.blocks)
        return {value: body for body in bodies for value in body}

    @functools.cached_property
    def in_tight_loops(self) -> set[Instruction]:
        """What a gang repeats before the next has its turn."""
        tight = (x for x in self.facts.loops.all if not any(block.pauses for block in x.blocks))
        return {value for loop in tight for block in loop.blocks for value in block.body}

    @functools.cached_property
    def only_written(self) -> set[Region]:
        """Arguments that the kernel is not seen to read."""
        values, region = self.facts.function.instructions(), self.facts.pointers.region
        read = {region(x) for x in values if isinstance(x, ops.Load | ops.Atomic)}
        return {x for x in self.tables.regions if x and x.space is Space.BUFFER} - read

    @functools.cached_property
    def demands(self) -> dict[Instruction, Demand]:
        return find_demands(self.facts.function, self.facts.pointers)

    @functools.cached_property
    def logs(self) -> list[Log]:
        return find_logs(self.facts.function, self.facts.pointers)


class AccessSite:
    def __init__(self, memory: Memory, value: ops.Access, operands: list[Lanes], mask: str) -> None:
        self.memory, self.value, self.mask = memory, value, mask
        self.vectors, self.writer = memory.vectors, memory.vectors.writer
        self.exact, *self.data = operands
        self.address = self.exact  # Or else a guess at it.
        if isinstance(self.exact, Guessed) and self.exact.guess.shape.stride:
            self.address = self.exact.guess
        self.type, self.bytes = value.type, value.type.size
        self.runtime_function = _RUNTIME_FUNCTIONS[value.mnemonic]
        self.region = memory.facts.pointers.region(value)
        self.is_core_private = self.region is not None and self.region.space in CORE_PRIVATE
        access = value if memory.tables.is_checked else None
        site = Site(value.line, value.mnemonic, self.bytes, self.region, access=access)
        self.number = memory.tables.add_site(site)
        self._cache = memory.tables.cache_count
        self.extent = memory.places.extent(self.region) if self.region else self._cached_extent()
        self.stride = self.address.shape.stride - self.extent.origin_step
        self.demand = memory.demands.get(value, NO_DEMAND)
        is_even = self.address.kind is not Kind.VARYING and not self.stride & self.demand.low_bits
        # Whether one lane may be aligned and another not.
        self.lanes_differ = not (is_even or self.demand.depends_only_on_start)
        self.is_safe = value.is_in_bounds and not self.demand.low_bits  # For the active lanes.
        terms, constant = as_sum(value.operands[0], memory.neighbours[value])
        starts = [x for x in terms if isinstance(x, ops.Address) and x.region is self.region]
        self.has_start = [terms[start] for start in starts] == [1]
        if self.has_start:
            del terms[starts[0]]
        self.offset_sum = Sum(terms, constant)  # The address, less the array's start if it has it.

    def _cached_extent(self) -> Extent:
        """For a pointer of unknown origin: the region that the runtime last found it in."""
        writer = self.writer
        self.memory.tables.cache_count += 1
        caches, start = writer.given("ptr", "caches"), EXTENT_BYTES * self._cache
        base, size = (
            writer.load("i64", writer.value(f"getelementptr i8, ptr {caches}, i64 {offset}"))
            for offset in (start, start + abi.Extent.size.offset)
        )
        return Extent(base, size, base)

    def first_offset(self) -> str:
        return self.writer.value(f"sub i64 {self.address.first}, {self.extent.origin}")

    def offsets(self) -> str:
        """Each lane's, from the start of its array."""
        vectors, extent = self.vectors, self.extent
        origins = vectors.series(I64, extent.origin, extent.origin_step)
        return vectors.emit(f"sub {vectors.type(I64)} {vectors.full(self.exact)}, {origins}")

    def address_at(self, offset: str) -> str:
        """Lane 0's, in memory."""
        scaled = self.writer.value(f"mul i64 {offset}, {self.extent.scale}")
        return self.writer.value(f"add i64 {self.extent.base}, {scaled}")

    def pointer_at(self, offset: str) -> str:
        return self.writer.value(f"inttoptr i64 {self.address_at(offset)} to ptr")

    def load(self, type: str, pointer: str) -> str:
        volatile = "volatile " if self.value.is_volatile else ""
        return self.writer.value(f"load {volatile}{type}, ptr {pointer}, align 1")

    def store(self, type: str, value: str, pointer: str) -> None:
        volatile = "volatile " if self.value.is_volatile else ""
        self.writer.do(f"store {volatile}{type} {value}, ptr {pointer}, align 1")

    def keep_order(self) -> None:
        """After a move that cannot be marked as volatile."""
        if self.value.is_volatile:
            self.writer.do('fence syncscope("singlethread") seq_cst')

    def all_fit(self, span: int, low_bits: int) -> str:
        """Whether so many bytes from each active lane's address are in bounds and aligned."""
        emit, vectors, extent = self.writer.value, self.vectors, self.extent
        wide, addresses = vectors.type(I64), self.address.first
        limit = emit(f"call i64 @llvm.usub.sat(i64 {extent.size}, i64 {span - 1})")
        offsets = emit(f"sub {wide} {addresses}, {vectors.splat(I64, extent.base)}")
        is_outside = emit(f"icmp uge {wide} {offsets}, {vectors.splat(I64, limit)}")
        excess = emit(f"and {wide} {addresses}, splat (i64 {low_bits})")
        is_misaligned = emit(f"icmp ne {wide} {excess}, zeroinitializer")
        is_stray = emit(f"or {vectors.type(BOOL)} {is_outside}, {is_misaligned}")
        strays = vectors.active_where(varying(BOOL, is_stray), self.mask)
        return emit(f"icmp eq {vectors.mask_type} {strays}, 0")

    def limit(self, span: int) -> str:
        """Offsets below this have so many bytes in bounds. It is 0 if the start is misaligned."""
        emit = self.writer.value if self.region is None else self.writer.once
        limit = emit(f"call i64 @llvm.usub.sat(i64 {self.extent.size}, i64 {span - 1})")
        if self.demand.depends_only_on_start and self.demand.low_bits:
            limit = emit(f"select i1 {self._starts_aligned()}, i64 {limit}, i64 0")
            return emit(f"freeze i64 {limit}")  # Or LLVM would test both at each access.
        return limit

    def fits(self, offset: str, span: int) -> str:
        """Whether so many bytes from that offset are in bounds, and the first is aligned."""
        emit = self.writer.value
        is_inside = emit(f"icmp ult i64 {offset}, {self.limit(span)}")
        if self.demand.depends_only_on_start:
            return is_inside
        is_aligned = self._is_aligned(emit, emit(f"add i64 {self.extent.base}, {offset}"))
        return emit(f"and i1 {is_inside}, {is_aligned}")

    def _starts_aligned(self) -> str:
        once, demand = self.writer.once, self.demand
        is_argument = self.region is not None and self.region.space is Space.BUFFER
        start = once(f"add i64 {self.extent.base if is_argument else 0}, {demand.offset}")
        if demand.shift is not None:
            start = once(f"add i64 {start}, {self.memory.places.invariant(demand.shift).first}")
        return self._is_aligned(once, start)

    def _is_aligned(self, emit: Callable[[str], str], address: str) -> str:
        return emit(f"icmp eq i64 {emit(f'and i64 {address}, {self.demand.low_bits}')}, 0")

    def check_first(self, fits: str | None = None) -> None:
        """For an address that all lanes share: goes on only if the access is allowed."""
        writer, offset = self.writer, self.first_offset()
        inside, outside = writer.name("l"), writer.name("l")
        writer.branch(fits or self.fits(offset, self.bytes), inside, outside, likely=True)
        writer.start(outside)
        mask = self.vectors.mask_argument(self.mask)
        if self.region is None:
            address = f"i64 {self.address.first}"
            found = self._call("locate", self.description(), mask, address)
            writer.branch(found, inside, ABORT)
        else:
            place = f"i64 {self.extent.base}", f"i64 {offset}", f"i64 {self.extent.size}"
            writer.call("void", "refuse", self.description(), mask, *place)
            writer.jump(ABORT)
        writer.start(inside)

    def either(self, condition: str, fast: Way, slow: Way, likely: bool = True) -> Lanes | None:
        def vector(way: Way) -> str:
            result = way()
            return result.first if result else ""

        ways = functools.partial(vector, fast), functools.partial(vector, slow)
        result = self.writer.either(condition, self.vectors.type(self.type), *ways, likely)
        return varying(self.type, result) if result else None

    def by_runtime(self) -> Lanes | None:
        """The runtime checks each active lane, and makes its access."""
        self.call_runtime(self.runtime_function)
        if isinstance(self.value, ops.Store):
            return None
        return self.vectors.take_back(self.type, self.memory.facts.shape(self.value), self.mask)

    def call_runtime(self, function: str) -> None:
        writer, vectors, extent = self.writer, self.vectors, self.extent
        if self.region is None:
            offsets, bounds = vectors.full(self.exact), ("i64 0", "i64 -1")  # abi.SEARCH
        else:
            offsets = self.offsets()
            # A GPU has no atomics for local memory.
            is_barred = isinstance(self.value, ops.Atomic) and self.region.space is Space.LOCAL
            bounds = f"i64 {extent.base}", f"i64 {0 if is_barred else extent.size}"
        vectors.hand_over(("offsets", "values", "others"), [varying(I64, offsets), *self.data])
        mask = vectors.mask_argument(self.mask)
        writer.go_on_if(self._call(function, self.description(), mask, *bounds), ABORT)

    def _call(self, function: str, *arguments: str) -> str:
        """In a tuned build it is rare, unless the runtime must find each lane's own array."""
        memory = self.memory
        may_be_local = self.region is None and memory.facts.pointers.lost
        if not memory.tables.is_tuned or may_be_local or function == "atomic":
            return self.writer.call("i1", function, *arguments)
        return memory.outlined.call_runtime(self.writer, function, *arguments)

    def description(self) -> str:
        """The abi.Site that tells the runtime about this access."""
        extent, name, access = self.extent, f"@site{self.number}", self.value
        fields = self.number, self.bytes, extent.scale, extent.lane_step, self._cache
        operation = access.operation if isinstance(access, ops.Atomic) else 0
        tests = self.demand.low_bits, self.lanes_differ
        numbers = *fields, operation, access.role, access.alignment, *tests
        words = ", ".join(f"i32 {int(number)}" for number in numbers)
        definition = f"{name} = private constant [{len(numbers)} x i32] [{words}]"
        self.memory.definitions[name] = definition
        return f"ptr {name}"
