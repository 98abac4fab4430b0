"""Accesses through a pointer that may be into any of a few known arrays."""

from __future__ import annotations

from dataclasses import replace

from gpu_notebook.emulator.analysis.pointers import carried
from gpu_notebook.emulator.ir import graph, nodes, ops
from gpu_notebook.emulator.ir.nodes import (
    Block,
    Function,
    Instruction,
    Kernel,
    Phi,
    Region,
    Space,
    Value,
    constant,
)
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.optimising.registers import promote_locals
from gpu_notebook.emulator.types import I32, I64

_MAX_ARRAYS = 4
_MAX_ACCESSES = 64  # In a kernel. Each is copied for each array.


def split_choices(kernel: Kernel) -> None:
    """Each becomes a branch between accesses of those arrays, which need no looking up.

    Beside the pointer go the number of its array, and what it would be for each array.

    For `*(n ? a : (int*)x) = 7;` in blocks of 64

        %4: i64 = select %3, %0, %1
        store %4, 7 [alignment=4]

    becomes

          branch %5, b1, b2
        b1:
          store %0, 7 [alignment=4]
          jump b3
        b2:
          store %1, 7 [alignment=4]
    """
    function = kernel.entry
    arrays = _arrays(function)
    accesses = [value for value in function.instructions() if _may_split(value, arrays)]
    if accesses and len(accesses) <= _MAX_ACCESSES:
        _Splitter(function, arrays, accesses).run()
        graph.drop_unused(function)
        promote_locals(kernel)


def _arrays(function: Function) -> dict[Value, list[Region]]:
    """Those that each pointer may be into, if all of them are known."""
    carriers = {v: carried(v) for v in function.instructions() if v.type == I64 and carried(v)}
    users: dict[Value, list[Value]] = {}
    for value, sources in carriers.items():
        for source in sources:
            users.setdefault(source, []).append(value)

    def made_from(sources: list[Value]) -> set[Value]:
        return graph.reachable(sources, lambda value: users.get(value, ()))

    roots = [value for value in users if value not in carriers]
    arrays: dict[Value, list[Region]] = {}
    for root in roots:
        if isinstance(root, ops.Address):
            for pointer in made_from([root]):
                if root.region not in arrays.setdefault(pointer, []):
                    arrays[pointer].append(root.region)
    unknown = made_from([root for root in roots if root not in arrays])
    return {value: regions for value, regions in arrays.items() if value not in unknown}


def _may_split(value: Instruction, arrays: dict[Value, list[Region]]) -> bool:
    """A write to a constant must remain a fault of the launch that makes it."""
    if not isinstance(value, ops.Access) or value.is_volatile or value.in_texture:
        return False
    regions = arrays.get(value.operands[0], [])
    is_allowed = isinstance(value, ops.Load) or all(r.space is not Space.CONSTANT for r in regions)
    return is_allowed and 1 < len(regions) <= _MAX_ARRAYS


