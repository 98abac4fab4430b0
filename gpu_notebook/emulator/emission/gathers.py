"""In a tuned build: loads and stores whose lanes' elements are scattered.

They are scalar moves, one for each lane and with no branch between. Those beat the instructions for
gathers on AMD and on many of Intel's CPUs, and Arm has none. An idle lane reads the array's first
element, or repeats the last active lane's store.

First comes a test for indices that turn out adjacent or equal, as a clamped stencil's mostly do.
"""

from __future__ import annotations

import functools

from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission import runs
from gpu_notebook.emulator.emission.indices import Indices, find_indices, pointers
from gpu_notebook.emulator.emission.lanes import Lanes, varying
from gpu_notebook.emulator.emission.sites import AccessSite, Way
from gpu_notebook.emulator.types import BOOL, I32, I64

_MAX_SELECTED_REGISTERS = 16  # A local array that fills no more is cheaper to go through whole.


def emit(site: AccessSite) -> Lanes | None:
    indices, extent = find_indices(site, site.bytes), site.extent

    def scattered() -> Lanes | None:
        move = _by_selects if _is_small_local(site, indices) else _scatter if site.data else _gather
        if site.is_safe:
            return move(site, indices)
        are_fine = indices.serve(site.vectors, site.mask)
        return site.either(are_fine, lambda: move(site, indices), site.by_runtime)

    way: Way = scattered
    if site.exact.kind is Kind.VARYING and not extent.lane_step:
        if not site.data:
            way = functools.partial(_if_even, site, indices, 0, way)
        if site.bytes % indices.scale == 0:
            way = functools.partial(_if_even, site, indices, 1, way)
    return way()


def _if_even(site: AccessSite, indices: Indices, spacing: int, otherwise: Way) -> Lanes | None:
    """One move, if the active lanes' elements are `spacing` apart and all lanes' are in bounds."""
    vectors, emit, type = site.vectors, site.writer.value, indices.type
    step = spacing * site.bytes // indices.scale
    first = emit(f"extractelement {vectors.type(type)} {indices.vector}, i32 0")
    series = vectors.series(type, first, step)
    differs = emit(f"icmp ne {vectors.type(type)} {indices.vector}, {series}")
    strays = vectors.active_where(varying(BOOL, differs), site.mask)
    reach = step * (vectors.count - 1)
    limit = emit(f"call {type} @llvm.usub.sat({type} {indices.count}, {type} {reach})")
    fits = emit(f"icmp ult {type} {first}, {limit}")
    is_even = emit(f"and i1 {emit(f'icmp eq {vectors.mask_type} {strays}, 0')}, {fits}")

    def move() -> Lanes | None:
        index = first if type == I64 else emit(f"zext i32 {first} to i64")
        offset = emit(f"add i64 {indices.first}, {emit(f'mul i64 {index}, {indices.scale}')}")
        return runs.move(site, offset, spacing)

    return site.either(is_even, move, otherwise, likely=False)


def _in_memory(site: AccessSite, indices: Indices, vector: str) -> tuple[str, int]:
    """With their scale. They are others where each lane has an array of its own."""
    vectors, extent, type = site.vectors, site.extent, site.vectors.type(indices.type)
    if not extent.lane_step:
        return vector, indices.scale
    factors = vectors.splat(indices.type, str(indices.scale * extent.scale))
    own = vectors.steps(indices.type, extent.lane_step)
    return vectors.emit(f"add {type} {vectors.emit(f'mul {type} {vector}, {factors}')}, {own}"), 1


def _gather(site: AccessSite, indices: Indices) -> Lanes:
    vectors, base = site.vectors, site.address_at(indices.first)
    safe = vectors.blend(site.mask, vectors.type(indices.type), indices.vector, "zeroinitializer")
    return runs.load_each(
        site, pointers(vectors, base, indices.type, *_in_memory(site, indices, safe))
    )


def _scatter(site: AccessSite, indices: Indices) -> None:
    vectors, writer, emit = site.vectors, site.writer, site.writer.value
    word, mask, before = vectors.mask_type, site.mask, writer.label
    (where, scale), data = _in_memory(site, indices, indices.vector), vectors.full(site.data[0])
    partial, ready, phis = writer.name("l"), writer.name("l"), []
    writer.branch(emit(f"icmp eq {word} {mask}, -1"), ready, partial)
    writer.start(partial)
    idle = emit(f"call {word} @llvm.ctlz({word} {mask}, i1 false)")
    last = emit(f"sub {word} {vectors.count - 1}, {idle}")
    for element, vector in (indices.type, where), (site.type, data):
        type = vectors.type(element)
        copies = vectors.splat(element, emit(f"extractelement {type} {vector}, {word} {last}"))
        filled = vectors.blend(mask, type, vector, copies)
        phis.append(f"phi {type} [{vector}, {before}], [{filled}, {partial}]")
    writer.jump(ready)
    writer.start(ready)
    where, data = map(emit, phis)
    places = pointers(vectors, site.address_at(indices.first), indices.type, where, scale)
    for lane, pointer in enumerate(places):
        value = emit(f"extractelement {vectors.type(site.type)} {data}, i32 {lane}")
        site.store(site.type.name, value, pointer)


def _is_small_local(site: AccessSite, indices: Indices) -> bool:
    """Interleaved, so that each element is one vector for all lanes."""
    if site.extent.scale == 1 or indices.type != I32 or not indices.first.isdigit():
        return False
    elements = int(site.extent.size) // indices.scale
    registers = max(site.vectors.count * I32.size // site.memory.target.vector_bytes, 1)
    return elements * registers <= _MAX_SELECTED_REGISTERS


def _by_selects(site: AccessSite, indices: Indices) -> Lanes | None:
    vectors, emit, type = site.vectors, site.writer.value, site.vectors.type(site.type)
    words, result = vectors.type(I32), "zeroinitializer"
    chosen = vectors.blend(site.mask, words, indices.vector, "splat (i32 -1)")
    offsets = range(int(indices.first), int(site.extent.size) - site.bytes + 1, indices.scale)
    for index, offset in enumerate(offsets):
        pointer = site.pointer_at(str(offset))
        flags = f"{vectors.type(BOOL)} {emit(f'icmp eq {words} {chosen}, splat (i32 {index})')}"
        old = site.load(type, pointer)
        if site.data:
            new = vectors.full(site.data[0])
            site.store(type, emit(f"select {flags}, {type} {new}, {type} {old}"), pointer)
        else:
            result = emit(f"select {flags}, {type} {old}, {type} {result}")
    return None if site.data else varying(site.type, result)
