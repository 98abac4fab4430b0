"""In a tuned build: loads and stores whose lanes' elements are scattered.

They are scalar moves, one for each lane. Those beat the instructions for gathers on AMD and on many
of Intel's CPUs, and Arm has none. In a load an idle lane reads the array's first element, which
needs no branch. A store with idle lanes loops over the others.

First comes a test for indices that turn out adjacent or equal, as a clamped stencil's mostly do.
"""

from __future__ import annotations

import functools

from gpu_notebook.emulator.analysis.addresses import lie_apart
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission import runs
from gpu_notebook.emulator.emission.indices import Indices, find_indices, pointers
from gpu_notebook.emulator.emission.lane_loops import Scalars, each_lane
from gpu_notebook.emulator.emission.lanes import Lanes, varying
from gpu_notebook.emulator.emission.sites import AccessSite, Way
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Value
from gpu_notebook.emulator.types import BOOL, I64


def emit(site: AccessSite) -> Lanes | None:
    indices, memory = find_indices(site, site.bytes), site.memory
    way: Way = functools.partial(_move, site, indices)
    if not site.is_safe:
        way = functools.partial(_if_in_bounds, site, indices, way)
    may_be_even = site.exact.kind is Kind.VARYING and not site.extent.lane_step
    if may_be_even and not lie_apart(memory.facts, memory.homes, site.value):
        if not site.data:
            way = functools.partial(_if_even, site, indices, 0, way)
        if site.bytes % indices.scale == 0:
            way = functools.partial(_if_even, site, indices, 1, way)
    return way()


def _if_in_bounds(site: AccessSite, indices: Indices, way: Way) -> Lanes | None:
    return site.either(indices.serve(site.vectors, site.mask), way, site.by_runtime)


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


def _pointers(site: AccessSite, indices: Indices) -> list[str]:
    """An idle lane's is to the first element."""
    vectors, base = site.vectors, site.address_at(indices.first)
    safe = vectors.blend(site.mask, vectors.type(indices.type), indices.vector, "zeroinitializer")
    return pointers(vectors, base, indices.type, *_in_memory(site, indices, safe))


def _move(site: AccessSite, indices: Indices) -> Lanes | None:
    if not site.data:
        return runs.load_each(site, _pointers(site, indices))
    if amount := _increment(site):
        _add_to_own(site, indices, amount)
        return None
    is_full = site.writer.value(f"icmp eq {site.vectors.mask_type} {site.mask}, -1")
    whole, partly = (functools.partial(way, site, indices) for way in (_scatter_all, _scatter_some))
    return site.either(is_full, whole, partly, likely=False)


def _scatter_all(site: AccessSite, indices: Indices) -> None:
    data = f"{site.vectors.type(site.type)} {site.vectors.full(site.data[0])}"
    for lane, pointer in enumerate(_pointers(site, indices)):
        site.store(site.type.name, site.writer.value(f"extractelement {data}, i32 {lane}"), pointer)


def _scatter_some(site: AccessSite, indices: Indices) -> None:
    vectors, emit = site.vectors, site.writer.value
    where, scale = _in_memory(site, indices, indices.vector)
    start = site.pointer_at(indices.first)
    scalars = Scalars(vectors, [varying(indices.type, where), site.data[0]])
    with each_lane(vectors, site.mask) as lane:
        index, value = scalars.of(lane)
        pointer = emit(f"getelementptr [{scale} x i8], ptr {start}, {indices.type} {index}")
        site.store(site.type.name, value, pointer)


def _increment(site: AccessSite) -> Value | None:
    """The `x` of `own[i] += x`, for integers in a local array."""
    address, total = site.value.operands
    body = site.memory.homes[site.value].body
    if not (site.extent.lane_step and total in body and total.mnemonic == "add"):
        return None
    for old, amount in total.operands, total.operands[::-1]:
        if isinstance(old, ops.Load) and old in body and old.operands[0] is address:
            between = body[body.index(old) : body.index(site.value)]
            return amount if all(isinstance(x, ops.Pure | ops.Load) for x in between) else None
    return None


def _add_to_own(site: AccessSite, indices: Indices, amount: Value) -> None:
    """No two lanes meet, so each adds by itself, and nothing is gathered. An idle one adds 0."""
    vectors, emit, type = site.vectors, site.writer.value, site.vectors.type(site.type)
    amounts = vectors.full(site.memory.values.get(amount))
    amounts = vectors.blend(site.mask, type, amounts, "zeroinitializer")
    for lane, pointer in enumerate(_pointers(site, indices)):
        own = emit(f"extractelement {type} {amounts}, i32 {lane}")
        total = emit(f"add {site.type} {site.load(site.type.name, pointer)}, {own}")
        site.store(site.type.name, total, pointer)
