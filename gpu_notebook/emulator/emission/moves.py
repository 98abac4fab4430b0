"""Loads and stores whose lanes' addresses are the same or adjacent.

One comparison covers them all and one instruction moves the data. Everything else, the ragged end
of an array included, goes to the runtime, which checks each active lane.
"""

from __future__ import annotations

from collections.abc import Iterable

from gpu_notebook.emulator.analysis.shapes import UNIFORM, Kind, Shape
from gpu_notebook.emulator.emission import progress
from gpu_notebook.emulator.emission.guesses import Guessed
from gpu_notebook.emulator.emission.lanes import Lanes, varying
from gpu_notebook.emulator.emission.sites import AccessSite
from gpu_notebook.emulator.ir.nodes import Space
from gpu_notebook.emulator.types import BOOL, I64

_MAX_SPACING = 4  # In elements, as for the fields of a float4.


def is_scattered(address: Shape, size: int) -> bool:
    """Whether the lanes' elements lie too far apart for one vector access."""
    spacing, rest = divmod(address.stride, size)
    return address.kind is Kind.VARYING or bool(rest) or not 0 <= spacing <= _MAX_SPACING


def _has_masked_stores(site: AccessSite) -> bool:
    return site.memory.target.has("avx512bw")


def emit(site: AccessSite) -> Lanes | None:
    extent = site.extent
    if extent.origin_step:
        return site.by_runtime()
    if site.address.kind is Kind.VARYING:
        return _scattered(site)
    if site.lanes_differ:
        return site.by_runtime()
    if extent.lane_step:
        return site.by_runtime() if site.stride else _as_vector(site, 1, site.bytes)
    if site.stride == 0:
        return _of_descriptor(site) if site.value.in_descriptor else _as_scalar(site)
    spacing, rest = divmod(site.stride, site.bytes)
    can_store = spacing == 1 or _has_masked_stores(site) or site.is_core_private
    if rest or not 1 <= spacing <= _MAX_SPACING or (site.data and not can_store):
        return site.by_runtime()
    return _as_vector(site, spacing, site.stride * site.vectors.count)


def _scattered(site: AccessSite) -> Lanes | None:
    is_argument = site.region is not None and site.region.space is Space.BUFFER
    is_array = is_argument or site.value.in_texture
    may_be_adjacent = is_array and not site.data and site.demand.low_bits < site.bytes
    return _if_adjacent(site) if may_be_adjacent else site.by_runtime()


def _as_scalar(site: AccessSite) -> Lanes | None:
    writer = site.writer
    site.check_first()
    pointer = writer.value(f"inttoptr i64 {site.address.first} to ptr")
    if site.data:
        scalar = site.vectors.any_active(site.mask, site.data[0])
        if site.memory.notes_changes:
            progress.note_store(writer, site.type, scalar, pointer)
        writer.store(f"{site.volatile}{site.type}", scalar, pointer)
        return None
    scalar = writer.load(f"{site.volatile}{site.type}", pointer)
    loaded = Lanes(site.type, UNIFORM, (scalar,))
    return site.vectors.reshaped(loaded, site.memory.facts.shape(site.value))


def _of_descriptor(site: AccessSite) -> Lanes:
    """It needs no check, and LLVM may share it and what follows from it between fetches."""
    pointer = site.writer.value(f"inttoptr i64 {site.address.first} to ptr")
    scalar = site.writer.value(f"load {site.type}, ptr {pointer}, !invariant.load !{{}}")
    loaded = Lanes(site.type, UNIFORM, (scalar,))
    return site.vectors.reshaped(loaded, site.memory.facts.shape(site.value))


