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
from gpu_notebook.emulator.emission.blocks import FINISHED, Blocks
from gpu_notebook.emulator.emission.effects import function_name, result_type
from gpu_notebook.emulator.emission.frames import ENDED, Frames
from gpu_notebook.emulator.emission.lanes import Lanes
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.emission.writer import ABORT, ATTRIBUTES, METADATA
from gpu_notebook.emulator.ir.nodes import Block, Failure, Function
from gpu_notebook.emulator.lowering.grids import wants_cooperation
from gpu_notebook.emulator.types import FLOAT, I32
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
    for facts in all_facts:
        blocks = Blocks(facts, functions, tables, target)
        blocks.memory.notes_changes = spins
        blocks.writer.start("%start")
        if facts.function is not functions[0]:
            header = f"internal {_callee(blocks, functions)}"
        elif facts.gang.lanes == 1:
            _thread(blocks)
            header = f"{export}i32 @gn_kernel(ptr %context)"
        else:
            _Lockstep(blocks).emit()
            header = f"{export}void @gn_kernel(ptr %context)"
        lines += [f"define {header} {ATTRIBUTES} {{", "entry:", *blocks.writer.prologue]
        lines += ["br label %start", *blocks.writer.body, "}"]
        lines += [*blocks.exchanges.definitions, *blocks.memory.definitions.values()]
    return "\n".join(lines)


def _start_alone(blocks: Blocks) -> None:
    writer = blocks.writer
    number = writer.given("i32", "first")
    blocks.places.thread["laneid"] = writer.value(f"urem i32 {number}, {WARP}")
    writer.store("i1", "true", blocks.active[1])


def _thread(blocks: Blocks) -> None:
    """Runs one thread up to its next pause, and returns an abi.Wait."""
    writer, frames, function = blocks.writer, Frames(blocks), blocks.facts.function
    frames.frame = writer.given("ptr", "frames")
    blocks.places.locals = writer.given("i64", "locals")
    blocks.places.list_local_arrays()
    _start_alone(blocks)
    frames.dispatch(writer.load("i32", frames.frame), blocks.label(function.blocks[0]), FINISHED)

    spin_loops = progress.loops_at_polls(function)

    def pause(block: Block, wait: Wait) -> None:
        if block in spin_loops:
            progress.note_round(writer, blocks.tables, spin_loops[block])
        frames.save(block)
        writer.do(f"ret i32 {wait.value}")

    blocks.emit(pause, lambda _: None)
    for label in (FINISHED, ABORT):
        writer.start(label)
        writer.do(f"ret i32 {Wait.DONE.value}")


def _callee(blocks: Blocks, functions: list[Function]) -> str:
    """A function that could not be inlined. Its locals go on the core's stack. Gives its header."""
    writer, function = blocks.writer, blocks.facts.function
    type = result_type(function)
    results = writer.slot(type)
    writer.store(type, "zeroinitializer", results)
    _start_alone(blocks)
    bottom = blocks.places.locals = writer.given("i64", "stack")
    top = writer.value(f"add i64 {bottom}, {blocks.places.local_bytes}")
    writer.store("i64", top, writer.field("stack"))
    outer_arrays = writer.given("i64", "local_arrays")
    blocks.places.list_local_arrays(outer_arrays)
    depth = writer.value(f"ptrtoint ptr {writer.value('call ptr @llvm.stacksave()')} to i64")
    has_room = writer.value(f"icmp ule i64 {top}, {writer.given('i64', 'stack_end')}")
    is_shallow = writer.value(f"icmp ugt i64 {depth}, {writer.given('i64', 'machine_stack_end')}")
    fits = writer.value(f"and i1 {has_room}, {is_shallow}")
    writer.branch(fits, blocks.label(function.blocks[0]), "%overflow", likely=True)
    writer.start("%overflow")
    blocks.effects.fail(_STACK_OVERFLOW, function.line, "true")

    def give(values: list[Lanes]) -> None:
        for index, lanes in enumerate(values):
            place = writer.value(f"getelementptr {type}, ptr {results}, i32 0, i32 {index}")
            writer.store(lanes.type.name, lanes.first, place)

    blocks.emit(lambda *_: None, give)
    writer.start(ABORT)
    writer.jump(FINISHED)
    writer.start(FINISHED)
    if blocks.facts.pointers.lost:
        writer.store("i64", outer_arrays, writer.field("local_arrays"))
    # Volatile, so that an endless recursion is not made into an endless loop.
    writer.store("volatile i64", bottom, writer.field("stack"))
    writer.do(f"ret {type} {writer.load(type, results)}")
    parameters = (f"{type} %parameter{index}" for index, type in enumerate(function.parameters))
    formals = ", ".join(["ptr %context", *parameters])
    return f"{type} {function_name(function, functions)}({formals})"


