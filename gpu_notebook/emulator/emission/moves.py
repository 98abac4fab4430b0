"""Loads and stores: the choice among the ways to make one.

Where the lanes' addresses are the same or evenly spaced, one comparison covers them all. In a first
build everything else goes to the runtime, which checks each active lane. A tuned build has
`ragged.py` and `gathers.py` for that.
"""

from __future__ import annotations

import functools

from gpu_notebook.emulator.analysis.addresses import is_widening
from gpu_notebook.emulator.analysis.shapes import UNIFORM, Kind, Shape
from gpu_notebook.emulator.emission import gathers, progress, ragged, runs
from gpu_notebook.emulator.emission.guesses import Guessed
from gpu_notebook.emulator.emission.lanes import Lanes
from gpu_notebook.emulator.emission.sites import AccessSite, Way


def is_scattered(address: Shape, size: int) -> bool:
    """Whether the lanes' elements lie too far apart for one vector access."""
    spacing, rest = divmod(address.stride, size)
    return address.kind is Kind.VARYING or bool(rest) or abs(spacing) > runs.MAX_SPACING


def emit(site: AccessSite) -> Lanes | None:
    extent = site.extent
    spacing, rest = divmod(site.stride + extent.lane_step, site.bytes)
    is_even = site.address.kind is not Kind.VARYING and not (site.lanes_differ or rest)
    if not is_even or extent.origin_step or (extent.lane_step and site.stride):
        return _scattered(site)
    if not spacing:
        return _of_descriptor(site) if site.value.in_descriptor else _as_scalar(site)
    return _as_run(site, spacing) if _suits_run(site, abs(spacing)) else _scattered(site)


def _suits_run(site: AccessSite, spacing: int) -> bool:
    if spacing > runs.MAX_SPACING:
        return site.memory.tables.is_tuned and not site.data
    can_skip = site.is_core_private or site.memory.target.has("avx512bw")
    return spacing == 1 or not site.data or can_skip


def _scattered(site: AccessSite) -> Lanes | None:
    is_tuned = site.memory.tables.is_tuned and site.vectors.count > 1
    # The runtime must find each lane's own array.
    may_be_local = site.region is None and bool(site.memory.facts.pointers.lost)
    return gathers.emit(site) if is_tuned and not may_be_local else site.by_runtime()


def _as_scalar(site: AccessSite) -> Lanes | None:
    writer = site.writer
    if not site.is_safe:
        site.check_first(_index_fits(site, site.bytes))
    if site.is_safe and site.vectors.count == 1:  # LLVM can follow this through a loop.
        start = writer.value(f"inttoptr i64 {site.extent.base} to ptr")
        pointer = writer.value(f"getelementptr i8, ptr {start}, i64 {site.first_offset()}")
    else:
        pointer = writer.value(f"inttoptr i64 {site.address.first} to ptr")
    if site.data:
        scalar = site.vectors.any_active(site.mask, site.data[0])
        if site.memory.notes_changes:
            progress.note_store(writer, site.type, scalar, pointer)
        site.store(site.type.name, scalar, pointer)
        return None
    loaded = Lanes(site.type, UNIFORM, (site.load(site.type.name, pointer),))
    return site.vectors.reshaped(loaded, site.memory.facts.shape(site.value))


def _of_descriptor(site: AccessSite) -> Lanes:
    """It needs no check, and LLVM may share it and what follows from it between fetches."""
    pointer = site.writer.value(f"inttoptr i64 {site.address.first} to ptr")
    scalar = site.writer.value(f"load {site.type}, ptr {pointer}, !invariant.load !{{}}")
    loaded = Lanes(site.type, UNIFORM, (scalar,))
    return site.vectors.reshaped(loaded, site.memory.facts.shape(site.value))


