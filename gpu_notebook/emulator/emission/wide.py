"""The pieces of a vector type, moved together where lanes' addresses are scattered.

Clang has split a `float4` into four accesses, and each would go lane by lane. Here one test covers
them all, each lane's 16 bytes are copied at once, and shuffles part or interleave the pieces. An
exchange of tensor cores can merge those with its own, which it could not do through a window.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeGuard

from gpu_notebook.emulator.analysis.alignment import NO_DEMAND, WIDEST_ACCESS
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.analysis.pointers import split_offset
from gpu_notebook.emulator.emission.lanes import Lanes, varying
from gpu_notebook.emulator.emission.moves import is_scattered
from gpu_notebook.emulator.emission.places import CACHE_LINE_BYTES
from gpu_notebook.emulator.emission.shuffles import Shuffles, Vector
from gpu_notebook.emulator.emission.sites import AccessSite, Memory
from gpu_notebook.emulator.emission.windows import has_windows
from gpu_notebook.emulator.emission.writer import ATTRIBUTES, Writer
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Instruction, Space
from gpu_notebook.emulator.types import I8, I64

_SIZES = (4, 8, WIDEST_ACCESS)
_Body = Callable[[Writer, list[str], str, int], None]


class WideAccesses:
    def __init__(self, memory: Memory, shuffles: Shuffles) -> None:
        self._memory, self._shuffles = memory, shuffles
        self._vectors, self._writer = memory.vectors, memory.vectors.writer
        runs = () if has_windows(memory) else _runs(memory.facts)
        self.runs = {piece: run for run in runs for piece in run}
        self._operands: dict[Instruction, list[Lanes]] = {}
        self._loaded: dict[Instruction, Lanes] = {}

    def emit(self, piece: ops.Access, operands: list[Lanes], mask: str) -> Lanes | None:
        """A load happens at the first piece, and a store at the last."""
        run = self.runs[piece]
        self._operands[piece] = operands
        if isinstance(piece, ops.Load) and piece is run[0]:
            self._load(run, mask)
        elif isinstance(piece, ops.Store) and piece is run[-1]:
            self._store(run, mask)
        return self._loaded.get(piece)

    @functools.cached_property
    def _buffer(self) -> str:
        """The lanes' bytes, one lane after another. Then some for idle lanes to read or write."""
        size = (self._vectors.count + 1) * WIDEST_ACCESS
        return self._writer.slot(f"[{size} x i8], align {CACHE_LINE_BYTES}")

    def _load(self, run: list[ops.Access], mask: str) -> None:
        type, length = run[0].type, len(run) * self._vectors.count
        self._move(run, mask, _gather)
        whole = Vector(self._writer.load(f"<{length} x {type}>", self._buffer), length)
        for number, piece in enumerate(run):
            part = self._shuffles.pick(type, [whole], range(number, length, len(run)))
            self._loaded[piece] = varying(type, part)

    def _store(self, run: list[ops.Access], mask: str) -> None:
        type, lanes = run[0].type, self._vectors.count
        parts = [Vector(self._vectors.full(self._operands[piece][1]), lanes) for piece in run]
        order = [number * lanes + lane for lane in range(lanes) for number in range(len(run))]
        whole = self._shuffles.pick(type, parts, order)
        self._writer.store(f"<{len(order)} x {type}>", whole, self._buffer)
        self._move(run, mask, _scatter)

    def _check(self, run: list[ops.Access], addresses: str, mask: str) -> None:
        """The runtime sees the pieces if there is any doubt."""
        memory, vectors, writer, size = self._memory, self._vectors, self._writer, run[0].type.size
        first = AccessSite(memory, run[0], [varying(I64, addresses)], mask)
        low_bits = max(memory.demands.get(piece, NO_DEMAND).low_bits for piece in run)
        fine, doubtful = writer.name("l"), writer.name("l")
        writer.branch(first.all_fit(len(run) * size, low_bits), fine, doubtful, likely=True)
        writer.start(doubtful)
        first.call_runtime("gather")
        for number, piece in enumerate(run[1:], 1):
            step = vectors.splat(I64, str(number * size))
            moved = writer.value(f"add {vectors.type(I64)} {addresses}, {step}")
            AccessSite(memory, piece, [varying(I64, moved)], mask).call_runtime("gather")
        writer.jump(fine)
        writer.start(fine)

    def _move(self, run: list[ops.Access], mask: str, body: _Body) -> None:
        writer, vectors, size = self._writer, self._vectors, len(run) * run[0].type.size
        addresses = vectors.full(self._operands[run[0]][0])
        self._check(run, addresses, mask)
        end = writer.value(
            f"getelementptr i8, ptr {self._buffer}, i64 {vectors.count * WIDEST_ACCESS}"
        )
        spare = vectors.splat(I64, writer.value(f"ptrtoint ptr {end} to i64"))
        addresses = vectors.blend(mask, vectors.type(I64), addresses, spare)
        vectors.hand_over(["offsets"], [varying(I64, addresses)])
        name = f"@{body.__name__}{size}"
        self._memory.definitions[name] = _function(name, body, vectors.count, size)
        writer.do(f"call void {name}(ptr {writer.field('offsets')}, ptr {self._buffer})")


