"""Running neighbouring blocks as one larger block, a **tile**.

If a block's threads never meet, and the kernel asks only for `blockIdx.x * blockDim.x +
threadIdx.x`, then it cannot tell where one block ends. So `blockIdx.x` can stay that of the tile's
first block, while `threadIdx.x` counts on. Narrow blocks then fill vectors, and wide tiles read
memory in long runs. Along an axis where a block has one thread, `blockIdx` itself counts on.
"""

from __future__ import annotations

from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Function, Instruction, Kernel, Value
from gpu_notebook.emulator.threads.slopes import constant_factor

# Nothing else can happen in a kernel whose threads may go in any order.
_SOLITARY = ops.Pure, ops.Access, ops.Keep, ops.Libm, ops.Require, nodes.Phi, nodes.Terminator


def is_solitary(value: Instruction) -> bool:
    """Whether it has nothing to do with warps, with time, or with the order of output."""
    if isinstance(value, ops.Special) and value.register == "laneid":
        return False
    return isinstance(value, _SOLITARY) and not getattr(value, "is_volatile", False)


def has_free_threads(kernel: Kernel) -> bool:
    return not kernel.callees and all(
        is_solitary(value)
        and not isinstance(value, nodes.Pause)
        and not (isinstance(value, ops.Address) and value.region.space in nodes.SHARED_SPACES)
        for value in kernel.entry.instructions()
    )


def hides_blocks(function: Function, axis: str, size: int) -> bool:
    """Whether the two indices along that axis count only as `size * blockIdx + threadIdx`.

    A value's **lean** is its multiple of `blockIdx` less `size` times its multiple of `threadIdx`.
    Only sums and constant multiples may use a value that has any.
    """
    leans: dict[Value, int] = {}
    registers = {f"ctaid.{axis}": 1, f"tid.{axis}": -size}
    for value in function.instructions():  # Blocks are in order, so only phis look ahead.
        given = [leans.get(operand, 0) for operand in value.operands]
        match value:
            case ops.Special(register):
                leans[value] = registers.get(register, 0)
            case ops.Arithmetic("add") | ops.Offset():
                leans[value] = given[0] + given[1]
            case ops.Arithmetic("sub"):
                leans[value] = given[0] - given[1]
            case ops.Cast("sext" | "zext", operands=[ops.Special()]):
                leans[value] = given[0]
            case _ if (factor := constant_factor(value)) is not None:
                leans[value] = given[0] * factor
    return not any(
        leans.get(operand)
        for value in function.instructions()
        if value not in leans
        for operand in value.operands
    )


def count_blocks_on(function: Function, axis: str) -> None:
    """Add `threadIdx` to `blockIdx`, along an axis where it was always 0."""
    for block in function.blocks:
        for old in list(block.body):
            if isinstance(old, ops.Special) and old.register == f"ctaid.{axis}":
                thread = ops.Special(f"tid.{axis}", type=old.type, line=old.line)
                total = ops.Arithmetic("add", type=old.type, line=old.line)
                function.replace({old: total})
                total.operands = [old, thread]
                after = block.body.index(old) + 1
                block.body[after:after] = thread, total
