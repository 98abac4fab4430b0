"""Prints kernels as OpenCL C or WGSL, with no vectors and no operations on warps."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.printing import Printer, identity
from gpu_notebook.codegen.shells.base import FullShell, Printed
from gpu_notebook.codegen.teams import THREADS, farthest, geometry
from gpu_notebook.support.integers import ceil_divide

_MAX_GATHERED = 16  # A larger team first combines its values into so many.


def print_kernel(shell: FullShell) -> Printed:
    return _PortablePrinter(shell).print_entry()


class _PortablePrinter(Printer):
    def __init__(self, shell: FullShell) -> None:
        super().__init__(shell.kernel, depth=1)
        self._shell, self._language = shell, shell.language
        self._geometry = found = geometry(dataclasses.replace(self.kernel, is_aligned=False))
        # Spare blocks add less than 2**24 threads.
        counted = max(found.items * found.team, found.steps) + 2**24
        shell.reach(max(counted, farthest(self.kernel)))
        self._team, self._int = found.team, shell.type(shell.index)
        self._apart = 1 if self.kernel.reduces_rows else THREADS // found.team
        self._dtypes: dict[int, str] = {}
        self._in_loop = False

    def number(self, value: int) -> str:
        return self._shell.number(value)

    def print_entry(self) -> Printed:
        kernel, team, shell = self.kernel, self._team, self._shell
        slot = f"thread / {team}" if kernel.reduces_rows else f"thread % {THREADS // team}"
        self._let("wanted", f"block * {THREADS // team} + {slot}")
        self._let("items", self.number(self._geometry.items))
        tests = ["wanted < items"]
        tests += [] if kernel.guard is None else [shell.is_clear(kernel.guard)]
        self.line(self._language.let("live", "bool", " && ".join(tests)))
        if team == 1:
            self.line("if (!live) { return; }")
        else:  # Spare threads must still reach the barriers. They read what the last item does.
            self._let("member", f"thread / {self._apart} % {team}")
        self._let("item", "wanted" if team == 1 else "min(wanted, items - 1)")
        self._print_position("item", kernel.free)
        self._all(kernel.body)
        return shell.finish(self.text(), self._geometry.blocks)

    def _let(self, name: str, expression: str) -> None:
        self.line(self._shell.let(name, self._int, expression))

    def _print_position(self, flat: str, axes: Sequence[int]) -> None:
        lengths = [self.kernel.shape[axis] for axis in axes]
        for axis, text in zip(axes, self.positions(flat, lengths), strict=True):
            self._let(f"i{axis}", text)

    def _all(self, statements: Iterable[ir.Statement]) -> None:
        for statement in statements:
            self._print(statement)

    def _print(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Load(name, dtype, buffer, access):
                self._define(name, dtype, self._shell.load(buffer, self._element(access)))
            case ir.Position(name, dtype, access):
                self._let(f"at{name}", self.element(access))
                cast = self._language.compute("astype", dtype, [f"at{name}"], [self._shell.index])
                self._define(name, dtype, cast)
            case ir.Compute(name, dtype, op, operands):
                texts, dtypes = [*map(self._operand, operands)], [*map(self._dtype, operands)]
                self._define(name, dtype, self._shell.compute(op, dtype, texts, dtypes))
            case ir.Check():
                self._print_check(statement)
            case ir.Store():
                self._print_store(statement)
            case ir.Reduce(name, _, _, value):
                self._combine(statement, f"v{name}", self._operand(value))
            case ir.Keep(name):
                self.line(f"kept{name}[slot] = v{name};")
            case ir.Recall(name, dtype):
                self._define(name, dtype, f"kept{name}[slot]")
            case ir.Loop(body):
                self._print_loop(body)

    def _print_check(self, check: ir.Check) -> None:
        def apply(op: str, dtype: str, *operands: str) -> str:
            return self._language.compute(op, dtype, operands, ["int64"] * len(operands))

        def whole(number: int) -> str:
            return self._operand(ir.Constant("int64", str(number)))

        given, zero, length = f"given{check.name}", whole(0), whole(check.length)
        self.line(self._language.var(given, "int64", self._operand(check.value)))
        below, inside = apply("less", "bool", given, whole(check.lowest)), (given, length)
        with self.block(f"if (({below}) || !({apply('less', 'bool', *inside)}))"):
            self.line(self._shell.report(check.buffer, self.number(check.site), given))
            self.line(f"{given} = {zero};")
        with self.block(f"if ({apply('less', 'bool', given, zero)})"):
            self.line(f"{given} = {apply('add', 'int64', given, length)};")
        self._define(check.name, check.dtype, given)

    def _print_store(self, store: ir.Store) -> None:
        write = self._shell.add if store.adds else self._shell.store
        text = write(store.buffer, self._element(store.access), self._operand(store.value))
        if self._team == 1 or self._in_loop:
            self.line(text)
            return
        with self.block("if (live && member == 0)"):
            self.line(text)

    def _print_loop(self, body: Sequence[ir.Statement]) -> None:
        kernel, team, shell = self.kernel, self._team, self._shell
        folds = [statement for statement in body if isinstance(statement, ir.Reduce)]
        for fold in folds:
            self._dtypes[fold.name] = fold.dtype
            start = self._language.literal(identity(fold.op, fold.dtype))
            self.line(self._language.var(f"v{fold.name}", fold.dtype, start))
        slots = ceil_divide(ceil_divide(self._geometry.steps, kernel.parts), team)
        for keep in body:
            if isinstance(keep, ir.Keep):
                self.line(shell.array(f"kept{keep.name}", shell.type(keep.dtype), slots))
        self._in_loop = True
        with self.block(shell.counting("slot", self.number(slots))):
            step = "slot" if team == 1 else f"slot * {team} + member"
            if kernel.parts > 1:
                step = f"i{kernel.reduced[0] - 1} * {self.number(slots * team)} + {step}"
            self._let("stop", step)
            with self.block(f"if (live && stop < {self.number(self._geometry.steps)})"):
                self._print_position("stop", kernel.reduced)
                self._all(body)
        self._in_loop = False
        if team > 1:
            self._print_across(folds)

    def _print_across(self, folds: Sequence[ir.Reduce]) -> None:
        """Combine each fold over the team, and give all members the result."""
        shell, gathered = self._shell, min(self._team, _MAX_GATHERED)
        for fold in folds:
            total = f"v{fold.name}"
            shared = shell.share(f"shared_{fold.dtype}", shell.type(fold.dtype), THREADS)
            self.line(f"{shared}[thread] = {total};")
            self.line(shell.barrier)
            if self._team > gathered:
                with self.block(f"if (member < {gathered})"):
                    self._gather(fold, shared, "thread", self._team // gathered, gathered)
                    self.line(f"{shared}[thread] = {total};")
                self.line(shell.barrier)
            self._gather(fold, shared, f"thread - member * {self._apart}", gathered, 1)
            self.line(shell.barrier)

    def _gather(self, fold: ir.Reduce, shared: str, first: str, count: int, members: int) -> None:
        self.line(f"v{fold.name} = {shared}[{first}];")
        with self.block(self._shell.counting("other", count - 1)):
            other = f"{shared}[{first} + (other + 1) * {members * self._apart}]"
            self._combine(fold, f"v{fold.name}", other)

    def _combine(self, fold: ir.Reduce, total: str, value: str) -> None:
        combined = self._language.compute(fold.op, fold.dtype, [total, value], [fold.dtype] * 2)
        self.line(f"{total} = {combined};")

    def _element(self, access: ir.Access) -> str:
        if access.index is None:
            return self.element(access)
        index = self._shell.offset(self._operand(access.index))
        return f"{self.element(access)} + {index} * {self.number(access.index_stride)}"

    def _operand(self, operand: ir.Operand) -> str:
        if isinstance(operand, int):
            return f"v{operand}"
        return (self._shell.lifted if self._shell.lifts else self._language.literal)(operand)

    def _dtype(self, operand: ir.Operand) -> str:
        return self._dtypes[operand] if isinstance(operand, int) else operand.dtype

    def _define(self, name: int, dtype: str, expression: str) -> None:
        self._dtypes[name] = dtype
        self.line(self._language.let(f"v{name}", dtype, expression))
