"""The structures that Python, the C++ runtime and generated code share.

This is their one definition: `abi_text.py` prints them for the runtime.
"""

from __future__ import annotations

import ctypes
from ctypes import c_uint8 as u8
from ctypes import c_uint16 as u16
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64
from enum import IntEnum, auto
from typing import Any

WARP = 32
MAX_VECTORS = 4  # In a gang.
MAX_REGIONS = 4096
PARAMETER_BYTES = 1 << 16
OUTPUT_BYTES = 8 << 20
PRINTF_BYTES = 8 << 10  # Of one call.
SEARCH = (1 << 64) - 1  # As an access's size: look its address up among all regions.
CELL_BYTES = 32  # The checker's history of one element.
PACKED_CELL_BYTES = 8  # The same for a narrow one, which refers to one of so many patterns:
PATTERNS = 1 << 15
CHECKER_BYTES = 256 << 10
MAX_FINDINGS = 128
PARKED_BYTES = 64  # What precedes the memory of a block that is set aside while it waits.
ASIDE_HEADER_BYTES = 64  # The same under the checker, for one that waits for the grid.
MAX_COOPERATIVE_BLOCKS = 8192  # More than any GPU holds.
GRANULE_BYTES = 16  # The kernels' heap gives out multiples of this,
CHUNK_COST_BYTES = 48  # and counts so many more against its limit for each allocation.
QUEUE_BYTES = 16 << 20  # For what one grid launches, with the arguments.
MAX_ELEMENTS = 48  # That a lane gives to an exchange: those of A and B in the largest `mma`.
MAX_SAMPLE = 64
MAX_LOGS = 8  # Arrays whose atomics a kernel defers.
LOG_ENTRIES = 8192
COPY_BYTES = 2 << 20  # Of the largest such array that each core may have a copy of.
TOUCH_BYTES = 512  # A footprint has a flag for each byte, in pieces of so many.
TOUCH_BITS = 32  # For the number of a piece in its array.
POISON = 0x7FF7BAD5  # A NaN as float32, and twice over as float64.
UNWRITTEN_BYTES = 40 << 10  # Of the checker's Unwritten, before its marks of a core's scratch.
MARK_BYTES = 3  # Of those marks, for each byte.
# The origin of an unset value has three flags, and then these fields, each from that bit on: a
# place in memory or a lane, the thread that read there, and one more than the number of the site.
ONLY_COPIED = 1  # Nothing has computed with it.
WHOLE_WORD = 2  # In memory: its place is that of the word's first byte.
STILL_OWN = 4  # It has not left its thread, whose number is not yet filled in.
ORIGIN_PLACE, ORIGIN_THREAD, ORIGIN_SITE = 3, 35, 45


class Atomic(IntEnum):
    """Named as in LLVM."""

    XCHG = auto()
    CMPXCHG = auto()
    ADD = auto()
    SUB = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    MAX = auto()
    MIN = auto()
    UMAX = auto()
    UMIN = auto()
    FADD = auto()
    FSUB = auto()
    UINC_WRAP = auto()
    UDEC_WRAP = auto()


class Warp(IntEnum):
    SYNC = auto()
    IDX = auto()
    UP = auto()
    DOWN = auto()
    BFLY = auto()
    BALLOT = auto()
    MATCH = auto()
    ACTIVE = auto()


class Wait(IntEnum):
    """Why a thread stopped."""

    READY = 0
    DONE = auto()
    BLOCK = auto()  # At a barrier.
    COLLECTIVE = auto()  # For the lanes that a warp operation names.
    STEP = auto()  # For the lanes that are behind it, as if the warp ran in lockstep.
    POLL = auto()  # In a spin loop, for whoever else can run.
    NAMED = auto()  # At one of PTX's named barriers, for some of the block's warps.


class Copies(IntEnum):
    """What a thread does about its asynchronous copies."""

    COMMIT = 0  # Makes a group of the latest.
    WAIT = auto()  # Until only so many groups are pending.
    WAIT_FOR_ALL = auto()


