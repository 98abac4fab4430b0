"""Prints kernels as CUDA C++.

A kernel becomes a `__device__` function of a block's number, so that one `__global__` function
can run it on a grid, or run several small ones in turn in a single block.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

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
from gpu_notebook.codegen.teams import THREADS, farthest, geometry
from gpu_notebook.support.integers import ceil_divide

OPTIONS = ("--fmad=false",)  # Each operation rounds, as it does when it runs alone.


def prelude() -> str:
    return f"{header('cuda.h')}\n{header('random.h')}"


def function(name: str, kernel: ir.Kernel) -> str:
    return _CudaPrinter(kernel).print_function(name)


def entry(
    name: str, buffers: Sequence[str], calls: Sequence[tuple[str, int, Sequence[int]]]
) -> str:
    """A `__global__` function that makes calls, each a name, its blocks and its buffers."""
    lines = []
    for callee, blocks, numbers in calls:
        arguments = "".join(f", b{number}" for number in numbers)
        for block in ["blockIdx.x"] if len(calls) == 1 else range(blocks):
            lines.append(f"  {callee}({block}{arguments});\n")
    body = "  __syncthreads();\n".join(lines)
    return f"ENTRY {name}({_parameters(buffers)}) {{\n{body}}}\n"


def for_any_size(kernel: ir.Kernel) -> tuple[str, bytes]:
    """An entry `run` whose last parameter holds its sizes and constants, and that parameter."""
    printer = _LiftingPrinter(kernel)
    text = printer.print_function("kernel")
    numbers = b"".join(printer.numbers)
    arguments = "".join(f", b{number}" for number in range(len(kernel.buffers)))
    return (
        f"struct Numbers {{ i64 at[{len(printer.numbers)}]; }};\n{text}"
        f"ENTRY run({_parameters(kernel.buffers)}, const Numbers n) {{\n"
        f"  kernel(blockIdx.x{arguments}, n);\n}}\n"
    ), numbers


def _parameters(buffers: Sequence[str]) -> str:
    return ", ".join(f"{TYPES[dtype]}* b{number}" for number, dtype in enumerate(buffers))


def _reach(kernel: ir.Kernel) -> int:
    """A bound on the numbers in index arithmetic."""
    return max(2 * math.prod(kernel.shape) // kernel.parts + THREADS, farthest(kernel))


class _CudaPrinter(Printer):
    more_parameters = ""

    def __init__(self, kernel: ir.Kernel) -> None:
        super().__init__(kernel)
        self._geometry = geometry(kernel)
        self._lanes, self._team = self._geometry.lanes, self._geometry.team
        self._shape = (*kernel.shape[:-1], kernel.shape[-1] // self._lanes)
        self._int = "i32" if _reach(kernel) < 2**31 else "i64"
        self._wide: set[int] = set()  # The values that have lanes.
        self._in_loop = False

    def print_function(self, name: str) -> str:
        kernel, team = self.kernel, self._team
        parameters = f"{self._int} block, {_parameters(kernel.buffers)}{self.more_parameters}"
        with self.block(f"INLINE void {name}({parameters})"):
            if kernel.guard is not None:
                self.line(f"if (b{kernel.guard}[0]) return;")
            slot, member = f"threadIdx.x / {team}", f"threadIdx.x % {team}"
            if not kernel.reduces_rows:
                slot, member = (
                    f"threadIdx.x % {THREADS // team}",
                    f"threadIdx.x / {THREADS // team}",
                )
            self.line(f"{self._int} item = block * {THREADS // team} + (int)({slot});")
            items = self.number(self._geometry.items)
            if team == 1:
                self.line(f"if (item >= {items}) return;")
            else:  # Spare threads must still reach the barriers.
                self.line(f"bool live = item < {items};")
                self.line(f"int member = {member};")
            self._print_position("item", kernel.free)
            self._all(kernel.body)
        return self.text()

    def _print_position(self, flat: str, axes: Sequence[int]) -> None:
        self.unravel(flat, axes, self._shape, self._int)
        if self.last in axes and self._lanes > 1:
            self.line(f"i{self.last} *= {self._lanes};")

    @property
    def _has_lanes(self) -> bool:
        return self._lanes > 1 and (self._in_loop or not self.kernel.reduces_rows)

    @property
    def _may_be_spare(self) -> bool:
        return self._team > 1 and not self._in_loop

    def _all(self, statements: Iterable[ir.Statement]) -> None:
        for statement in statements:
            self._print(statement)

    def _print(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Load():
                self._print_load(statement)
            case ir.Position(name, dtype, access):
                self._define(name, dtype, self._lane_element(access))
            case ir.Compute(name, dtype):
                self._define(name, dtype, self._expression(statement))
            case ir.Check(name, dtype, value, lowest, length, buffer, site):
                limits = f"{self.number(lowest)}, {self.number(length)}"
                self._define(
                    name, dtype, f"check({self._operand(value)}, {limits}, b{buffer}, {site})"
                )
            case ir.Store():
                self._print_store(statement)
            case ir.Reduce(name, _, op, value):
                total = self._operand(name)
                self._each(f"{total} = op_{op}({total}, {self._operand(value)});")
            case ir.Keep(name):
                self.line(f"kept{name}[slot] = v{name};")
            case ir.Recall(name):
                self.line(f"auto v{name} = kept{name}[slot];")
            case ir.Loop(body):
                self._print_loop(body)

    def _print_loop(self, body: Sequence[ir.Statement]) -> None:
        kernel, team = self.kernel, self._team
        folds = [statement for statement in body if isinstance(statement, ir.Reduce)]
        for fold in folds:
            self._define(fold.name, fold.dtype, _typed(identity(fold.op, fold.dtype)))
        self._in_loop = True
        share = ceil_divide(self._geometry.steps, kernel.parts)
        slots = ceil_divide(share, team)
        kept = [statement for statement in body if isinstance(statement, ir.Keep | ir.Recall)]
        for keep in kept:
            if isinstance(keep, ir.Keep):
                self.line(f"{self._type(keep.dtype)} kept{keep.name}[{slots}];")
        self.line("#pragma unroll" + ("" if kept else " 4"))
        with self.block(f"for (int slot = 0; slot < {self.number(slots)}; slot++)"):
            step = "slot" if team == 1 else f"slot * {team} + member"
            if kernel.parts > 1:
                step = f"i{kernel.reduced[0] - 1} * {self.number(slots * team)} + {step}"
            self.line(f"{self._int} step = {step};")
            with self.block(f"if ({self._inside(slots * team * kernel.parts)})"):
                self._print_position("step", kernel.reduced)
                self._all(body)
        self._in_loop = False
        apart = 1 if kernel.reduces_rows else THREADS // team
        for fold in folds if team > 1 else ():
            total = self._operand(fold.name)
            self._each(f"{total} = across<{team}, {apart}>({total}, COMBINE(op_{fold.op}));")

    def _inside(self, covered: int) -> str:
        """The condition for a step. Leaving it out lets the compiler overlap the steps' loads."""
        found = self._geometry
        tests = ["live"] * (found.team > 1 and found.items * found.team % THREADS != 0)
        tests += [f"step < {self.number(found.steps)}"] * (covered > found.steps)
        return " && ".join(tests) or "true"

    def _print_load(self, load: ir.Load) -> None:
        guard = "live ? {} : {}" if self._may_be_spare else "{}"
        if self._is_whole(load.access):
            self._wide.add(load.name)
            type = self._type(load.dtype)
            whole = f"*({type}*)(b{load.buffer} + {self.element(load.access)})"
            self.line(f"{type} v{load.name} = {guard.format(whole, f'{type}()')};")
        else:
            element = f"b{load.buffer}[{self._lane_element(load.access)}]"
            self._define(load.name, load.dtype, guard.format(element, 0))

    def _print_store(self, store: ir.Store) -> None:
        guard = "if (live && member == 0) " if self._may_be_spare else ""
        if self._is_whole(store.access) and store.value in self._wide:
            place = f"b{store.buffer} + {self.element(store.access)}"
            type = self._type(self.kernel.buffers[store.buffer])
            self.line(f"{guard}*({type}*)({place}) = v{store.value};")
            return
        element, value = (
            f"b{store.buffer}[{self._lane_element(store.access)}]",
            self._operand(store.value),
        )
        self._each(
            guard + (f"add_to(&{element}, {value});" if store.adds else f"{element} = {value};")
        )

    def _is_whole(self, access: ir.Access) -> bool:
        """Whether one aligned instruction moves all lanes."""
        aligned = all(n % self._lanes == 0 for n in (access.offset, *access.strides[:-1]))
        return self._has_lanes and aligned and access.strides[-1] == 1 and access.index is None

    def _lane_element(self, access: ir.Access) -> str:
        text = self.element(access)
        if self._has_lanes and access.strides[-1]:
            text += f" + lane * {self.number(access.strides[-1])}"
        if access.index is not None:
            text += f" + {self._operand(access.index)} * {self.number(access.index_stride)}"
        return text

    def _expression(self, compute: ir.Compute) -> str:
        op, operands = compute.op, [self._operand(operand) for operand in compute.operands]
        may_overflow = compute.dtype in ("int32", "int64") and op in ("add", "subtract", "multiply")
        if not may_overflow and (sign := INFIX.get(op) or COMPARISONS.get(op)):
            return f" {sign} ".join(operands)
        if op == "where":
            return "{} ? {} : {}".format(*operands)
        result = f"<{TYPES[compute.dtype]}>" if op in ("astype", "random") else ""
        return f"op_{op}{result}({', '.join(operands)})"

    def _operand(self, operand: ir.Operand) -> str:
        if isinstance(operand, ir.Constant):
            return self._constant(operand)
        return f"v{operand}[lane]" if operand in self._wide else f"v{operand}"

    def _constant(self, constant: ir.Constant) -> str:
        return _typed(constant)

    def _type(self, dtype: str) -> str:
        return f"Four<{TYPES[dtype]}>" if self._has_lanes else TYPES[dtype]

    def _define(self, name: int, dtype: str, expression: str) -> None:
        if self._has_lanes:
            self._wide.add(name)
            self.line(f"{self._type(dtype)} v{name}; EACH v{name}[lane] = {expression};")
        else:
            self.line(f"{TYPES[dtype]} v{name} = {expression};")

    def _each(self, text: str) -> None:
        self.line("EACH " * self._has_lanes + text)


def _typed(constant: ir.Constant) -> str:
    return f"{TYPES[constant.dtype]}({literal(constant)})"


class _LiftingPrinter(_CudaPrinter):
    """Prints the same text for kernels that differ only in their sizes and constants."""

    more_parameters = ", const Numbers& n"

    def __init__(self, kernel: ir.Kernel) -> None:
        super().__init__(kernel)
        self.numbers: list[bytes] = []

    def number(self, value: int) -> str:
        return f"({self._int}){self._lift(np.int64(value))}"

    def _constant(self, constant: ir.Constant) -> str:
        return f"from_bits<{TYPES[constant.dtype]}>({self._lift(constant.number())})"

    def _inside(self, covered: int) -> str:
        return "live && " * (self._team > 1) + f"step < {self.number(self._geometry.steps)}"

    def _lift(self, value: np.generic) -> str:
        self.numbers.append(value.tobytes().ljust(8, b"\0"))
        return f"n.at[{len(self.numbers) - 1}]"
