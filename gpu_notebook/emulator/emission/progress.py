"""In a kernel with spin loops: telling the runtime whether a block works or only waits."""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import Activity, Wait
from gpu_notebook.emulator.analysis import spins
from gpu_notebook.emulator.analysis.loops import Loop, find_loops
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.emission.writer import Writer
from gpu_notebook.emulator.ir.nodes import Block, Failure, Function, Pause
from gpu_notebook.emulator.types import Scalar

SPIN = Failure("deadlock", "deadlock", "waits in a spin loop")  # Marks the site of such a loop.
_SPIN_WITHIN_BLOCK = Failure(
    "deadlock",
    "wait that cannot end",
    "waits for shared memory to change, but all other threads of its block have exited or wait "
    "too. If that is an mbarrier, fewer have arrived than its count, or the phase is wrong",
)


def polls(block: Block) -> bool:
    return isinstance(block.end, Pause) and block.end.wait is Wait.POLL


def has_spin_loops(tables: Tables) -> bool:
    return any(site.failure in (SPIN, _SPIN_WITHIN_BLOCK) for site in tables.sites)


def waits_within_blocks(tables: Tables) -> bool:
    """Whether neither another block nor the host could end any of its spin loops."""
    return all(site.failure != SPIN for site in tables.sites)


def note_round(writer: Writer, tables: Tables, loop: Loop, thread: str) -> None:
    """At the end of a spin loop's round."""
    failure = _SPIN_WITHIN_BLOCK if spins.stays_within_block(loop) else SPIN
    site = tables.add_site(Site(spins.line_of(loop), failure=failure))
    writer.store("i32", str(site), writer.field("spin_site"))
    writer.store("i32", thread, writer.field("spin_thread"))
    if not spins.only_waits(loop):
        note(writer, Activity.COUNTED)


def loops_at_polls(function: Function) -> dict[Block, Loop]:
    """The spin loop of each block that pauses at the end of one."""
    blocks = list(filter(polls, function.blocks))
    innermost = find_loops(function).innermost if blocks else {}
    return {block: innermost[block] for block in blocks if block in innermost}


def note_store(writer: Writer, type: Scalar, value: str, pointer: str) -> None:
    """Before a thread stores a value."""
    bits = f"i{type.bits}"
    old, new = writer.load(bits, pointer), writer.value(f"bitcast {type} {value} to {bits}")
    note(writer, Activity.WROTE, writer.value(f"icmp ne {bits} {old}, {new}"))


def note(writer: Writer, activity: Activity, condition: str = "true") -> None:
    place = writer.field("activity")
    flag = writer.value(f"select i1 {condition}, i32 {activity.value}, i32 0")
    writer.store("i32", writer.value(f"or i32 {writer.load('i32', place)}, {flag}"), place)