class Activity(IntEnum):
    """Flags for what a block with spin loops has done, besides waiting."""

    WROTE = 1  # It changed memory.
    COUNTED = 2  # It went round a spin loop that may end on its own.


class Role(IntEnum):
    """What an access means to the checker. From POLL on, they are made to meet other threads'."""

    READ = 0
    COPY = auto()  # A read of a whole struct, which may include padding.
    TEXEL = auto()  # A read through a texture or a surface, whose cache misses the kernel's writes.
    UNUSED = auto()  # A read whose value goes nowhere, as that of a copy's other members.
    LOOK = auto()  # A read that only saves a write, for which an old value does no harm.
    VOLATILE_READ = auto()
    WRITE = auto()
    CHOICE = auto()  # A write of the old value or another, as in `*a = min(*a, n)`.
    ASYNC_WRITE = auto()  # It lasts until its thread has waited for it.
    VOLATILE_WRITE = auto()
    POLL = auto()
    ATOMIC = auto()
    BLOCK_ATOMIC = auto()  # It is atomic only within its block.
    TICKET = auto()  # An atomic whose result is used.
    BLOCK_TICKET = auto()


class Use(IntEnum):
    """What a thread does with a value that is unset."""

    CONDITION = 0
    ADDRESS = auto()
    ATOMIC = auto()
    PRINT = auto()
    DIVISOR = auto()
    MASK = auto()
    STORE = auto()  # These three follow their store, and do harm only in global memory.
    COPY = auto()  # Of one part of a struct.
    WHOLE_COPY = auto()  # No part of which is set.
    OFFER = auto()  # To a warp operation.
    ANSWER = auto()  # It asks for the mark of that operation's result.


class Trouble(IntEnum):
    """What the checker finds, the likeliest cause of others first. From SAME_VALUE on, warnings."""

    BARRIERS = auto()  # Threads wait at different ones.
    UNNAMED = auto()  # A lane is not in its own mask.
    ABSENT = auto()  # A lane that a mask names waits elsewhere.
    STRAY = auto()  # An index leads from one allocation in the heap to another.
    RACE = auto()
    UNINITIALIZED = auto()
    INDEX = auto()
    SAME_VALUE = auto()
    EXITED = auto()  # Before a barrier. `other_site` is one more than that of its last access.
    GONE = auto()  # The same, for a lane that a mask names.
    IN_STEP = auto()  # Only `volatile` orders two accesses within a warp.
    CACHED = auto()  # A TEXEL is read that the same launch has written.
    STALE = auto()  # A race of a LOOK with a write.


class Service(IntEnum):
    """What the runtime does for one thread."""

    ALLOCATE = auto()  # (bytes)
    FREE = auto()  # (address)
    SWAP_ERROR = auto()  # (code): gives the thread's last error, and replaces it.
    ISSUE = auto()  # (address of a ChildOrder, address of the arguments): gives an error code.
    LOOK_BACK = auto()  # In each round of a wait for an earlier block.


class ChildWork(IntEnum):
    """What a kernel may put in a stream, besides a kernel's address."""

    COPY = auto()
    FILL = auto()


class DeviceStream(IntEnum):
    """The handles of streams in kernels, as in `device_runtime.h`. All lower ones are valid too."""

    TAIL = 3
    FIRE_AND_FORGET = 4
    CREATED = 0x5DE0


class ChildError(IntEnum):
    """With the values of CUDA's error codes."""

    BAD_SHAPE = 9
    TOO_MANY = 69
    BAD_STREAM = 400


def fields(names: str, kind: Any = ctypes.c_int64) -> tuple[tuple[str, Any], ...]:
    """Fields of one type, for a structure that C++ shares."""
    return tuple((name, kind) for name in names.split())


class Extent(ctypes.Structure):
    _fields_ = (("base", u64), ("size", u64))


class Thread(ctypes.Structure):
    """The start of a frame. Threads in lockstep share a frame, and use only `resume`."""

    _fields_ = (
        *fields("resume wait operation mask value b c answer", u32),
        ("arrivals", u64),  # A bit for each named barrier that it has come to.
    )


