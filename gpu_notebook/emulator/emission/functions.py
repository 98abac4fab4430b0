"""From the scalar IR to LLVM IR for the host: what surrounds the blocks of each kind of function.

A kernel in lockstep loops over a block's gangs; a thread that runs alone returns at each pause; a
callee takes its locals from a stack. `blocks.py` emits what is inside. Values that outlive a block
go in slots, and LLVM makes registers of those.

A varying `%3: float = fadd %1, %2` becomes one `fadd <16 x float>`, and a uniform one `fadd float`.
"""

from __future__ import annotations

from gpu_notebook.cpu_runtime.abi import WARP, Wait
from gpu_notebook.emulator.analysis.divergence import Divergence
from gpu_notebook.emulator.emission import progress
from gpu_notebook.emulator.emission.blocks import Blocks
from gpu_notebook.emulator.emission.effects import function_name, result_type
from gpu_notebook.emulator.emission.frames import Frames
from gpu_notebook.emulator.emission.lanes import Lanes
from gpu_notebook.emulator.emission.rounds import emit_block
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.emission.writer import ABORT, ATTRIBUTES, METADATA
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Block, Failure, Function
from gpu_notebook.emulator.lowering.grids import wants_cooperation
from gpu_notebook.toolchain.clang import Target

_STACK_OVERFLOW = Failure(
    "crash", "stack overflow", "ran out of stack: does the recursion of this function ever end?"
)


def emit_library(all_facts: list[Divergence], tables: Tables, target: Target) -> str:
    """LLVM IR that exports `gn_kernel`. The kernel's facts come first, then its callees'."""
    functions = [facts.function for facts in all_facts]
    if tables.is_checked:
        tables.functions = functions
    tables.wants_cooperation = wants_cooperation(functions)
    spins = any(map(progress.polls, functions[0].blocks))
    export = "dllexport " if target.system == "win32" else ""
    lines = [f'target triple = "{target.triple}"', METADATA, "@lock = internal global i32 0"]
    definitions: dict[str, str] = {}
    for facts in all_facts:
        blocks = Blocks(facts, functions, tables, target)
        blocks.first.memory.notes_changes = spins
        blocks.writer.start("%start")
        if facts.function is not functions[0]:
            header = f"internal {_callee(blocks, functions)}"
        elif not facts.gang.in_lockstep:
            _thread(blocks)
            header = f"{export}i32 @gn_kernel(ptr %context)"
        else:
            emit_block(blocks)
            header = f"{export}void @gn_kernel(ptr %context)"
        lines += [f"define {header} {ATTRIBUTES} {{", "entry:", *blocks.writer.prologue]
        lines += ["br label %start", *blocks.writer.body, "}"]
        lines += blocks.first.exchanges.definitions
        definitions |= blocks.first.memory.definitions
    return "\n".join([*lines, *definitions.values()])


def _start_alone(blocks: Blocks) -> None:
    writer = blocks.writer
    number = writer.given("i32", "first")
    blocks.first.places.thread["laneid"] = writer.value(f"urem i32 {number}, {WARP}")
    blocks.activate(["true"])


def _find_thread(blocks: Blocks) -> None:
    """A gang tells its callees only the thread's number."""
    writer, places = blocks.writer, blocks.first.places
    values = blocks.facts.function.instructions()
    if any(isinstance(x, ops.Special) and x.register.startswith("tid") for x in values):
        rest = writer.given("i32", "first")
        for axis in "xyz":
            size = places.size(f"ntid.{axis}")
            places.thread[f"tid.{axis}"] = writer.value(f"urem i32 {rest}, {size}")
            rest = writer.value(f"udiv i32 {rest}, {size}")


def _thread(blocks: Blocks) -> None:
    """Runs one thread up to its next pause, and returns an abi.Wait."""
    writer, frames, function = blocks.writer, Frames(blocks), blocks.facts.function
    frames.frame = writer.given("ptr", "frames")
    blocks.first.places.locals = writer.given("i64", "locals")
    blocks.first.places.list_local_arrays()
    _start_alone(blocks)
    start, finished = blocks.label(function.blocks[0]), blocks.label(None)
    frames.dispatch(writer.load("i32", frames.frame), start, finished)

    spin_loops = progress.loops_at_polls(function)

    def pause(block: Block, wait: Wait) -> None:
        if block in spin_loops:
            progress.note_round(
                writer, blocks.tables, spin_loops[block], writer.given("i32", "first")
            )
        frames.pause(block)
        writer.do(f"ret i32 {wait.value}")

    blocks.emit(pause)
    for label in (finished, ABORT):
        writer.start(label)
        writer.do(f"ret i32 {Wait.DONE.value}")


def _callee(blocks: Blocks, functions: list[Function]) -> str:
    """A function that could not be inlined. Its locals go on the core's stack. Gives its header."""
    writer, function = blocks.writer, blocks.facts.function
    type = result_type(function)
    results = writer.slot(type)
    writer.store(type, "zeroinitializer", results)
    _start_alone(blocks)
    _find_thread(blocks)
    bottom = blocks.first.places.locals = writer.given("i64", "stack")
    top = writer.value(f"add i64 {bottom}, {blocks.first.places.local_bytes}")
    writer.store("i64", top, writer.field("stack"))
    outer_arrays = writer.given("i64", "local_arrays")
    blocks.first.places.list_local_arrays(outer_arrays)
    depth = writer.value(f"ptrtoint ptr {writer.value('call ptr @llvm.stacksave()')} to i64")
    has_room = writer.value(f"icmp ule i64 {top}, {writer.given('i64', 'stack_end')}")
    is_shallow = writer.value(f"icmp ugt i64 {depth}, {writer.given('i64', 'machine_stack_end')}")
    fits = writer.value(f"and i1 {has_room}, {is_shallow}")
    writer.branch(fits, blocks.label(function.blocks[0]), "%overflow", likely=True)
    writer.start("%overflow")
    blocks.first.effects.fail(_STACK_OVERFLOW, function.line, "true")

    def give(values: list[Lanes]) -> None:
        for index, lanes in enumerate(values):
            place = writer.value(f"getelementptr {type}, ptr {results}, i32 0, i32 {index}")
            writer.store(lanes.type.name, lanes.first, place)

    blocks.emit(lambda *_: None, give)
    writer.start(ABORT)
    writer.jump(blocks.label(None))
    writer.start(blocks.label(None))
    if blocks.facts.pointers.lost:
        writer.store("i64", outer_arrays, writer.field("local_arrays"))
    # Volatile, so that an endless recursion is not made into an endless loop.
    writer.store("volatile i64", bottom, writer.field("stack"))
    writer.do(f"ret {type} {writer.load(type, results)}")
    parameters = (f"{type} %parameter{index}" for index, type in enumerate(function.parameters))
    formals = ", ".join(["ptr %context", *parameters])
    return f"{type} {function_name(function, functions)}({formals})"