class _Splitter:
    def __init__(
        self, function: Function, arrays: dict[Value, list[Region]], accesses: list[Instruction]
    ) -> None:
        self._function, self._arrays, self._accesses = function, arrays, set(accesses)
        addresses = (value for value in arrays if isinstance(value, ops.Address))
        self._starts = {address.region: address for address in addresses}
        self._codes = {region: constant(I32, code) for code, region in enumerate(self._starts)}
        self._numbers: dict[Value, Value] = {}
        self._pointers: dict[tuple[Value, Region], Value] = {}
        self._results: dict[Instruction, Value] = {}
        self._builder = Builder(function)

    def run(self) -> None:
        function = self._function
        blocks = function.blocks[:-1]  # The builder has added one.
        phis = [(phi, block) for block in blocks for phi in block.phis if self._is_mixed(phi)]
        twins = [self._add_phis(phi, block) for phi, block in phis]
        for block in blocks:
            self._rebuild(block)
        for (phi, _), (number, pointers) in zip(phis, twins, strict=True):
            number.operands = list(map(self._number, phi.operands))
            for region, pointer in pointers.items():
                pointer.operands = [self._within(choice, region) for choice in phi.operands]
        function.blocks = graph.reverse_postorder(blocks[0], graph.successors)
        function.replace(self._results)

    def _is_mixed(self, value: Value) -> bool:
        return len(self._arrays.get(value, ())) > 1

    def _number(self, pointer: Value) -> Value:
        return self._numbers.get(pointer) or self._codes[self._arrays[pointer][0]]

    def _within(self, pointer: Value, region: Region) -> Value:
        """The array's start stands in for a pointer into another."""
        if self._arrays[pointer] == [region]:
            return pointer
        return self._pointers.get((pointer, region), self._starts[region])

    def _add_phis(self, phi: Phi, block: Block) -> tuple[Phi, dict[Region, Phi]]:
        """Arrays that are only swapped need none of their own."""
        sources = graph.reachable(phi.operands, lambda v: v.operands if isinstance(v, Phi) else ())
        moves = not all(isinstance(source, (Phi, ops.Address)) for source in sources)
        number = self._numbers[phi] = Phi(list(phi.sources), type=I32)
        pointers = {r: Phi(list(phi.sources), type=I64) for r in self._arrays[phi] if moves}
        self._pointers.update(((phi, region), pointer) for region, pointer in pointers.items())
        block.phis += [number, *pointers.values()]
        return number, pointers

    def _rebuild(self, block: Block) -> None:
        builder, body, end = self._builder, block.body, block.end
        builder.block, block.body = block, []
        run: list[Instruction] = []  # The pieces of a `float4` stay together.
        for value in (*body, end):
            if run and not self._may_follow(value, run):
                self._split(run)
                run = []
            builder.line = value.line
            if value in self._accesses:
                run.append(value)
            elif value is not end:
                builder.block.body.append(value)
                self._follow(value)
        builder.block.end = end
        for target in end.targets:
            target.rename_predecessor(block, builder.block)

    def _may_follow(self, value: Instruction, run: list[Instruction]) -> bool:
        """Whether it may join the run, or if it is pure, go before."""
        if any(operand in run for operand in value.operands):
            return False
        if value not in self._accesses:
            return isinstance(value, ops.Pure)
        return self._number(value.operands[0]) is self._number(run[0].operands[0])

    def _follow(self, value: Instruction) -> None:
        if not self._is_mixed(value):
            return
        builder = self._builder
        if isinstance(value, ops.Offset):
            base, amount = value.operands
            self._numbers[value] = self._number(base)
            for region in self._arrays[value]:
                self._pointers[value, region] = builder.offset(self._within(base, region), amount)
            return
        flag, *choices = value.operands
        self._numbers[value] = builder.select(flag, *map(self._number, choices))
        for region in self._arrays[value]:
            pointers = [self._within(x, region) for x in choices if region in self._arrays[x]]
            self._pointers[value, region] = builder.select(flag, pointers[0], pointers[-1])

    def _split(self, run: list[Instruction]) -> None:
        builder, pointer = self._builder, run[0].operands[0]
        after = Block([Phi(type=access.type, line=access.line) for access in run])
        *others, last = self._arrays[pointer]
        for region in others:
            arm, rest = builder.new_block(), builder.new_block()
            is_it = builder.compare("eq", self._number(pointer), self._codes[region])
            builder.branch(is_it, arm, rest)
            self._fill(arm, run, region, after)
            builder.block = rest
        self._fill(builder.block, run, last, after)
        self._results.update(zip(run, after.phis, strict=True))
        builder.block = after

    def _fill(self, arm: Block, run: list[Instruction], region: Region, after: Block) -> None:
        for access, phi in zip(run, after.phis, strict=True):
            address, *rest = access.operands
            arm.body.append(replace(access, operands=[self._within(address, region), *rest]))
            phi.set_incoming(arm, arm.body[-1])
        arm.end = nodes.Jump(targets=[after], line=run[0].line)
