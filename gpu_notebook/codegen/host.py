"""Prints kernels as C++ with explicit vectors, for this computer's CPU.

Every value is a vector along the kernel's last axis. A kernel becomes a function that does one of
its tasks; tasks are independent, and their number does not depend on the number of cores. It has no
threads, so it takes a Kernel as it is, and none of the passes.

    over (100,)                     for (; i0 + L <= 100; i0 += L) {
      %0 = load b0 [i0]       ->      V<f32, L> v0 = load<L, 16, 1>(b0 + i0);
      %1 = exp %0                     V<f32, L> v1 = op_exp(v0);
      store b1 [i0] %1                store<L, 16, 1>(b1 + i0, v1);
                                    }  // and once more, for the last 4
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from importlib import resources

from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects import CUDA
from gpu_notebook.codegen.dialects.library import header
from gpu_notebook.codegen.lines import Lines
from gpu_notebook.support import dtypes
from gpu_notebook.support.integers import ceil_divide, next_power_of_two

# The C library's functions, which whoever loads the code must put in `gn_libm_table()`. They serve
# where lanes_math.h has no `op_NAME`, or that declines an argument.
LIBM = ("exp", "log", "log1p", "sin", "cos", "tanh", "erf", "pow")
_DOUBLES = "prelude/math_double.h"  # Which kernels use too.

# Round numbers, with what each trades off. No measurement that chose them is recorded.
_PIECE = 2048  # A long last axis is shared out in pieces of so many elements,
_COLUMN_PIECE = 128  # or of so many if each is a column to reduce.
_TASK_WORK = 100_000  # Simple operations on elements; less is not worth another core.
_MAX_TASKS = 256
_MAX_LANES = 64
_MIN_COSTLY_ROW = 256  # A shorter last axis would leave long vectors mostly empty.
_MIN_STREAM = 1 << 20  # Elements. A smaller array is likely in the cache, and needs no prefetch.
_MAX_FLOAT_STEPS = 64  # A longer sum of float32 accumulates in float64.
_COSTLY = dict.fromkeys((*LIBM, "random"), 12)  # In simple operations.


@functools.cache
def prelude() -> str:
    numbers = [x for x in dtypes.BY_SHORT.values() if x.is_integer or x.is_float]
    types = "".join(f"using {dtype.short} = {dtype.cpp};\n" for dtype in numbers)
    functions = f"enum Libm {{ {', '.join(map(str.upper, LIBM))}, LIBM_COUNT }};\n"
    doubles = resources.files("gpu_notebook").joinpath("emulator/include", _DOUBLES)
    maths = header("lanes_math.h").replace(f"#include <{_DOUBLES}>", doubles.read_text("utf-8"))
    return types + functions + header("host.h") + header("lanes.h") + maths


def function(name: str, kernel: ir.Kernel, vector_bytes: int) -> str:
    printer = _HostPrinter(kernel, vector_bytes)
    printer.print_function(name)
    return printer.text()


def lanes(kernel: ir.Kernel, vector_bytes: int) -> int:
    """The length of a kernel's vectors. A share of its last axis must start at a multiple of it."""
    sizes = [dtypes.of(s.dtype).size for s in kernel.statements() if hasattr(s, "dtype")]
    # Several registers for each value hide the latency of long chains of arithmetic.
    registers = 8 if _is_costly(kernel) else 2
    max_lanes = min(registers * vector_bytes // max([4, *sizes]), _MAX_LANES)
    return min(max_lanes, next_power_of_two(kernel.shape[-1]))


def _is_costly(kernel: ir.Kernel) -> bool:
    ops = {s.op for s in kernel.statements() if isinstance(s, ir.Compute)}
    return bool(ops & _COSTLY.keys()) and kernel.shape[-1] >= _MIN_COSTLY_ROW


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
    return _COLUMN_PIECE if kernel.reduced and not kernel.reduces_rows else _PIECE


def _pieces(kernel: ir.Kernel) -> int:
    return ceil_divide(kernel.shape[-1], _piece(kernel))


def _type(dtype: str) -> str:
    return dtypes.of(dtype).short


def _element(access: ir.Access) -> str:
    """Its number, apart from what an index adds."""
    strides = [(axis, stride) for axis, stride in enumerate(access.strides) if stride]
    terms = [f"i{axis}" if stride == 1 else f"i{axis} * {stride}" for axis, stride in strides]
    if access.offset or not terms:
        terms.append(str(access.offset))
    return " + ".join(terms)


class _HostPrinter(Lines):
    """The position along axis 2 is the variable `i2`, and value 5 is `v5`."""

    def __init__(self, kernel: ir.Kernel, vector_bytes: int) -> None:
        super().__init__()
        self._kernel, self._last = kernel, len(kernel.shape) - 1
        self._is_costly, self._lanes = _is_costly(kernel), lanes(kernel, vector_bytes)
        self._count = self._lanes  # The lanes in use; fewer at the end of the last axis.
        steps = kernel.count(kernel.reduced) // kernel.parts
        self._sums_wide = steps // (self._lanes if kernel.reduces_rows else 1) > _MAX_FLOAT_STEPS

    def print_function(self, name: str) -> None:
        kernel = self._kernel
        parameters = "const Strip& strip" if kernel.matmul else "i64 task"
        with self._block(f"EXPORT void {name}(void* const* buffers, {parameters})"):
            self.line(f"constexpr int L = {self._lanes};")
            for number, dtype in enumerate(kernel.buffers):
                self.line(f"auto* b{number} = ({_type(dtype)}*)buffers[{number}];")
            if kernel.matmul:
                self._print_strip()
            else:
                self._print_share(
                    kernel.free, "task", tasks(kernel), lambda: self._all(kernel.body)
                )

    def _block(self, head: str) -> AbstractContextManager[None]:
        return self.nested(f"{head} {{".lstrip())

    def _unravel(self, flat: str, axes: Sequence[int]) -> None:
        """Define the positions along some axes, from one number that counts them in C order."""
        for place, axis in enumerate(axes, 1):
            inside = self._kernel.count(axes[place:])
            text = flat if inside == 1 else f"{flat} / {inside}"
            wrap = f" % {self._kernel.shape[axis]}" if place > 1 else ""
            self.line(f"i64 i{axis} = {text}{wrap};")

    def _print_strip(self) -> None:
        """The body for some rows of a matmul, which are fresh in the cache."""
        assert self._kernel.matmul is not None
        with self._block("for (i64 row = strip.row; row < strip.row + strip.rows; row++)"):
            self._unravel("row", range(self._last))
            type = _type(self._kernel.matmul.dtype)
            self.line(f"auto* matmul = (const {type}*)strip.data + (row - strip.row) * strip.step;")
            self._print_lanes("strip.start", "strip.end", lambda: self._all(self._kernel.body))

    def _print_share(
        self, axes: Sequence[int], share: str, shares: int, body: Callable[[], None]
    ) -> None:
        """A loop over one of several equal shares of some axes."""
        kernel, unit = self._kernel, "unit" if share == "task" else "step"
        units = _units(kernel, axes)
        start, end = "0", str(units)
        if shares > 1:
            start, end = f"{share} * {units} / {shares}", f"({share} + 1) * {units} / {shares}"
        with self._block(f"for (i64 {unit} = {start}; {unit} < {end}; {unit}++)"):
            if self._last not in axes:
                self._unravel(unit, axes)
                body()
            elif (pieces := _pieces(kernel)) == 1:
                self._unravel(unit, axes[:-1])
                self._print_lanes("0", str(kernel.shape[-1]), body)
            else:
                self._unravel(f"{unit} / {pieces}", axes[:-1])
                self.line(f"i64 start = {unit} % {pieces} * {_piece(kernel)};")
                self.line(f"i64 end = smaller(start + {_piece(kernel)}, {kernel.shape[-1]});")
                self._print_lanes("start", "end", body)

    def _print_lanes(self, start: str, end: str, body: Callable[[], None]) -> None:
        """A loop along the last axis. Only its very end can be short of a whole vector."""
        position, length = f"i{self._last}", self._kernel.shape[-1]
        self.line(f"i64 {position} = {start};")
        if length >= self._lanes:
            with self._block(f"for (; {position} + L <= {end}; {position} += L)"):
                body()
        if length % self._lanes:
            self._count = length % self._lanes
            with self._block(f"if ({position} < {end})"):
                body()
            self._count = self._lanes

    def _all(self, statements: Iterable[ir.Statement]) -> None:
        for statement in statements:
            self._print(statement)

    def _print(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Load(name, dtype, buffer, access):
                if self._streams(access):
                    self.line(f"prefetch<L>(b{buffer} + {_element(access)});")
                self._define(name, dtype, self._touch("load", buffer, access))
            case ir.Position(name, dtype, access):
                self._define(name, dtype, f"{_element(access)} + iota<L>() * {access.strides[-1]}")
            case ir.Compute(name, dtype):
                self._define(name, dtype, self._expression(statement))
            case ir.Check(name, dtype, value, lowest, length, buffer, site):
                arguments = f"{self._operand(value)}, {lowest}, {length}, b{buffer}, {site}"
                self._define(name, dtype, f"check<{self._count}>({arguments})")
            case ir.Store(buffer, access, value, adds):
                verb = "add_to" if adds else "store"
                self.line(f"{self._touch(verb, buffer, access, self._operand(value))};")
            case ir.Reduce():
                self._print_reduction(statement)
            case ir.Keep(name):
                self.line(f"kept{name}[slot] = v{name};")
            case ir.Recall(name, dtype):
                self._define(name, dtype, f"kept{name}[slot]")
            case ir.Loop(body):
                self._print_loop(body)

    def _print_loop(self, body: Sequence[ir.Statement]) -> None:
        kernel = self._kernel
        reductions = [statement for statement in body if isinstance(statement, ir.Reduce)]
        for reduction in reductions:
            start = self._operand(ir.identity(reduction.op, self._total_dtype(reduction)))
            self.line(f"auto total{reduction.name} = {start};")
        slots = kernel.count(kernel.reduced[:-1]) * ceil_divide(kernel.shape[-1], self._lanes)
        for kept in body:
            if isinstance(kept, ir.Keep):
                self.line(f"V<{_type(kept.dtype)}, L> kept{kept.name}[{slots}];")
        has_slots = any(isinstance(statement, ir.Keep | ir.Recall) for statement in body)

        def print_body() -> None:
            self._all(body)
            if has_slots:
                self.line("slot++;")

        with self._block("if (i64 slot = 0; true)" if has_slots else ""):
            self._print_share(kernel.reduced, f"i{kernel.reduced[0] - 1}", kernel.parts, print_body)
        for each in reductions:
            total = f"total{each.name}"
            total = f"{each.op}_across({total})" if kernel.reduces_rows else total
            self._define(each.name, each.dtype, f"cast<{_type(each.dtype)}>({total})")

    def _print_reduction(self, reduction: ir.Reduce) -> None:
        total, value = f"total{reduction.name}", self._operand(reduction.value)
        if self._total_dtype(reduction) != reduction.dtype:
            value = f"cast<f64>({value})"
        op = reduction.op
        combined = f"{total} + {value}" if op == "add" else f"op_{op}({total}, {value})"
        if self._count < self._lanes and self._kernel.reduces_rows:
            combined = f"first<{self._count}, L>() ? {combined} : {total}"
        self.line(f"{total} = {combined};")

    def _total_dtype(self, reduction: ir.Reduce) -> str:
        is_float_sum = (reduction.op, reduction.dtype) == ("add", "float32")
        return "float64" if is_float_sum and self._sums_wide else reduction.dtype

    def _streams(self, access: ir.Access) -> bool:
        """Whether it reads a large array straight through, with much arithmetic in between."""
        is_straight = access.strides[-1] == 1 and access.index is None and not self._kernel.matmul
        moving = [n for n, stride in zip(self._kernel.shape, access.strides, strict=True) if stride]
        return is_straight and self._is_costly and math.prod(moving) >= _MIN_STREAM

    def _touch(self, verb: str, buffer: int, access: ir.Access, *values: str) -> str:
        arguments = [f"b{buffer} + {_element(access)}", *values]
        if access.index is not None:
            arguments.append(f"{self._operand(access.index)} * {access.index_stride}")
        return f"{verb}<L, {self._count}, {access.strides[-1]}>({', '.join(arguments)})"

    def _expression(self, compute: ir.Compute) -> str:
        op, operands = compute.op, [self._operand(operand) for operand in compute.operands]
        if op in ir.OPERATORS:
            text = f" {ir.OPERATORS[op]} ".join(operands)
            return f"cast<bool>({text})" if op in ir.COMPARISONS else text
        if op == "where":
            return "{} ? {} : {}".format(*operands)
        if op == "matmul":
            return f"load<L, {self._count}, 1>(matmul + i{self._last} - strip.start)"
        result = f"<{_type(compute.dtype)}>" if op in ("astype", "random") else ""
        has_own = f" op_{op}(" in prelude()
        if op in LIBM and not has_own:
            return f"libm({op.upper()}, {', '.join(operands)})"
        name = f"op_{op}" if has_own else f"__builtin_elementwise_{op}"
        return f"{name}{result}({', '.join(operands)})"

    def _operand(self, operand: ir.Operand) -> str:
        if isinstance(operand, int):
            return f"v{operand}"
        return f"splat<{_type(operand.dtype)}, L>({CUDA.literal(operand)})"

    def _define(self, name: int, dtype: str, expression: str) -> None:
        self.line(f"V<{_type(dtype)}, L> v{name} = {expression};")
