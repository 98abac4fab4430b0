"""Moving the elements of lanes that lie evenly spaced, once they are known to be in bounds."""

from __future__ import annotations

import functools
from collections.abc import Iterable

from gpu_notebook.emulator.emission import streaming
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.emission.places import CACHE_LINE_BYTES
from gpu_notebook.emulator.emission.sites import AccessSite, Way
from gpu_notebook.emulator.types import BOOL, Scalar
from gpu_notebook.toolchain.clang import Target

MAX_SPACING = 4  # In elements, as for the fields of a float4.
_PREFETCH_BYTES = 2048


def has_masked_moves(target: Target, type: Scalar) -> bool:
    return target.has("avx512bw") or (target.has("avx2") and type.size >= 4)


def move(site: AccessSite, offset: str, spacing: int) -> Lanes | None:
    """`offset` is the lowest of the lanes'. Idle lanes read too, and all that lies between."""
    vectors, pointer = site.vectors, site.pointer_at(offset)
    if site.data and spacing == 1:
        data, usual = vectors.full(site.data[0]), functools.partial(_store, site, pointer, 1)
        size = site.bytes * vectors.count
        streaming.store(site, vectors.type(site.type), size, data, pointer, usual)
        return None
    if site.data:
        _store(site, pointer, spacing)
        return None
    if not spacing:
        return varying(site.type, vectors.splat(site.type, site.load(site.type.name, pointer)))
    if abs(spacing) > MAX_SPACING:
        place = f"getelementptr {site.type}, ptr {pointer}, i64"
        return load_each(site, [vectors.emit(f"{place} {at}") for at in _places(vectors, spacing)])
    if site.memory.tables.is_tuned and not site.is_core_private:
        _prefetch(site, pointer, spacing)
    whole = site.load(_span_type(vectors, site.type, spacing), pointer)
    return varying(site.type, _packed(vectors, site.type, whole, spacing))


def _prefetch(site: AccessSite, pointer: str, spacing: int) -> None:
    """What later gangs and blocks will load. Between barriers, or with much code for each cache
    line, a CPU does not look that far ahead by itself. A prefetch cannot fault."""
    if site.value not in site.memory.in_tight_loops:
        start = _PREFETCH_BYTES if spacing > 0 else -_PREFETCH_BYTES
        for line in range(0, abs(spacing) * site.bytes * site.vectors.count, CACHE_LINE_BYTES):
            ahead = site.writer.value(f"getelementptr i8, ptr {pointer}, i64 {start + line}")
            site.writer.do(f"call void @llvm.prefetch(ptr {ahead}, i32 0, i32 3, i32 1)")


def load_each(site: AccessSite, pointers: list[str]) -> Lanes:
    vector, type = "poison", site.vectors.type(site.type)
    for lane, pointer in enumerate(pointers):
        element = f"{site.type} {site.load(site.type.name, pointer)}"
        vector = site.writer.value(f"insertelement {type} {vector}, {element}, i32 {lane}")
    return varying(site.type, vector)


def _store(site: AccessSite, pointer: str, spacing: int) -> None:
    vectors, emit, target = site.vectors, site.writer.value, site.memory.target
    type, data = _span_type(vectors, site.type, spacing), vectors.full(site.data[0])
    whole = _spread(vectors, site.type, data, spacing)
    flags = _spread(vectors, BOOL, vectors.to_flags(site.mask), spacing)
    flags = f"{_span_type(vectors, BOOL, spacing)} {flags}"

    def masked() -> None:
        chosen = flags if target.has("avx512bw") else _flags(vectors, site.mask, spacing)
        arguments = f"{type} {whole}, ptr align 1 {pointer}, {chosen}"
        site.writer.do(f"call void @llvm.masked.store({arguments})")
        site.keep_order()

    def outlined() -> None:
        def body(inner: Vectors, pointer: str, mask: str) -> str:
            store_masked(inner, site.type, pointer, mask, spacing)
            return "true"

        vectors.hand_over(["values"], [varying(site.type, data)])
        name, mask = f"store.{site.type}.{spacing}", f"{vectors.mask_type} {site.mask}"
        site.memory.outlined.call(site.writer, name, body, f"ptr {pointer}", mask)

    if site.is_core_private:  # Quicker to read back than a masked store.
        old = site.load(type, pointer)
        site.store(type, emit(f"select {flags}, {type} {whole}, {type} {old}"), pointer)
    elif target.has("avx512bw"):
        masked()
    else:
        partly: Way = outlined if site.memory.tables.is_tuned else site.by_runtime
        partly = masked if has_masked_moves(target, site.type) else partly
        is_full = emit(f"icmp eq {vectors.mask_type} {site.mask}, -1")
        site.either(is_full, lambda: site.store(type, whole, pointer), partly, likely=False)


def store_masked(vectors: Vectors, type: Scalar, pointer: str, mask: str, spacing: int) -> None:
    """From the context's row of values."""
    data = vectors.writer.load(vectors.type(type), vectors.writer.field("values"))
    whole = f"{_span_type(vectors, type, spacing)} {_spread(vectors, type, data, spacing)}"
    arguments = f"{whole}, ptr align 1 {pointer}, {_flags(vectors, mask, spacing)}"
    vectors.writer.do(f"call void @llvm.masked.store({arguments})")


def load_masked(vectors: Vectors, type: Scalar, pointer: str, mask: str, spacing: int) -> None:
    """Into that row."""
    wide = _span_type(vectors, type, spacing)
    arguments = f"ptr align 1 {pointer}, {_flags(vectors, mask, spacing)}, {wide} zeroinitializer"
    whole = vectors.emit(f"call {wide} @llvm.masked.load({arguments})")
    vectors.hand_over(["values"], [varying(type, _packed(vectors, type, whole, spacing))])


def _flags(vectors: Vectors, mask: str, spacing: int) -> str:
    lanes = {place: lane for lane, place in enumerate(_places(vectors, spacing))}
    return vectors.element_flags(mask, [*map(lanes.get, range(vectors.count * abs(spacing)))])


def _span_type(vectors: Vectors, type: Scalar, spacing: int) -> str:
    return f"<{vectors.count * abs(spacing)} x {type}>"


def _places(vectors: Vectors, spacing: int) -> list[int]:
    """Of the lanes' elements, from the lowest."""
    places = [abs(spacing) * lane for lane in range(vectors.count)]
    return places if spacing > 0 else places[::-1]


def _packed(vectors: Vectors, type: Scalar, whole: str, spacing: int) -> str:
    if spacing == 1:
        return whole
    return _shuffled(vectors, _span_type(vectors, type, spacing), whole, _places(vectors, spacing))


def _spread(vectors: Vectors, type: Scalar, vector: str, spacing: int) -> str:
    """With zeros between."""
    if spacing == 1:
        return vector
    lanes = {place: lane for lane, place in enumerate(_places(vectors, spacing))}
    order = (lanes.get(place, vectors.count) for place in range(vectors.count * abs(spacing)))
    return _shuffled(vectors, vectors.type(type), vector, order)


def _shuffled(vectors: Vectors, type: str, vector: str, indices: Iterable[int]) -> str:
    picks = [f"i32 {index}" for index in indices]
    order = f"<{len(picks)} x i32> <{', '.join(picks)}>"
    return vectors.emit(f"shufflevector {type} {vector}, {type} zeroinitializer, {order}")
