"""Compiling the block's shape in."""

from __future__ import annotations

from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Instruction, Kernel, Value, constant
from gpu_notebook.emulator.types import I32


def fix_block_size(kernel: Kernel) -> None:
    """`blockDim` becomes constants, and so does `threadIdx` along an axis of one thread.

    For `a[t] = blockDim.x + threadIdx.y;` in blocks of 64

          %5: i32 = add %3, %4

    becomes

          %3: i32 = add 64, 0
    """
    assert kernel.block
    sizes = dict(zip("xyz", kernel.block, strict=True))
    known = {f"ntid.{axis}": size for axis, size in sizes.items()}
    known |= {f"tid.{axis}": 0 for axis, size in sizes.items() if size == 1}
    for function in kernel.functions:
        constants: dict[Instruction, Value] = {
            value: constant(I32, known[value.register])
            for value in function.instructions()
            if isinstance(value, ops.Special) and value.register in known
        }
        function.replace(constants)
        for block in function.blocks:
            block.body = [value for value in block.body if value not in constants]
