"""Following which elements of a plain local array are set, in the kernel's own code."""

from __future__ import annotations

from collections import defaultdict

from gpu_notebook.cpu_runtime.abi import Role
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Function, Instruction, Kernel, Region, Value
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.screen.unset import DOUBT
from gpu_notebook.emulator.types import I64, NO_VALUE, Scalar, integer

_MAX_BYTES = 4096  # Of an array, since its marks take as much again.


def mark_locals(kernel: Kernel) -> None:
    """Give such an array a second one of marks, which are 0 where it is set.

    It is plain if it is only indexed, and at one width. Calls of the screen would be slower, and
    would keep the lanes' elements from alternating in memory.

    For `int u[4]; u[n] = 1; *a = u[t];`

        %14: i32 = load %13 [alignment=4]

    becomes

        %15: i32 = load %14 [alignment=4]
        %16: i1 = compare eq %15, 0
        require "doubt" %16
        %17: i32 = load %13 [alignment=4]
    """
    function = kernel.entry
    plain = _plain_arrays(function)
    if not plain:
        return
    pointers, builder = Pointers(function), Builder(function)
    function.blocks.remove(builder.block)
    numbered = enumerate(plain, len(function.locals))
    marks = {x: Region(x.name, x.space, key, x.type, x.alignment) for key, x in numbered}
    function.locals += marks.values()
    starts = {x: ops.Address(marks[x], type=I64) for x in plain}
    function.blocks[0].body[:0] = starts.values()

    def mark_of(address: Value) -> Value:
        if isinstance(address, ops.Address):
            return starts[address.region]
        assert isinstance(address, ops.Offset)
        return builder.offset(mark_of(address.operands[0]), address.operands[1])

    for block in list(function.blocks):
        body, end, block.body, builder.block = block.body, block.end, [], block
        for value in body:
            builder.line = value.line
            is_use = isinstance(value, (ops.Access, ops.Declare))
            region = pointers.origin(value.operands[0]) if is_use else None
            if region in plain:
                type, place = plain[region], mark_of(value.operands[0])
                if isinstance(value, ops.Declare):
                    _fill(builder, place, value.size, type)
                    continue
                if isinstance(value, ops.Store):
                    _store(builder, place, nodes.constant(type, 0))
                else:
                    mark = builder.add(ops.Load(alignment=type.size), type, place)
                    builder.add(ops.Require(DOUBT), NO_VALUE, builder.compare("eq", mark, 0))
            builder.block.body.append(value)
        builder.block.end = end
        for successor in end.targets:
            successor.rename_predecessor(block, builder.block)


def _plain_arrays(function: Function) -> dict[Region, Scalar]:
    """Among those that start unset. Each has the type of its marks."""
    pointers = Pointers(function)
    users: dict[Region | None, list[Instruction]] = defaultdict(list)
    for value in function.instructions():
        for region in {pointers.origin(operand) for operand in value.operands}:
            users[region].append(value)
    plain = {}
    for region in function.locals:
        accesses = [x for x in users[region] if isinstance(x, (ops.Load, ops.Store))]
        declarations = [x for x in users[region] if isinstance(x, ops.Declare)]
        widths = {access.type.size for access in accesses}
        if not declarations or len(widths) != 1 or (region.size or 0) > _MAX_BYTES:
            continue
        [width] = widths
        if (
            all(_only_indexes(user, region, pointers) for user in users[region])
            and all(x.alignment >= width and x.role is not Role.UNUSED for x in accesses)
            and all(x.size and x.size % width == x.offset % width == 0 for x in declarations)
        ):
            plain[region] = integer(8 * width)
    return plain


def _only_indexes(user: Instruction, region: Region, pointers: Pointers) -> bool:
    is_known = isinstance(user, (ops.Load, ops.Store, ops.Declare, ops.Offset))
    return is_known and region not in map(pointers.origin, user.operands[1:])


def _store(builder: Builder, place: Value, mark: Value) -> None:
    builder.add(ops.Store(alignment=mark.type.size, role=Role.WRITE), mark.type, place, mark)


def _fill(builder: Builder, start: Value, size: int, type: Scalar) -> None:
    """With ones, in a loop. The builder goes on after that."""
    before = builder.block
    loop, after = builder.new_block(), builder.new_block()
    builder.jump(loop)
    builder.block = loop
    offset = builder.phi(I64)
    _store(builder, builder.offset(start, offset), nodes.constant(type, 1))
    following = builder.binary("add", offset, type.size)
    offset.set_incoming(before, nodes.constant(I64, 0))
    offset.set_incoming(loop, following)
    builder.branch(builder.compare("ult", following, size), loop, after)
    builder.block = after
