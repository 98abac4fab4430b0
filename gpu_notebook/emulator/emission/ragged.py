"""In a tuned build: evenly spaced lanes of which some would be out of bounds.

That is so at the end of an array, in a halo, or under `if (t < half)`. If the first and the last
active lane are in bounds, a masked move serves them all. Otherwise the runtime finds the fault.
One outlined function does this for all accesses of a kind.
"""

from __future__ import annotations

import functools

from gpu_notebook.emulator.analysis.shapes import Kind, Shape
from gpu_notebook.emulator.emission import runs
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.emission.sites import AccessSite
from gpu_notebook.emulator.emission.writer import ABORT
from gpu_notebook.emulator.types import I64


def emit(site: AccessSite, spacing: int) -> Lanes | None:
    """For a known region, and an alignment that depends only on its start."""
    vectors, shape = site.vectors, site.address.shape
    narrow = site.address.parts[1] if shape.kind is Kind.WIDENED else "0"
    vectors.hand_over(["values"], site.data)
    kind = shape.narrow_stride, int(shape.is_signed)
    name = ".".join(map(str, ("ragged", site.value.mnemonic, site.type, spacing, *kind)))
    offset, limit = site.first_offset(), site.limit(site.bytes)
    words = (f"i64 {word}" for word in (site.extent.base, site.extent.size, limit, offset))
    arguments = site.description(), f"{vectors.mask_type} {site.mask}", *words, f"i32 {narrow}"
    body = functools.partial(_body, site, spacing)
    site.writer.go_on_if(site.memory.outlined.call(site.writer, name, body, *arguments), ABORT)
    if site.data:
        return None
    return varying(
        site.type, site.writer.load(vectors.type(site.type), site.writer.field("values"))
    )


def _body(site: AccessSite, spacing: int, vectors: Vectors, *parameters: str) -> str:
    description, mask, base, size, limit, offset, narrow = parameters
    writer, emit, word, shape = vectors.writer, vectors.emit, vectors.mask_type, site.address.shape
    first, idle = (
        emit(f"zext {word} {emit(f'call {word} @llvm.{count}({word} {mask}, i1 false)')} to i64")
        for count in ("cttz", "ctlz")
    )
    last = emit(f"sub i64 {vectors.count - 1}, {idle}")
    starts, tests = [], []  # Where lane 0 would be, as seen from each of the two.
    for lane in first, last:
        own = emit(f"add i64 {offset}, {_distance(vectors, shape, narrow, lane)}")
        tests.append(emit(f"icmp ult i64 {own}, {limit}"))
        starts.append(emit(f"sub i64 {own}, {emit(f'mul i64 {lane}, {shape.stride}')}"))
    is_even = emit(f"icmp eq i64 {starts[0]}, {starts[1]}")
    fine, doubtful = writer.name("l"), writer.name("l")
    writer.branch(
        emit(f"and i1 {emit(f'and i1 {tests[0]}, {tests[1]}')}, {is_even}"), fine, doubtful
    )
    writer.start(fine)
    lowest = emit(f"add i64 {starts[0]}, {min(shape.stride, 0) * (vectors.count - 1)}")
    pointer = emit(f"inttoptr i64 {emit(f'add i64 {base}, {lowest}')} to ptr")
    move = runs.store_masked if site.data else runs.load_masked
    move(vectors, site.type, pointer, mask, spacing)
    writer.do("ret i1 true")
    writer.start(doubtful)
    vectors.hand_over(["offsets"], [Lanes(I64, shape, (offset, narrow))])
    arguments = f"ptr {description}", vectors.mask_argument(mask), f"i64 {base}", f"i64 {size}"
    return site.memory.outlined.call_runtime(writer, site.runtime_function, *arguments)


def _distance(vectors: Vectors, shape: Shape, narrow: str, lane: str) -> str:
    """From lane 0's address to that of another, though a 32-bit index may wrap between."""
    emit = vectors.emit
    if shape.kind is not Kind.WIDENED:
        return emit(f"mul i64 {lane}, {shape.stride}")
    rise = emit(f"mul i32 {emit(f'trunc i64 {lane} to i32')}, {shape.narrow_stride}")
    start, end = (
        emit(f"{'sext' if shape.is_signed else 'zext'} i32 {index} to i64")
        for index in (narrow, emit(f"add i32 {narrow}, {rise}"))
    )
    return emit(f"mul i64 {emit(f'sub i64 {end}, {start}')}, {shape.stride // shape.narrow_stride}")
