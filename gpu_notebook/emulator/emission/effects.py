"""Instructions that involve other threads, other functions or the runtime."""

from __future__ import annotations

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.shapes import Shape
from gpu_notebook.emulator.emission.guesses import Guessed
from gpu_notebook.emulator.emission.lane_loops import Row, Scalars, each_lane
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.emission.libm import call_libm
from gpu_notebook.emulator.emission.marks import emit_for_marks
from gpu_notebook.emulator.emission.screens import emit_screen
from gpu_notebook.emulator.emission.tables import MISSED_GRID_SYNC, Site, Tables
from gpu_notebook.emulator.emission.writer import ABORT
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import TRUE, Failure, Function, Instruction
from gpu_notebook.emulator.types import I64


def function_name(function: Function, functions: list[Function]) -> str:
    return f"@function{functions.index(function)}"


def result_type(function: Function) -> str:
    return f"{{{', '.join(type.name for type in function.results)}}}"


class Effects:
    def __init__(self, vectors: Vectors, tables: Tables, functions: list[Function]) -> None:
        self._vectors, self._writer = vectors, vectors.writer
        self._tables, self._functions = tables, functions

    def emit(
        self, value: Instruction, shape: Shape, operands: list[Lanes], mask: str
    ) -> Lanes | None:
        """Gives the result, if there is one."""
        writer, tables = self._writer, self._tables

        def hand_over(*rows: str) -> str:
            self._vectors.hand_over(rows, operands)
            return self._vectors.mask_argument(mask)

        # These go to the runtime, which works lane by lane.
        match value:
            case ops.Libm():
                return call_libm(self._vectors, tables, value, shape, operands, mask)
            case ops.Print():
                site = tables.add_site(Site(value.line, "print", 1))
                lanes = hand_over("offsets", "others")
                writer.go_on_if(writer.call("i1", "print", f"i32 {site}", lanes), ABORT)
            case ops.Service(service, call):
                site = tables.add_site(Site(value.line, service=service, call=call))
                numbers = f"i32 {service.value}", f"i32 {site}", hand_over("offsets", "values")
                writer.go_on_if(writer.call("i1", "serve", *numbers), ABORT)
            case ops.Call(callee) if self._vectors.count > 1:
                return Lanes(value.type, shape, self._call_by_lane(callee, operands, mask))
            case ops.Result(position) if self._vectors.count > 1:
                return Lanes(value.type, shape, (operands[0].parts[position],))
            case _:
                scalar = self._for_the_gang(value, operands, mask)
                return None if scalar is None else Lanes(value.type, shape, (scalar,))
        return self._vectors.take_back(value.type, shape, mask)

    def _for_the_gang(self, value: Instruction, operands: list[Lanes], mask: str) -> str | None:
        """An operation whose result, if it has one, is the same in all lanes."""
        writer, tables = self._writer, self._tables
        match value:
            case ops.Require():
                self._require(value, operands, mask)
            case ops.Fence(is_global) if tables.is_checked:
                tables.has_fences = True
                writer.call("void", "fence", f"i32 {int(is_global)}")
            case ops.Fence(is_global=True):
                writer.do("fence seq_cst")
            case ops.Fence():
                pass  # A block runs on one core.
            case ops.TrackCopies(step):
                if tables.is_checked:
                    writer.call("void", "copies", f"i32 {step.value}", _argument(operands[0]))
            case ops.Lock(operands=[flag]):
                self._lock(flag == TRUE)
            case ops.BadIndex():
                writer.call("void", "index", f"i32 {tables.add_site(Site(value.line))}")
            case ops.Derived():
                site = tables.add_site(Site(value.line))
                writer.call("void", "derived", f"i32 {site}", *map(_argument, operands))
                self._stop_if_failed()
            case ops.Spend(steps):
                self._spend(steps)
            case ops.Origin() | ops.Declare() | ops.Tell() | ops.Spoil() | ops.Told():
                return emit_for_marks(writer, tables, value, [lanes.first for lanes in operands])
            case ops.Screen():
                emit_screen(self._vectors, tables, value, operands, mask)
            case ops.Probe():
                self._probe(value, operands, mask)
            case ops.Clock(delay):
                return writer.call("i64", "clock", f"i32 {delay}")
            case ops.Tally():
                self._tally(operands[0], mask)
            case ops.Tallied():
                return writer.load("i32", writer.field("tallied"))
            case ops.GridArrival():
                self._arrive(value, mask)
            case ops.Offer(operation):
                writer.store("i32", str(operation.value), self._thread("operation"))
                for name, lanes in zip(("mask", "value", "b", "c"), operands, strict=False):
                    writer.store("i32", lanes.first, self._thread(name))
            case ops.Answer():
                return writer.load("i32", self._thread("answer"))
            case ops.Call(callee):
                return self._call(callee, [lanes.first for lanes in operands])
            case ops.Result(position, operands=[ops.Call(callee)]):
                results = f"{result_type(callee)} {operands[0].first}"
                return writer.value(f"extractvalue {results}, {position}")
            case _:
                raise NotImplementedError(value.mnemonic)
        return None

    def fail(self, failure: Failure, line: int | None, mask: str, *numbers: Lanes) -> None:
        site = self._tables.add_site(Site(line, failure=failure))
        lanes = self._vectors.mask_argument(mask)
        facts = [f"i64 {self._vectors.any_active(mask, number)}" for number in numbers]
        self._writer.call("void", "fail", f"i32 {site}", lanes, *(facts or ["i64 0"] * 2))
        self._writer.jump(ABORT)

    def _require(self, value: ops.Require, operands: list[Lanes], mask: str) -> None:
        writer, word, (holds, *numbers) = self._writer, self._vectors.mask_type, operands
        fine, faulty = writer.name("l"), writer.name("l")
        if isinstance(holds, Guessed) and holds.guess.first == "true":
            doubtful = writer.name("l")
            writer.branch(holds.is_right, fine, doubtful, likely=True)
            writer.start(doubtful)
        failing = writer.value(f"xor {word} {self._vectors.to_mask(holds)}, -1")
        failing = writer.value(f"and {word} {failing}, {mask}")
        writer.branch(writer.value(f"icmp eq {word} {failing}, 0"), fine, faulty, likely=True)
        writer.start(faulty)
        self.fail(value.failure, value.line, failing, *numbers)
        writer.start(fine)

    def _lock(self, takes: bool) -> None:
        writer = self._writer
        if self._tables.is_checked:  # It runs on one core, and may stop anywhere.
            return
        if not takes:
            writer.do("store atomic i32 0, ptr @lock seq_cst, align 4")
            return
        again = writer.name("l")
        writer.jump(again)
        writer.start(again)
        was_held = writer.value("atomicrmw xchg ptr @lock, i32 1 seq_cst")
        writer.go_on_if(writer.value(f"icmp eq i32 {was_held}, 0"), again)

    def _spend(self, steps: int) -> None:
        writer, place = self._writer, self._writer.field("steps")
        left = writer.value(f"sub i64 {writer.load('i64', place)}, {steps}")
        writer.store("i64", left, place)
        is_over = writer.value(f"icmp slt i64 {left}, 0")
        over, onward = writer.name("l"), writer.name("l")
        writer.branch(is_over, over, onward, likely=False)
        writer.start(over)
        writer.store("i32", "1", writer.field("failed"))
        writer.jump(ABORT)
        writer.start(onward)

    def _probe(self, probe: ops.Probe, operands: list[Lanes], mask: str) -> None:
        writer, probes = self._writer, self._tables.probes
        active = self._vectors.mask_argument(mask)
        for lanes in operands:
            if lanes.type == I64:
                self._vectors.hand_over(["offsets"], [lanes])
            else:
                active = _argument(lanes)
        place = abi.Mailbox.launch.offset + abi.Launch.profiler.offset
        entry = writer.once(f"load ptr, ptr {writer.given_in('ptr', 'mailbox', place)}")
        number = probes.setdefault(probe, len(probes))
        writer.do(f"call void {entry}(ptr %context, i32 {number}, {active})")

    def _tally(self, flag: Lanes, mask: str) -> None:
        writer, vectors = self._writer, self._vectors
        votes = vectors.mask_argument(vectors.active_where(flag, mask))
        count = writer.value(f"call i32 @llvm.ctpop({votes})")
        total = writer.value(f"add i32 {writer.load('i32', writer.field('tally'))}, {count}")
        writer.store("i32", total, writer.field("tally"))

    def _arrive(self, arrival: Instruction, mask: str) -> None:
        writer, emit = self._writer, self._writer.value
        site = self._tables.add_site(Site(arrival.line, failure=MISSED_GRID_SYNC))
        writer.store("i32", str(site + 1), writer.field("grid_site"))
        starts_block = emit(f"icmp eq i32 {writer.load('i32', writer.field('first'))}, 0")
        lane_0 = emit(f"and {self._vectors.mask_argument(mask)}, 1")
        leader = emit(f"select i1 {starts_block}, i32 {lane_0}, i32 0")
        place = writer.field("leader_has_arrived")
        writer.store("i32", emit(f"or i32 {writer.load('i32', place)}, {leader}"), place)

    def _thread(self, name: str) -> str:
        frame, offset = self._writer.given("ptr", "frames"), getattr(abi.Thread, name).offset
        return self._writer.once(f"getelementptr i8, ptr {frame}, i64 {offset}")

    def _call_by_lane(self, callee: Function, operands: list[Lanes], mask: str) -> tuple[str, ...]:
        """Each is a thread that runs alone until it returns. Gives a vector for each result."""
        writer, vectors, place = self._writer, self._vectors, self._writer.field("first")
        arguments, rows = Scalars(vectors, operands), [Row(vectors, x) for x in callee.results]
        first = writer.load("i32", place)
        with each_lane(vectors, mask) as lane:
            writer.store("i32", writer.value(f"add i32 {first}, {lane}"), place)
            results = f"{result_type(callee)} {self._call(callee, arguments.of(lane))}"
            for position, row in enumerate(rows):
                row.write(lane, writer.value(f"extractvalue {results}, {position}"))
        writer.store("i32", first, place)
        return tuple(row.read_all() for row in rows)

    def _call(self, callee: Function, scalars: list[str]) -> str:
        writer, name = self._writer, function_name(callee, self._functions)
        typed = (f"{type} {x}" for type, x in zip(callee.parameters, scalars, strict=True))
        arguments = ", ".join(["ptr %context", *typed])
        results = writer.value(f"call {result_type(callee)} {name}({arguments})")
        self._stop_if_failed()
        return results

    def _stop_if_failed(self) -> None:
        failed = self._writer.load("i32", self._writer.field("failed"))
        self._writer.go_on_if(self._writer.value(f"icmp eq i32 {failed}, 0"), ABORT)


def _argument(lanes: Lanes) -> str:
    return f"{lanes.type} {lanes.first}"
