"""Instructions that involve other threads, other functions or the runtime."""

from __future__ import annotations

from gpu_notebook.cpu_runtime import abi
from gpu_notebook.emulator.analysis.shapes import Kind, Shape
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.emission.tables import Site, Tables
from gpu_notebook.emulator.emission.writer import ABORT
from gpu_notebook.emulator.ir.nodes import Failure, Function, Instruction
from gpu_notebook.emulator.types import I64


def function_name(function: Function, functions: list[Function]) -> str:
    return f"@function{functions.index(function)}"


def result_type(function: Function) -> str:
    return f"{{{', '.join(type.name for type in function.results)}}}"


class Effects:
    """`_name` emits the operation `name`, and gives its result if it has one."""

    def __init__(self, vectors: Vectors, tables: Tables, functions: list[Function]) -> None:
        self._vectors, self._writer = vectors, vectors.writer
        self._tables, self._functions = tables, functions

    def emit(
        self, value: Instruction, shape: Shape, operands: list[Lanes], mask: str
    ) -> Lanes | None:
        self._value, self._shape, self._mask = value, shape, mask
        result: Lanes | str | None = getattr(self, f"_{value.op}")(*operands)
        return Lanes(value.type, shape, (result,)) if isinstance(result, str) else result

    def fail(self, failure: Failure, line: int | None, mask: str) -> None:
        site = self._tables.add_site(Site(line, failure=failure))
        lanes = self._vectors.mask_argument(mask)
        self._writer.call("void", "fail", f"i32 {site}", lanes, "i64 0", "i64 0")
        self._writer.jump(ABORT)

    def _require(self, holds: Lanes) -> None:
        writer, word = self._writer, self._vectors.mask_type
        failing = writer.value(f"xor {word} {self._vectors.to_mask(holds)}, -1")
        failing = writer.value(f"and {word} {failing}, {self._mask}")
        fine, faulty = writer.name("l"), writer.name("l")
        writer.branch(writer.value(f"icmp eq {word} {failing}, 0"), fine, faulty, likely=True)
        writer.start(faulty)
        self.fail(self._value.detail, self._value.line, failing)
        writer.start(fine)

    def _fence(self) -> None:
        if self._tables.is_checked:
            self._tables.has_fences = True
            self._writer.call("void", "fence", f"i32 {int(self._value.detail)}")
        elif self._value.detail:  # A block runs on one core.
            self._writer.do("fence seq_cst")

    def _bad_index(self) -> None:
        self._writer.call("void", "index", f"i32 {self._tables.add_site(Site(self._value.line))}")

    def _probe(self, *operands: Lanes) -> None:
        writer, probes = self._writer, self._tables.probes
        mask = self._vectors.mask_argument(self._mask)
        for lanes in operands:
            if lanes.type == I64:
                self._vectors.hand_over("offsets", lanes)
            else:
                mask = f"i32 {lanes.first}"
        place = abi.Mailbox.launch.offset + abi.Launch.profiler.offset
        entry = writer.once(f"load ptr, ptr {writer.given_in('ptr', 'mailbox', place)}")
        number = probes.setdefault(self._value.detail, len(probes))
        writer.do(f"call void {entry}(ptr %context, i32 {number}, {mask})")

    def _clock(self) -> str:
        return self._writer.call("i64", "clock")

    def _tally(self, flag: Lanes) -> None:
        writer, vectors = self._writer, self._vectors
        votes = writer.value(f"and {vectors.mask_type} {vectors.to_mask(flag)}, {self._mask}")
        count = writer.value(f"call i32 @llvm.ctpop({vectors.mask_argument(votes)})")
        total = writer.value(f"add i32 {writer.load('i32', writer.field('tally'))}, {count}")
        writer.store("i32", total, writer.field("tally"))

    def _tallied(self) -> str:
        return self._writer.load("i32", self._writer.field("tallied"))

    def _by_runtime(self, rows: tuple[str, ...], operands: tuple[Lanes, ...]) -> str:
        for row, lanes in zip(rows, operands, strict=False):
            self._vectors.hand_over(row, lanes)
        return self._vectors.mask_argument(self._mask)

    def _results(self) -> Lanes:
        return self._vectors.take_back(self._value.type, self._shape, self._mask)

    def _warp(self, *operands: Lanes) -> Lanes | None:
        if self._value.detail is abi.Warp.SYNC:  # The lanes are together already.
            return None
        mask = self._by_runtime(("offsets", "values", "others", "thirds"), operands)
        self._writer.call("void", "warp", f"i32 {self._value.detail.value}", mask)
        return self._results()

    def _offer(self, *operands: Lanes) -> None:
        self._writer.store("i32", str(self._value.detail.value), self._thread("operation"))
        for name, lanes in zip(("mask", "value", "b", "c"), operands, strict=False):
            self._writer.store("i32", lanes.first, self._thread(name))

    def _answer(self) -> str:
        return self._writer.load("i32", self._thread("answer"))

    def _thread(self, name: str) -> str:
        frame, offset = self._writer.given("ptr", "frames"), getattr(abi.Thread, name).offset
        return self._writer.once(f"getelementptr i8, ptr {frame}, i64 {offset}")

    def _libm(self, *operands: Lanes) -> Lanes | str:
        writer, type = self._writer, self._value.type
        function = writer.given_in("ptr", "libm", 8 * self._tables.libm_index(self._value.detail))
        if self._shape.kind is Kind.UNIFORM:
            arguments = ", ".join(f"{type} {operand.first}" for operand in operands)
            return writer.value(f"call {type} {function}({arguments})")
        mask = self._by_runtime(("values", "others", "thirds"), operands)
        writer.call("void", "apply", f"ptr {function}", f"i32 {type.size}", mask)
        return self._results()

    def _print(self, *operands: Lanes) -> Lanes:
        site = self._tables.add_site(Site(self._value.line, "print", 1))
        mask = self._by_runtime(("offsets", "others"), operands)
        self._writer.go_on_if(self._writer.call("i1", "print", f"i32 {site}", mask), ABORT)
        return self._results()

    def _call(self, *operands: Lanes) -> str:
        writer, callee = self._writer, self._value.detail
        arguments = ", ".join(("ptr %context", *(f"{o.type} {o.first}" for o in operands)))
        name = function_name(callee, self._functions)
        results = writer.value(f"call {result_type(callee)} {name}({arguments})")
        failed = writer.load("i32", writer.field("failed"))
        writer.go_on_if(writer.value(f"icmp eq i32 {failed}, 0"), ABORT)
        return results

    def _result(self, results: Lanes) -> str:
        call = self._value.operands[0]
        assert isinstance(call, Instruction)
        type = result_type(call.detail)
        return self._writer.value(f"extractvalue {type} {results.first}, {self._value.detail}")