def _as_run(site: AccessSite, spacing: int) -> Lanes | None:
    emit, vectors = site.writer.value, site.vectors
    reach = site.stride * (vectors.count - 1)
    lowest = emit(f"add i64 {site.first_offset()}, {min(reach, 0)}")
    span = max(abs(site.stride) * vectors.count, site.bytes)
    if abs(spacing) > runs.MAX_SPACING:
        span = abs(reach) + site.bytes
    if site.is_safe and span == abs(reach) + site.bytes and _has_only_threads(site):
        return runs.move(site, lowest, spacing)
    fits = _index_fits(site, span)
    if fits is None and _may_start_below_zero(site):
        lowest, is_linear = _as_if_signed(site, lowest)
        fits = emit(f"and i1 {site.fits(lowest, span)}, {is_linear}")
    elif fits is None:
        fits = site.fits(lowest, span)
        if site.address.kind is Kind.WIDENED:
            fits = emit(f"and i1 {fits}, {vectors.is_linear(site.address)}")
        if isinstance(site.exact, Guessed):
            fits = emit(f"and i1 {fits}, {site.exact.is_right}")
    return site.either(fits, lambda: runs.move(site, lowest, spacing), rare_way(site, spacing))


def _may_start_below_zero(site: AccessSite) -> bool:
    """As `tile[y][threadIdx.x - 1]` does, whose index is unsigned, in a lane that is idle."""
    shape = site.exact.shape
    is_unsigned = shape.kind is Kind.WIDENED and not shape.is_signed and shape.narrow_stride > 0
    return is_unsigned and site.is_core_private and site.memory.tables.is_tuned


def _as_if_signed(site: AccessSite, offset: str) -> tuple[str, str]:
    """That offset if the index had a sign, and whether this changes no active lane's."""
    emit, shape, narrow = site.writer.value, site.address.shape, site.address.parts[1]
    signed, unsigned = (emit(f"{cast} i32 {narrow} to i64") for cast in ("sext", "zext"))
    scale = shape.stride // shape.narrow_stride
    change = emit(f"mul i64 {emit(f'sub i64 {signed}, {unsigned}')}, {scale}")
    idle = emit(f"call i32 @llvm.cttz({site.vectors.mask_argument(site.mask)}, i1 false)")
    least = emit(f"add i32 {narrow}, {emit(f'mul i32 {idle}, {shape.narrow_stride}')}")
    return emit(f"add i64 {offset}, {change}"), emit(f"icmp ult i32 {least}, {1 << 30}")


def _has_only_threads(site: AccessSite) -> bool:
    """Whether the idle lanes are threads too, so that what is proved of threads holds for them."""
    gang = site.memory.facts.gang
    if not gang.block or isinstance(site.exact, Guessed) or not site.is_core_private:
        return False
    width, height, _ = gang.bounds
    return bool(site.extent.lane_step) or not (width % gang.width or height % gang.down)


def rare_way(site: AccessSite, spacing: int) -> Way:
    if isinstance(site.exact, Guessed):
        is_common = site.exact.is_shaky or site.is_core_private
        return functools.partial(_scattered, site) if is_common else site.by_runtime
    is_plain = site.region and site.demand.depends_only_on_start and not site.extent.lane_step
    if not (site.memory.tables.is_tuned and is_plain):
        return site.by_runtime
    if abs(spacing) <= runs.MAX_SPACING:
        return functools.partial(ragged.emit, site, spacing)
    # In shared memory it is not so rare: a scan's idle lanes reach far beyond the array.
    return functools.partial(gathers.emit, site) if site.is_core_private else site.by_runtime


def _index_fits(site: AccessSite, span: int) -> str | None:
    """For `a[i]`, the whole check as one comparison of `i`, which also shows that no lane wraps."""
    is_plain = site.has_start and site.demand.depends_only_on_start
    if not is_plain or isinstance(site.exact, Guessed) or len(site.offset_sum.terms) != 1:
        return None
    [(term, scale)], start = site.offset_sum.terms.items(), site.offset_sum.constant
    if not (is_widening(term) and 0 <= start < scale < 1 << 20):
        return None
    once, index = site.writer.once, site.memory.values.get(term)
    room = once(f"call i64 @llvm.usub.sat(i64 {site.limit(span)}, i64 {start})")
    count = once(f"udiv i64 {once(f'add i64 {room}, {scale - 1}')}, {scale}")
    reach = index.shape.stride * (site.vectors.count - 1)
    if index.kind is Kind.WIDENED:
        unwrapped = (1 << (31 if index.shape.is_signed else 32)) - abs(reach)
        count = once(f"call i64 @llvm.umin(i64 {count}, i64 {unwrapped})")
    lowest = site.writer.value(f"add i64 {index.first}, {min(reach, 0)}")
    return site.writer.value(f"icmp ult i64 {lowest}, {count}")
