"""Letting a local struct be copied to global memory though its padding is unset."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from gpu_notebook.cpu_runtime.abi import Role
from gpu_notebook.emulator.analysis.pointers import Pointers
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Block, Constant, Kernel, Space, Value


def excuse_padding(kernel: Kernel) -> None:
    """The checker reports a copy only if no part of it is set. So the screen need ask only of one.

    The others are excused if they come straight from a local, with nothing computed from them.

    For `struct S { char c; short s; } v; v.c = v.s = n; *(S*)a = v;`

        store %5, %2 [role=write, copied_bytes=4]

    becomes

        store %4, 0 [role=write, copied_bytes=4]
    """
    function, pointers = kernel.entry, Pointers(kernel.entry)
    uses = Counter(operand for value in function.instructions() for operand in value.operands)

    def space(access: ops.Access) -> Space | None:
        return region.space if (region := pointers.region(access)) else None

    def is_only_copied(value: Value) -> bool:
        is_local = isinstance(value, ops.Load) and space(value) is Space.LOCAL
        return isinstance(value, ops.Unset) or (is_local and uses[value] == 1)

    for copy in (copy for block in function.blocks for copy in _copies(block)):
        if any(space(part) not in (Space.BUFFER, Space.VARIABLE) for part in copy):
            continue
        excused = [part for part in copy if is_only_copied(part.operands[1])]
        for part in excused[1:] if len(excused) == len(copy) else excused:
            if isinstance(source := part.operands[1], ops.Load):
                source.role = Role.UNUSED
            else:
                part.operands[1] = Constant(source.type, 0)


def _copies(block: Block) -> Iterator[list[ops.Store]]:
    """The stores of each copy that lies wholly in it."""
    parts: list[ops.Store] = []
    for store in (value for value in block.body if isinstance(value, ops.Store)):
        parts = [part for part in parts if part.copied_bytes == store.copied_bytes] + [store]
        if sum(part.type.size for part in parts) == store.copied_bytes:
            yield parts
            parts = []
