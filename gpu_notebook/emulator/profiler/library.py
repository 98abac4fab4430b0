"""The profiler's own library, and the structures that it shares with Python.

It is apart from the runtime, so that only those who profile wait for its build.
"""

from __future__ import annotations

import ctypes
import functools
from ctypes import c_uint8 as u8
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64
from enum import IntEnum, auto

from gpu_notebook.cpu_runtime import abi, abi_text, library
from gpu_notebook.emulator.ir.nodes import SHARED_SPACES, Region, Space
from gpu_notebook.emulator.ir.ops import Event
from gpu_notebook.emulator.runtime.library import headers
from gpu_notebook.toolchain import clang

SECTOR_BYTES = 32
MAX_TRACES = 128
OFFSET_BITS = 48  # A place is the number of a region, above an offset of so many bits.


class Memory(IntEnum):
    GLOBAL = 0
    SHARED = auto()
    UNCOUNTED = auto()


def memory_of(region: Region | None) -> Memory:
    if region and region.space in (Space.BUFFER, Space.VARIABLE):
        return Memory.GLOBAL
    return Memory.SHARED if region and region.space in SHARED_SPACES else Memory.UNCOUNTED


class Probe(ctypes.Structure):
    """`amount` is bytes or FLOPs for each thread, or the number of an outcome's branch.

    `region` is 0 if each address must be looked up.
    """

    _fields_ = (("event", u32), ("amount", u32), ("region", u32))


class Pattern(ctypes.Structure):
    """The last request's places, from its first lane's. Loops mostly only shift them."""

    _fields_ = (
        ("steps", u64 * abi.WARP),
        ("mask", u64),
        ("costs", u8 * SECTOR_BYTES),  # Plus one, for each start in a sector; 0 if not known.
    )


class Tally(ctypes.Structure):
    """`cost` is sectors, bank conflicts, divergent branches or FLOPs."""

    _fields_ = (*abi.fields("count cost excess bytes", u64), ("last", Pattern))


class Record(ctypes.Structure):
    """One request of a traced warp, or a barrier that it has passed."""

    _fields_ = (
        *abi.fields("probe mask cost excess", u32),
        ("places", u64 * abi.WARP),
    )


class Trace(ctypes.Structure):
    """A warp's Records. `count` goes on past `capacity`."""

    _fields_ = abi.fields("block first capacity count", u64)


class Core(ctypes.Structure):
    """The start of one core's counts. A Tally follows for each probe and counted Memory."""

    _fields_ = (
        ("gathered", u64 * abi.WARP),
        ("next_block", u64),  # One more than the block that `trace` was found for.
        ("trace", u64),
    )


class Profiler(ctypes.Structure):
    _fields_ = (
        ("entry", u64),  # The function that generated code calls.
        *abi.fields("probes cores records core_bytes trace_count", u64),
        ("traces", Trace * MAX_TRACES),  # All the warps of some blocks, in order.
        ("memories", u8 * abi.MAX_REGIONS),
    )


@functools.cache
def build(target: clang.Target) -> bytes:
    declarations = (
        abi_text.declarations(Event, Memory),
        abi_text.structures(Probe, Pattern, Tally, Record, Trace, Core, Profiler),
        f"constexpr u32 OFFSET_BITS = {OFFSET_BITS}, SECTOR_BYTES = {SECTOR_BYTES};",
    )
    code = headers("runtime/heap", "runtime/memory", "profiler/profiler")
    return library.build_parts("\n".join(declarations), ["system"], target, ["-Wno-unused"], code)
