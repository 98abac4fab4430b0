"""Noting deferred atomics in the core's abi.Log for their array. `runtime/logs.h` does the rest."""

from __future__ import annotations

import ctypes

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission.lane_loops import Scalars, each_lane
from gpu_notebook.emulator.emission.lanes import Lanes
from gpu_notebook.emulator.emission.sites import AccessSite
from gpu_notebook.emulator.emission.updates import Update
from gpu_notebook.emulator.types import I64


def note(site: AccessSite, number: int, address: Lanes, update: Update) -> None:
    """The addresses have been checked. A log has room for one gang's beyond its limit."""
    writer, emit, vectors, [operand] = site.writer, site.writer.value, site.vectors, site.data
    logs, start = writer.given("ptr", "logs"), number * ctypes.sizeof(abi.Log)
    log = writer.once(f"getelementptr i8, ptr {logs}, i64 {start}")
    addresses, values, count, limit = (
        writer.once(f"getelementptr i8, ptr {log}, i64 {field.offset}")
        for field in (abi.Log.addresses, abi.Log.values, abi.Log.count, abi.Log.limit)
    )

    def append(entries: int, *columns: str) -> None:
        end = writer.load("i32", count)
        for type, row, column in zip((I64, site.type), (addresses, values), columns, strict=True):
            place = emit(f"getelementptr {type}, ptr {row}, i32 {end}")
            writer.store(vectors.type(type) if entries > 1 else type.name, column, place)
        writer.store("i32", emit(f"add i32 {end}, {entries}"), count)

    def append_all() -> None:
        append(vectors.count, vectors.full(address), vectors.full(operand))

    def append_each() -> None:
        scalars = Scalars(vectors, [address, operand])
        with each_lane(vectors, site.mask) as lane:
            append(1, *scalars.of(lane))

    def flush() -> None:
        writer.call("void", "flush", f"ptr {log}")

    if address.kind is Kind.UNIFORM and update.is_associative:
        append(1, address.first, update.total(vectors.full(operand), site.mask))
    elif vectors.count == 1:
        append_each()
    else:
        site.either(emit(f"icmp eq {vectors.mask_type} {site.mask}, -1"), append_all, append_each)
    has_room = emit(f"icmp ult i32 {writer.load('i32', count)}, {writer.load('i32', limit)}")
    site.either(has_room, lambda: None, flush)