@functools.cache
def _function(name: str, body: _Body, lanes: int, size: int) -> str:
    """The buffer is accessed in whole cache lines, since a CPU forwards no part of a store."""
    writer, group = Writer(), CACHE_LINE_BYTES // size
    for first in range(0, lanes, group):
        places = (f"getelementptr ptr, ptr %addresses, i64 {first + n}" for n in range(group))
        pointers = [writer.load("ptr", writer.value(place)) for place in places]
        body(
            writer,
            pointers,
            writer.value(f"getelementptr i8, ptr %buffer, i64 {first * size}"),
            size,
        )
    header = f"define internal void {name}(ptr %addresses, ptr %buffer) noinline {ATTRIBUTES} {{"
    return "\n".join([header, *writer.body, "ret void", "}"])


def _gather(writer: Writer, pointers: list[str], line: str, size: int) -> None:
    parts = [Vector(writer.load(f"<{size} x i8>", pointer), size) for pointer in pointers]
    writer.store(f"<{CACHE_LINE_BYTES} x i8>", Shuffles(writer.value).joined(I8, parts).name, line)


def _scatter(writer: Writer, pointers: list[str], line: str, size: int) -> None:
    for number, pointer in enumerate(pointers):
        part = writer.value(f"getelementptr i8, ptr {line}, i64 {number * size}")
        writer.store(f"<{size} x i8>", writer.load(f"<{size} x i8>", part), pointer)


def _runs(facts: Divergence) -> Iterator[list[ops.Access]]:
    for block in facts.function.blocks if facts.gang.lanes > 1 else ():
        taken: set[Instruction] = set()
        for position, value in enumerate(block.body):
            if _may_join(value, facts) and value not in taken and value.alignment > value.type.size:
                run = _run_from(facts, value, itertools.islice(block.body, position + 1, None))
                if len(run) > 1 and len(run) * value.type.size in _SIZES:
                    taken.update(run)
                    yield run


def _may_join(value: Instruction, facts: Divergence) -> TypeGuard[ops.Access]:
    if not isinstance(value, (ops.Load, ops.Store)) or value.is_volatile or _is_local(facts, value):
        return False
    return is_scattered(facts.shape(value.operands[0]), value.type.size)


def _is_local(facts: Divergence, access: ops.Access) -> bool:
    region = facts.pointers.region(access)
    return region is not None and region.space is Space.LOCAL


def _run_from(
    facts: Divergence, first: ops.Access, rest: Iterable[Instruction]
) -> list[ops.Access]:
    """Its pieces are in order, and nothing between them could tell that they move together."""
    run, (root, start) = [first], split_offset(first.operands[0])
    limit = min(first.alignment, WIDEST_ACCESS)
    reachable = [] if facts.pointers.region(first) else facts.pointers.lost
    for value in rest:
        size = len(run) * first.type.size
        if size >= limit:
            break
        if isinstance(value, (ops.Pure, ops.Probe)):
            continue
        if not isinstance(value, (ops.Load, ops.Store)) or value.is_volatile:
            break
        is_alike = (value.mnemonic, value.type) == (first.mnemonic, first.type)
        if is_alike and split_offset(value.operands[0]) == (root, start + size):
            run.append(value)
        elif not _is_local(facts, value) or facts.pointers.region(value) in reachable:
            break
    return run