class Element(ctypes.Structure):
    """What a thread that runs alone gives to an exchange, or gets. Some follow its Thread."""

    _fields_ = fields("value origin", u64)


class Site(ctypes.Structure):
    """A memory access. Lane l touches `base + offset * scale + l * lane_step`."""

    _fields_ = (
        *fields("index bytes scale lane_step cache atomic role alignment", u32),
        ("low_bits", u32),  # Those of `base + offset` that must be zero, and may not be.
        ("lanes_differ", u32),  # In those bits. If not, the first lane stands for all.
    )


class LocalArray(ctypes.Structure):
    """A local that pointers of unknown origin may lead to. Lane l's is at `base + l * step`."""

    _fields_ = fields("next base size step site", u64)


class Place(ctypes.Structure):
    """A call in the build that has a number with the heap."""

    _fields_ = fields("user site", u32)


class Chunk(ctypes.Structure):
    """The header of an allocation in the kernels' heap, or of a blank stretch."""

    _fields_ = (
        ("size", u64),
        ("granules", u32),  # Up to the next one.
        *fields("is_live was_used", u8),
        ("freed_in_trial", u16),
        *fields("made freed", Place),
    )


class Ring(ctypes.Structure):
    """In granules, but for the bytes that count as `used`. `next` is 0 before the first chunk."""

    _fields_ = fields("start end next used laps", u64)


class Heap(ctypes.Structure):
    _fields_ = (
        *fields("limit starts reachers", u64),
        *fields("ring trial_ring", Ring),
        *fields("refused_size used_then", u64),  # When it last gave a null pointer.
        *fields("lock trials", u32),
    )


class ChildOrder(ctypes.Structure):
    """For a launch the values are the grid, the block and the bytes of shared memory.

    For a copy they are the target and its pitch, the source and its pitch, a row's bytes and the
    number of rows. A fill has its byte for a source.
    """

    _fields_ = (*fields("what stream", u64), ("values", u64 * 7))


class Issued(ctypes.Structure):
    """So many `bytes` of arguments follow it, padded to a multiple of 8."""

    _fields_ = (
        ("order", ChildOrder),
        ("block", u64),
        *fields("scratch locals scratch_end", u64),  # Of that block. Shared memory comes first.
        *fields("site thread error bytes", u32),
    )


class Queue(ctypes.Structure):
    """What a grid's threads have put in streams, in order. There is `room` for so many more."""

    _fields_ = (
        *fields("bytes room", u64),
        *fields("lock has_refusal", u32),
        ("data", u8 * QUEUE_BYTES),
    )


class Delay(ctypes.Structure):
    """A loop that waits for the clock, in one wave of blocks. See `runtime/clock.h`."""

    _fields_ = (
        *fields("number wave", u64),
        ("waiter", u64),  # The gang that really waits.
        ("too_little", u64),  # The longest time after which it has gone round again.
    )


class Deferred(ctypes.Structure):
    """A region that a kernel touches only by one kind of atomic, whose result it does not use."""

    _fields_ = (("region", u16), *fields("operation bytes", u8))


