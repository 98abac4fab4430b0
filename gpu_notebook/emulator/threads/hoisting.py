"""Checking the accesses of a whole loop before it starts."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import NamedTuple

from gpu_notebook.emulator.analysis.addresses import as_sum, is_widening
from gpu_notebook.emulator.analysis.loops import Loop, find_loops, invariant_steps
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Instruction, Kernel, Value, constant
from gpu_notebook.emulator.threads.vectors import long_loops
from gpu_notebook.emulator.types import BOOL, I32, I64

_MAX_SIZE = 200  # Of a loop, in instructions.
# Within these, no product of a step and a number of rounds overflows.
_MAX_STEP, _MAX_ROUNDS = 1 << 24, 1 << 32


class Counting(NamedTuple):
    counter: nodes.Phi
    test: ops.Compare
    increment: ops.Arithmetic


def hoist_checks(kernel: Kernel) -> None:
    """An inner loop that counts up by one gets a copy without checks, which LLVM can vectorise.

    The copy runs all rounds if each access is in bounds in the first and the last, and else none.
    The loop itself then runs those that are left, and so finds any fault. Loops must be regular.

    For `for (int i = 0; i < n; i++) a[i] = 1;`

          store %6, 1 [alignment=4]

    becomes

          store %40, 1 [alignment=4, width=1, is_in_bounds]
          ...
          store %46, 1 [alignment=4]
    """
    function, loops = kernel.entry, find_loops(kernel.entry)
    outer = {loop.parent for loop in loops.all}
    for loop in long_loops(kernel, loops):
        if loop not in outer and (found := counting(loop)):
            _Hoisting(function, loop, found).run()


def counting(loop: Loop) -> Counting | None:
    """If it counts up to a fixed bound, with no other way out and nothing else in its test."""
    header, inside = loop.header, _instructions(loop)
    exits = [block for block in loop.blocks if not loop.blocks.issuperset(block.successors)]
    is_pure = all(isinstance(value, ops.Pure | ops.Keep) for value in header.body)
    if exits != [header] or header.successors[0] not in loop.blocks or not is_pure:
        return None
    test = header.end.operands[0]
    if not (isinstance(test, ops.Compare) and test.predicate in ("slt", "ult")):
        return None
    counter, bound = test.operands
    if not (isinstance(counter, nodes.Phi) and counter in header.phis and counter.type.bits >= 32):
        return None
    match increment := counter.incoming(loop.latches[0]):
        case ops.Arithmetic("add", operands=[old, step]) if old is counter:
            are_fixed = all(invariant_steps(x, inside) is not None for x in (bound, step))
            may_be_one = not isinstance(step, Constant) or step.signed == 1
            if are_fixed and may_be_one and len(inside) <= _MAX_SIZE:
                return Counting(counter, test, increment)
    return None


def _instructions(loop: Loop) -> set[Instruction]:
    return {value for block in loop.blocks for value in block.instructions()}


class _Hoisting:
    def __init__(self, function: nodes.Function, loop: Loop, found: Counting) -> None:
        self._function, self._loop, self._pointers = function, loop, Pointers(function)
        self._counter, self._test, self._increment = found
        self._inside = _instructions(loop)
        self._blocks = [block for block in function.blocks if block in loop.blocks]
        (self._entry,) = (block for block in self._counter.sources if block not in loop.blocks)
        self._firsts: dict[Value, Value] = {self._counter: self._counter.incoming(self._entry)}

    def run(self) -> None:
        accesses = [x for block in self._blocks for x in block.body if isinstance(x, ops.Access)]
        steps = {x: self._step(x.operands[0]) for x in accesses if self._may_hoist(x)}
        even = {x: step for x, step in steps.items() if step is not None and not step % _width(x)}
        if not even:
            return
        start, bound = map(self._first, self._test.operands)
        later = self._compute("add", self._compute("sub", bound, start), -1)  # Rounds.
        later = later if later.type == I64 else self._add(ops.Cast("zext", type=I64), later)
        is_by_one = self._compare("eq", self._first(self._increment.operands[1]), 1)
        flag = self._compute("and", is_by_one, self._compare("ult", later, _MAX_ROUNDS))
        for access, step in even.items():
            for test in self._tests(access, step, later):
                flag = self._compute("and", flag, test)
        self._copy_loop(self._add(ops.Select(type=bound.type), flag, bound, start), set(even))

    def _may_hoist(self, access: ops.Access) -> bool:
        is_checked_move = not (isinstance(access, ops.Atomic) or access.is_in_bounds)
        return is_checked_move and self._pointers.region(access) is not None

    def _step(self, value: Value) -> int | None:
        """By how much it grows in each round, as long as no index wraps."""
        total = 0
        for term, factor in as_sum(value, self._inside).terms.items():
            if term is self._counter:
                total += factor
            elif invariant_steps(term, self._inside) is None:
                is_index = is_widening(term) and term.operands[0].type == I32
                if not is_index or (step := self._step(term.operands[0])) is None:
                    return None
                total += factor * step
        return total if abs(total) < _MAX_STEP else None

    def _tests(self, access: ops.Access, step: int, later: Value) -> Iterator[Value]:
        address, region = access.operands[0], self._pointers.region(access)
        assert region
        for index in as_sum(address, self._inside).terms:
            if isinstance(index, ops.Cast) and invariant_steps(index, self._inside) is None:
                travel = self._compute("mul", later, self._step(index.operands[0]) or 0)
                last = self._compute("add", self._first(index), travel)
                narrow = self._add(ops.Cast("trunc", type=I32), last)
                yield self._compare("eq", last, self._add(ops.Cast(index.opcode, type=I64), narrow))
        yield self._compare("eq", self._compute("and", self._first(address), _width(access) - 1), 0)
        size = constant(I64, region.size) if region.size else self._add(ops.Size(region, type=I64))
        first = self._compute("sub", self._first(address), self._add(ops.Address(region, type=I64)))
        for offset in first, self._compute("add", first, self._compute("mul", later, step)):
            yield self._compare("ult", offset, size)
            yield self._compare("ule", self._compute("add", offset, access.type.size), size)

    def _first(self, value: Value) -> Value:
        """What it is in the first round, computed before the loop."""
        if isinstance(value, Constant) or value not in self._inside:
            return value
        if value not in self._firsts:
            self._firsts[value] = self._add(copy.copy(value), *map(self._first, value.operands))
        return self._firsts[value]

    def _add(self, value: Instruction, *operands: Value) -> Instruction:
        value.operands = list(operands)
        self._entry.body.append(value)
        return value

    def _compute(self, opcode: ops.ArithmeticOpcode, left: Value, right: Value | int) -> Value:
        right = constant(left.type, right) if isinstance(right, int) else right
        return self._add(ops.Arithmetic(opcode, type=left.type), left, right)

    def _compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        right = constant(left.type, right) if isinstance(right, int) else right
        return self._add(ops.Compare(predicate, type=BOOL), left, right)

    def _copy_loop(self, bound: Value, unchecked: set[ops.Access]) -> None:
        header, entry = self._loop.header, self._entry
        between = Block(end=nodes.Jump(targets=[header], line=header.end.line))
        blocks = {block: Block() for block in self._blocks}
        twins: dict[Value, Instruction] = {value: copy.copy(value) for value in self._inside}
        for old, new in blocks.items():
            for value in old.instructions():
                twin = twins[value]
                twin.operands = [twins.get(operand, operand) for operand in value.operands]
                if isinstance(twin, nodes.Phi):
                    twin.sources = [blocks.get(source, source) for source in twin.sources]
                    new.phis.append(twin)
                elif isinstance(twin, nodes.Terminator):
                    twin.targets = [blocks.get(target, between) for target in twin.targets]
                    new.end = twin
                elif not isinstance(twin, ops.Keep):
                    new.body.append(twin)
                if isinstance(twin, ops.Access) and value in unchecked:
                    twin.is_in_bounds, twin.width = True, 1
        twins[self._increment].operands[1] = constant(bound.type, 1)
        test = ops.Compare(self._test.predicate, type=BOOL, operands=[twins[self._counter], bound])
        blocks[header].body.append(test)
        blocks[header].end.operands, entry.end.targets = [test], [blocks[header]]
        for phi in header.phis:
            phi.remove_incoming(entry)
            phi.set_incoming(between, twins[phi])
        position = self._function.blocks.index(header)
        self._function.blocks[position:position] = [*blocks.values(), between]


def _width(access: ops.Access) -> int:
    """What its address must be a multiple of."""
    return access.width or access.type.size