def _as_vector(site: AccessSite, spacing: int, span: int) -> Lanes | None:
    writer, vectors, offset = site.writer, site.vectors, site.first_offset()
    fits = site.fits(offset, span)
    if site.address.kind is Kind.WIDENED:
        fits = writer.value(f"and i1 {fits}, {vectors.is_linear(site.address)}")
    if isinstance(site.exact, Guessed):
        fits = writer.value(f"and i1 {fits}, {site.exact.is_right}")
    if site.data and not (_has_masked_stores(site) or site.is_core_private):
        is_full = writer.value(f"icmp eq {vectors.mask_type} {site.mask}, -1")
        fits = writer.value(f"and i1 {fits}, {is_full}")

    def move() -> Lanes | None:
        scaled = writer.value(f"mul i64 {offset}, {site.extent.scale}")
        address = writer.value(f"add i64 {site.extent.base}, {scaled}")
        pointer = writer.value(f"inttoptr i64 {address} to ptr")
        if not site.data:
            return _load(site, pointer, spacing)
        _store(site, pointer, spacing)
        return None

    is_shaky = isinstance(site.exact, Guessed) and site.exact.is_shaky
    return site.either(fits, move, (lambda: _scattered(site)) if is_shaky else site.by_runtime)


def _if_adjacent(site: AccessSite) -> Lanes | None:
    """A load whose addresses may turn out to be adjacent, as a clamped stencil's mostly are."""
    emit, vectors = site.writer.value, site.vectors
    addresses = emit(f"freeze {vectors.type(I64)} {site.exact.first}")
    first = emit(f"extractelement {vectors.type(I64)} {addresses}, i32 0")
    series = vectors.series(I64, first, site.bytes)
    differs = emit(f"icmp ne {vectors.type(I64)} {addresses}, {series}")
    strays = vectors.active_where(varying(BOOL, differs), site.mask)
    offset = emit(f"sub i64 {first}, {site.extent.origin}")
    fits = site.fits(offset, site.bytes * vectors.count)
    fits = emit(f"and i1 {fits}, {emit(f'icmp eq {vectors.mask_type} {strays}, 0')}")
    pointer = emit(f"inttoptr i64 {first} to ptr")
    return site.either(fits, lambda: _load(site, pointer, 1), site.by_runtime)


def _shuffled(site: AccessSite, type: str, vector: str, indices: Iterable[int]) -> str:
    """Indices beyond the vector's end give zeros."""
    picks = [f"i32 {index}" for index in indices]
    order = f"<{len(picks)} x i32> <{', '.join(picks)}>"
    return site.vectors.emit(f"shufflevector {type} {vector}, {type} zeroinitializer, {order}")


def _load(site: AccessSite, pointer: str, spacing: int) -> Lanes:
    """All lanes read, active or not, since the whole span is in bounds."""
    count = site.vectors.count * spacing
    wide = f"<{count} x {site.type}>"
    vector = site.writer.load(site.volatile + wide, pointer)
    if spacing > 1:
        vector = _shuffled(site, wide, vector, range(0, count, spacing))
    return varying(site.type, vector)


def _store(site: AccessSite, pointer: str, spacing: int) -> None:
    writer, vectors, lanes = site.writer, site.vectors, site.vectors.count
    wide, wide_flags = (f"<{lanes * spacing} x {type}>" for type in (site.type, "i1"))
    vector, flags = vectors.full(site.data[0]), vectors.to_flags(site.mask)
    if spacing > 1:
        spread = [lanes if at % spacing else at // spacing for at in range(lanes * spacing)]
        vector = _shuffled(site, vectors.type(site.type), vector, spread)
        flags = _shuffled(site, vectors.type("i1"), flags, spread)
    if site.is_core_private:  # Quicker to read back than a masked store.
        old = writer.load(wide, pointer)
        vector = writer.value(f"select {wide_flags} {flags}, {wide} {vector}, {wide} {old}")
    elif _has_masked_stores(site):
        arguments = f"{wide} {vector}, ptr align 1 {pointer}, {wide_flags} {flags}"
        writer.do(f"call void @llvm.masked.store({arguments})")
        if site.volatile:
            writer.do('fence syncscope("singlethread") seq_cst')
        return
    writer.store(site.volatile + wide, vector, pointer)