class _Lockstep:
    """Runs a whole block: each gang in turn up to its next barrier, until none is left waiting."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self._writer, self._gang = blocks, blocks.writer, blocks.facts.gang
        self._frames = Frames(blocks)
        names = ("x", "y", "z", "first", "number", "is_waiting", "has_begun")
        self._slots = {name: self._writer.slot("i32") for name in names}
        self._width, self._height, depth = map(blocks.places.size, ("ntid.x", "ntid.y", "ntid.z"))
        plane = self._writer.once(f"mul i32 {self._width}, {self._height}")
        self._threads = self._writer.once(f"mul i32 {plane}, {depth}")

    def _get(self, name: str) -> str:
        return self._writer.load("i32", self._slots[name])

    def _set(self, **values: str) -> None:
        for name, value in values.items():
            self._writer.store("i32", value, self._slots[name])

    def emit(self) -> None:
        writer = self._writer
        may_resume = self._blocks.tables.wants_cooperation
        self._set(has_begun=writer.given("i32", "has_begun") if may_resume else "0")
        writer.jump("%round")
        writer.start("%round")
        self._set(x="0", y="0", z="0", first="0", number="0", is_waiting="0")
        writer.jump("%gang")
        writer.start("%gang")
        self._start_gang()
        self._blocks.emit(self._pause, lambda _: None)
        writer.start(FINISHED)
        if self._frames.pauses:
            writer.store("i32", str(ENDED), self._frames.frame)
        writer.jump("%next")
        writer.start("%next")
        self._next_gang()
        self._next_round()
        writer.start(ABORT)
        writer.do("ret void")

    def _pause(self, block: Block, wait: Wait) -> None:
        self._frames.save(block)
        self._set(is_waiting="1")
        self._writer.jump("%next")

    def _start_gang(self) -> None:
        writer, blocks, frames = self._writer, self._blocks, self._frames
        emit, first = writer.value, self._get("first")
        writer.store("i32", first, writer.field("first"))
        blocks.places.thread = {"laneid": "0", **self._thread_indices(first)}
        number = emit(f"zext i32 {self._get('number')} to i64") if frames.pauses else "0"
        own_locals = emit(f"mul i64 {number}, {blocks.places.local_bytes}")
        blocks.places.locals = emit(f"add i64 {writer.given('i64', 'locals')}, {own_locals}")
        blocks.places.list_local_arrays()
        own_frame = emit(f"mul i64 {number}, {blocks.tables.frame_bytes}")
        all_frames = writer.given("ptr", "frames")
        frames.frame = emit(f"getelementptr i8, ptr {all_frames}, i64 {own_frame}")
        blocks.forget()
        has_begun = emit(f"icmp ne i32 {self._get('has_begun')}, 0")
        resume = emit(f"select i1 {has_begun}, i32 {writer.load('i32', frames.frame)}, i32 0")
        frames.dispatch(resume, "%begin", "%next")
        writer.start("%begin")
        bits = emit(f"shl i64 1, {emit(f'zext i32 {self._lane_count()} to i64')}")
        mask = emit(f"trunc i64 {emit(f'sub i64 {bits}, 1')} to {blocks.active[0]}")
        writer.store(blocks.active[0], mask, blocks.active[1])
        writer.jump(blocks.label(blocks.facts.function.blocks[0]))

    def _thread_indices(self, first: str) -> dict[str, str]:
        if self._gang.in_rows:
            return {f"tid.{axis}": self._get(axis) for axis in "xyz"}
        numbers = self._blocks.vectors.series(I32, first, 1)
        rows, x = self._divide(numbers, self._width)
        z, y = self._divide(rows, self._height)
        return {"tid.x": x, "tid.y": y, "tid.z": z}

    def _divide(self, numbers: str, divisor: str) -> tuple[str, str]:
        """Quotients and remainders. The numbers are small enough for floats."""
        vectors = self._blocks.vectors
        divisors = vectors.splat(I32, divisor)
        quotients = vectors.quotient(I32, FLOAT, True, numbers, divisors)
        return quotients, vectors.remainder(I32, quotients, numbers, divisors)

    def _lane_count(self) -> str:
        """How many of the running gang's lanes are threads."""
        if self._gang.is_always_full:
            return str(self._gang.lanes)
        end, start = (self._width, "x") if self._gang.in_rows else (self._threads, "first")
        left = self._writer.value(f"sub i32 {end}, {self._get(start)}")
        return self._writer.value(f"call i32 @llvm.umin(i32 {left}, i32 {self._gang.lanes})")

    def _next_gang(self) -> None:
        writer, emit = self._writer, self._writer.value
        first = emit(f"add i32 {self._get('first')}, {self._lane_count()}")
        x = emit(f"add i32 {self._get('x')}, {self._gang.lanes}")
        self._set(first=first, x=x, number=emit(f"add i32 {self._get('number')}, 1"))
        if self._gang.in_rows:
            writer.go_on_if(emit(f"icmp uge i32 {x}, {self._width}"), "%gang", likely=False)
            y = emit(f"add i32 {self._get('y')}, 1")
            wraps = emit(f"icmp eq i32 {y}, {self._height}")
            z = emit(f"add i32 {self._get('z')}, {emit(f'zext i1 {wraps} to i32')}")
            self._set(x="0", y=emit(f"select i1 {wraps}, i32 0, i32 {y}"), z=z)
        writer.go_on_if(emit(f"icmp uge i32 {first}, {self._threads}"), "%gang", likely=False)

    def _next_round(self) -> None:
        writer = self._writer
        is_waiting = writer.value(f"icmp ne i32 {self._get('is_waiting')}, 0")
        writer.go_on_if(is_waiting, ABORT, likely=False)
        self._set(has_begun="1")
        writer.store("i32", writer.load("i32", writer.field("tally")), writer.field("tallied"))
        writer.store("i32", "0", writer.field("tally"))
        if self._blocks.tables.syncs_grid:  # Then the runtime turns to the next block.
            site = writer.load("i32", writer.field("grid_site"))
            writer.go_on_if(writer.value(f"icmp eq i32 {site}, 0"), ABORT)
        writer.jump("%round")
