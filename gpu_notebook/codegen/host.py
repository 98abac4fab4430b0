"""Prints kernels as C++ with explicit vectors, for this computer's CPU.

Every value is a vector along the kernel's last axis. A kernel becomes a function that does one of
its tasks; tasks are independent, and their number does not depend on the number of cores.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.printing import (
    COMPARISONS,
    INFIX,
    TYPES,
    Printer,
    header,
    identity,
    literal,
)
from gpu_notebook.support.integers import ceil_divide, next_power_of_two

# The C library's functions that whoever loads the code must put in `gn_libm_table()`.
LIBM = ("exp", "log", "log1p", "sin", "cos", "tanh", "erf", "pow")

_PIECE = 2048  # A long last axis is shared out in pieces of so many elements.
_TASK_WORK = 100_000  # Simple operations on elements; less is not worth another core.
_MAX_TASKS = 256
_MAX_LANES = 64
_MIN_STREAM = 1 << 20
_MAX_FLOAT_STEPS = 64  # A longer sum of float32 accumulates in float64.
_COSTLY = dict.fromkeys((*LIBM, "random"), 12)


def prelude() -> str:
    return header("lanes.h") + header("lanes_math.h")


def function(name: str, kernel: ir.Kernel, vector_bytes: int) -> str:
    printer = _HostPrinter(kernel, vector_bytes)
    printer.print_function(name)
    return printer.text()


def tasks(kernel: ir.Kernel) -> int:
    statements = list(kernel.statements())
    if any(isinstance(s, ir.Store) and s.adds for s in statements):
        return 1
    cost = sum(_COSTLY.get(s.op, 1) if isinstance(s, ir.Compute) else 1 for s in statements)
    work = math.prod(kernel.shape) // kernel.parts * cost
    return max(1, min(work // _TASK_WORK, _MAX_TASKS, _units(kernel, kernel.free)))


def _units(kernel: ir.Kernel, axes: Iterable[int]) -> int:
    """How many units some axes are shared out in: a piece along the last, else a position."""
    last = len(kernel.shape) - 1
    return math.prod(_pieces(kernel) if axis == last else kernel.shape[axis] for axis in axes)


def _piece(kernel: ir.Kernel) -> int:
    return 128 if kernel.reduced and not kernel.reduces_rows else _PIECE


def _pieces(kernel: ir.Kernel) -> int:
    return ceil_divide(kernel.shape[-1], _piece(kernel))


class _HostPrinter(Printer):
    def __init__(self, kernel: ir.Kernel, vector_bytes: int) -> None:
        super().__init__(kernel)
        dtypes = {getattr(statement, "dtype", "") for statement in kernel.statements()}
        widest = 8 if any(dtype.endswith("64") for dtype in dtypes) else 4
        # Several registers for each value hide the latency of long chains of arithmetic.
        ops = {s.op for s in kernel.statements() if isinstance(s, ir.Compute)}
        self._is_costly = bool(ops & _COSTLY.keys()) and kernel.shape[-1] >= 256
        registers = 8 if self._is_costly else 2
        most = min(registers * vector_bytes // widest, _MAX_LANES)
        self._lanes = min(most, next_power_of_two(kernel.shape[-1]))
        self._count = self._lanes  # The lanes in use; fewer at the end of the last axis.
        steps = kernel.count(kernel.reduced) // kernel.parts
        self._sums_wide = steps // (self._lanes if kernel.reduces_rows else 1) > _MAX_FLOAT_STEPS

    def print_function(self, name: str) -> None:
        kernel = self.kernel
        parameters = "const Strip& strip" if kernel.matmul else "i64 task"
        with self.block(f"EXPORT void {name}(void* const* buffers, {parameters})"):
            self.line(f"constexpr int L = {self._lanes};")
            for number, dtype in enumerate(kernel.buffers):
                self.line(f"auto* b{number} = ({TYPES[dtype]}*)buffers[{number}];")
            if kernel.matmul:
                self._print_strip()
            else:
                self._print_share(
                    kernel.free, "task", tasks(kernel), lambda: self._all(kernel.body)
                )

    def _print_strip(self) -> None:
        """The body for some rows of a product, which are fresh in the cache."""
        assert self.kernel.matmul is not None
        with self.block("for (i64 row = strip.row; row < strip.row + strip.rows; row++)"):
            self.unravel("row", range(self.last), self.kernel.shape, "i64")
            type = TYPES[self.kernel.matmul.dtype]
            self.line(
                f"auto* product = (const {type}*)strip.data + (row - strip.row) * strip.step;"
            )
            self._print_lanes("strip.start", "strip.end", lambda: self._all(self.kernel.body))

    def _print_share(
        self, axes: Sequence[int], share: str, shares: int, body: Callable[[], None]
    ) -> None:
        """A loop over one of several equal shares of some axes."""
        kernel, unit = self.kernel, "unit" if share == "task" else "step"
        units = _units(kernel, axes)
        start, end = "0", str(units)
        if shares > 1:
            start, end = f"{share} * {units} / {shares}", f"({share} + 1) * {units} / {shares}"
        with self.block(f"for (i64 {unit} = {start}; {unit} < {end}; {unit}++)"):
            if self.last not in axes:
                self.unravel(unit, axes, kernel.shape, "i64")
                body()
            elif (pieces := _pieces(kernel)) == 1:
                self.unravel(unit, axes[:-1], kernel.shape, "i64")
                self._print_lanes("0", str(kernel.shape[-1]), body)
            else:
                self.unravel(f"{unit} / {pieces}", axes[:-1], kernel.shape, "i64")
                self.line(f"i64 start = {unit} % {pieces} * {_piece(kernel)};")
                self.line(f"i64 end = smaller(start + {_piece(kernel)}, {kernel.shape[-1]});")
                self._print_lanes("start", "end", body)

    def _print_lanes(self, start: str, end: str, body: Callable[[], None]) -> None:
        """A loop along the last axis. Only its very end can be short of a whole vector."""
        position, length = f"i{self.last}", self.kernel.shape[-1]
        self.line(f"i64 {position} = {start};")
        if length >= self._lanes:
            with self.block(f"for (; {position} + L <= {end}; {position} += L)"):
                body()
        if length % self._lanes:
            self._count = length % self._lanes
            with self.block(f"if ({position} < {end})"):
                body()
            self._count = self._lanes

    def _all(self, statements: Iterable[ir.Statement]) -> None:
        for statement in statements:
            self._print(statement)

    def _print(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Load(buffer=buffer, access=access):
                if self._streams(access):
                    self.line(f"prefetch<L>(b{buffer} + {self.element(access)});")
                self._define(statement, self._touch("load", buffer, access))
            case ir.Position(access=access):
                self._define(
                    statement, f"{self.element(access)} + iota<L>() * {access.strides[-1]}"
                )
            case ir.Compute():
                self._define(statement, self._expression(statement))
            case ir.Check(_, _, value, lowest, length, buffer, site):
                arguments = f"{self._operand(value)}, {lowest}, {length}, b{buffer}, {site}"
                self._define(statement, f"check<{self._count}>({arguments})")
            case ir.Store(buffer, access, value, adds):
                verb = "add_to" if adds else "store"
                self.line(f"{self._touch(verb, buffer, access, self._operand(value))};")
            case ir.Reduce():
                self._print_fold(statement)
            case ir.Keep(name):
                self.line(f"kept{name}[slot] = v{name};")
            case ir.Recall(name):
                self._define(statement, f"kept{name}[slot]")
            case ir.Loop(body):
                self._print_loop(body)

    def _print_loop(self, body: Sequence[ir.Statement]) -> None:
        kernel = self.kernel
        folds = [statement for statement in body if isinstance(statement, ir.Reduce)]
        for fold in folds:
            start = self._operand(identity(fold.op, self._total_dtype(fold)))
            self.line(f"auto total{fold.name} = {start};")
        slots = kernel.count(kernel.reduced[:-1]) * ceil_divide(kernel.shape[-1], self._lanes)
        for kept in body:
            if isinstance(kept, ir.Keep):
                self.line(f"V<{TYPES[kept.dtype]}, L> kept{kept.name}[{slots}];")
        has_slots = any(isinstance(statement, ir.Keep | ir.Recall) for statement in body)

        def print_body() -> None:
            self._all(body)
            if has_slots:
                self.line("slot++;")

        with self.block("if (i64 slot = 0; true)" if has_slots else ""):
            self._print_share(kernel.reduced, f"i{kernel.reduced[0] - 1}", kernel.parts, print_body)
        for fold in folds:
            total = f"total{fold.name}"
            total = f"{fold.op}_across({total})" if kernel.reduces_rows else total
            self._define(fold, f"cast<{TYPES[fold.dtype]}>({total})")

    def _print_fold(self, fold: ir.Reduce) -> None:
        total, value = f"total{fold.name}", self._operand(fold.value)
        if self._total_dtype(fold) != fold.dtype:
            value = f"cast<f64>({value})"
        combined = f"{total} + {value}" if fold.op == "add" else f"op_{fold.op}({total}, {value})"
        if self._count < self._lanes and self.kernel.reduces_rows:
            combined = f"first<{self._count}, L>() ? {combined} : {total}"
        self.line(f"{total} = {combined};")

    def _total_dtype(self, fold: ir.Reduce) -> str:
        is_float_sum = (fold.op, fold.dtype) == ("add", "float32")
        return "float64" if is_float_sum and self._sums_wide else fold.dtype

    def _streams(self, access: ir.Access) -> bool:
        """Whether it reads a large array straight through, with much arithmetic in between."""
        is_straight = access.strides[-1] == 1 and access.index is None and not self.kernel.matmul
        moving = [n for n, stride in zip(self.kernel.shape, access.strides, strict=True) if stride]
        return is_straight and self._is_costly and math.prod(moving) >= _MIN_STREAM

    def _touch(self, verb: str, buffer: int, access: ir.Access, *values: str) -> str:
        arguments = [f"b{buffer} + {self.element(access)}", *values]
        if access.index is not None:
            arguments.append(f"{self._operand(access.index)} * {access.index_stride}")
        return f"{verb}<L, {self._count}, {access.strides[-1]}>({', '.join(arguments)})"

    def _expression(self, compute: ir.Compute) -> str:
        op, operands = compute.op, [self._operand(operand) for operand in compute.operands]
        if op in INFIX:
            return f" {INFIX[op]} ".join(operands)
        if op in COMPARISONS:
            return f"cast<bool>({f' {COMPARISONS[op]} '.join(operands)})"
        if op == "where":
            return "{} ? {} : {}".format(*operands)
        if op in ("product", "matmul"):
            return f"load<L, {self._count}, 1>(product + i{self.last} - strip.start)"
        result = f"<{TYPES[compute.dtype]}>" if op in ("astype", "random") else ""
        return f"op_{op}{result}({', '.join(operands)})"

    def _operand(self, operand: ir.Operand) -> str:
        if isinstance(operand, int):
            return f"v{operand}"
        return f"splat<{TYPES[operand.dtype]}, L>({literal(operand)})"

    def _define(
        self,
        value: ir.Load | ir.Position | ir.Compute | ir.Check | ir.Reduce | ir.Recall,
        expression: str,
    ) -> None:
        self.line(f"V<{TYPES[value.dtype]}, L> v{value.name} = {expression};")