class Log(ctypes.Structure):
    """One core's atomics on such a region that have yet to take effect. See `runtime/logs.h`."""

    _fields_ = (
        *fields("addresses values", u64 * (LOG_ENTRIES + WARP)),  # Narrow values are packed.
        ("copy", u64 * (COPY_BYTES // 8)),
        ("array", Extent),
        ("flushed", u64),
        *fields("count limit locks is_plain may_copy has_copy", u32),
        ("deferred", Deferred),
        ("padding", u32 * 3),  # To a cache line.
    )


class Context(ctypes.Structure):
    """What one core knows of the block that it runs."""

    _fields_ = (
        # Each lane's operands and results for the functions below. Narrow ones are packed.
        *fields("offsets values others thirds", u64 * WARP),
        *fields("gather scatter atomic locate refuse warp apply combine copies", u64),
        *fields("print fail clock fence index derived use declare spoil serve", u64),
        ("flush", u64),
        *fields("screen_access screen_declare screen_barrier screen_warp screen_fence", u64),
        *fields("mailbox parameters libm regions caches logs", u64),
        *fields("frames locals stack stack_end machine_stack_end", u64),
        *fields("spares spare_bytes", u64),  # Frames for the parts of gangs, and how many are used.
        ("local_arrays", u64),  # The running threads' list of LocalArrays, innermost call first.
        ("steps", u64),  # In a trial: what the running thread may yet spend.
        ("block_number", u64),
        ("core", u64),
        ("clock_lead", u64),  # The time that delays have skipped.
        *fields("clock_reader clock_start", u64),  # Who last read it outside a delay, and what.
        *fields("last_delay clock_waited", u64),  # Which has read it since, and how much later.
        ("delays", Delay * 8),
        *fields("tid ntid ctaid nctaid", u32 * 3),
        ("first", u32),  # The number in its block of the thread in lane 0.
        ("masks", u32 * MAX_VECTORS),  # At a fault, in a gang of several vectors.
        ("tally", u32),
        ("tallied", u32),
        ("grid_site", u32),  # One more than that of the `grid.sync()` that threads have come to.
        ("leader_has_arrived", u32),  # Whether the block's first thread is among them.
        ("has_begun", u32),  # Whether the block goes on from such a barrier.
        ("awaited", u32),  # Wait.POLL while a block in lockstep is left in a spin loop, or READY.
        ("is_cooperative", u32),
        ("is_alone", u32),  # Whether nothing else can touch global memory as it runs.
        ("failed", u32),
        ("activity", u32),
        ("spin_site", u32),  # The spin loop that was last gone round, and by which thread.
        ("spin_thread", u32),
    )


class Launch(ctypes.Structure):
    _fields_ = (
        ("entry", u64),
        ("libm", u64),
        ("profiler", u64),  # For a kernel that has probes.
        ("grid", u32 * 3),  # Of tiles, which the runtime treats as blocks.
        ("block", u32 * 3),
        *fields("whole_grid tile", u32 * 3),  # In blocks.
        ("in_lockstep", u32),  # If so `entry` runs a block, else one thread up to its next pause.
        ("region_count", u32),
        ("own_regions", u32),  # So many of the first regions are offsets into a core's scratch.
        ("cache_count", u32),
        ("is_checked", u32),
        ("is_trial", u32),
        ("is_serial", u32),  # Whether its blocks run in order, on one core.
        *fields("is_cooperative syncs_grid looks_back waits_within_blocks", u32),
        ("is_exclusive", u32),  # Whether neither the host nor another launch runs beside it.
        *fields("has_global_atomics log_count", u32),  # The first are those with no log.
        ("deferred", Deferred * MAX_LOGS),
        ("block_scratch_bytes", u64),  # If it syncs the grid, each block has a scratch.
        ("heap", Extent),  # Of `malloc`, if the kernel can reach one. It is a region too.
        *fields("heap_region heap_user", u32),
        ("wave_blocks", u64),  # How many the GPU runs at once.
        ("resident", u64),  # How many blocks may be under way at once. 0 if none has a spin loop.
        *fields("frame_bytes spare_bytes", u64),
        ("local_bytes", u64),
        # Offsets into a core's scratch, which starts with its Context and its regions.
        *fields("caches logs errors parking frames locals stack spares end", u64),
    )


class Fault(ctypes.Structure):
    _fields_ = (
        ("block", u64),
        ("offset", u64),
        ("size", u64),
        ("region", u32),  # For a search: the nearest, to which `offset` is then relative.
        # From MAX_REGIONS on, that is a local array, and the rest is the number of its site.
        ("site", u32),
        ("thread", u32),
        ("lock", u32),
        ("alignment", u32),  # If it is not 0, the access is within bounds but misaligned,
        ("excess", u32),  # by so many bytes.
        ("masks", u32 * MAX_VECTORS),  # The context's.
    )


class Stall(ctypes.Structure):
    """A block that only waits, in a spin loop, while others have not started."""

    _fields_ = (*fields("block started", u64), *fields("site thread is_set", u32))


class Finding(ctypes.Structure):
    """For a barrier or a warp operation, the sites are numbers of pauses."""

    _fields_ = (
        *fields("trouble site thread other_site other_thread", u32),
        ("region", u32),
        *fields("offset detail block other_block", u64),
    )


class Shadow(ctypes.Structure):
    """A region's cells, each for `1 << shift` bytes. One that is only read has none."""

    _fields_ = (
        ("cells", u64),
        *fields("shift is_poisoned is_packed", u32),
        ("filled", u64),  # From this byte on nothing has written it, and a trial sees poison.
    )


class Checks(ctypes.Structure):
    _fields_ = (
        ("memory", u64),  # Zeros. It starts with the Checker, and the rest are offsets into it.
        *fields("starts released released_by_block unwritten aside patterns count", u64),
        ("findings", Finding * MAX_FINDINGS),
        ("shadows", Shadow * MAX_REGIONS),
    )


class Watched(ctypes.Structure):
    """An array under the screen, with a stamp for each `1 << shift` bytes from `origin` on.

    A global one has no stamps if the launch cannot write it, and `end` is 0 if it is also all set.
    """

    _fields_ = (
        *fields("origin start end", u64),  # In shared memory, they count from the scratch.
        *fields("stamps pages copy", u64),  # Offsets into the screen's memory, or a core's own.
        *fields("shift is_poisoned", u32),
        ("number", u32),  # Among the global ones with stamps.
    )


class ScreenPlan(ctypes.Structure):
    _fields_ = (
        ("entry", u64),  # The kernel's.
        *fields("memory cleared_bytes", u64),  # It starts with each core's Screen, and the locks.
        *fields("own own_bytes", u64),  # The part of it for each core's scratch.
        ("releases", u64),  # The part of it for what fences order, or 0 if they order nothing.
        *fields("lanes cores", u32),
        *fields("state begun_cores", u32),  # The screen's own, which start as 0.
        ("arrays", Watched * MAX_REGIONS),
    )


class TrialPlan(ctypes.Structure):
    """For a launch that is a trial. `backends/cpu/trials.py` says what that is."""

    _fields_ = (
        ("sample", u64 * MAX_SAMPLE),  # The blocks to start with. The essential ones come first.
        *fields("sample_count essential_count has_meetings wants_footprint", u32),
        *fields("budget max_blocks", u64),
        *fields("arena arena_end", u64),  # Offsets into the checker's memory.
        *fields("state overlay", u64),  # The runtime's own.
        *fields("is_complete has_written has_second_thread", u32),  # From here on, its results.
        *fields("spent touch_bytes", u64),
        ("thread_steps", u64),  # The first thread's, without those of keeping a history.
    )


class Line(ctypes.Structure):
    """Precedes the text of one printf in the output."""

    _fields_ = (("block", u64), ("bytes", u64))


class Mailbox(ctypes.Structure):
    _fields_ = (
        ("parameters", u8 * PARAMETER_BYTES),  # First, so that structs in it are aligned.
        ("request", u32),
        ("reply", u32),
        ("failed", u32),
        ("output_bytes", u64),
        ("work_nanoseconds", u64),  # Of all cores together. 0 if blocks may wait for each other.
        ("fault", Fault),
        ("stuck", Stall),  # All that may be under way have waited for seconds.
        ("unchecked", Stall),  # From there on the checker, which runs blocks in order, is off.
        ("patience", u64),  # Milliseconds for which the checker lets a block only wait.
        ("launch", Launch),
        ("regions", Extent * MAX_REGIONS),
        ("checks", Checks),
        ("screen", ScreenPlan),
        ("trial", TrialPlan),
        ("output", u8 * OUTPUT_BYTES),
        ("queue", Queue),
    )
