"""Fused multiply-adds, chosen from the code as it is written."""

from __future__ import annotations

from gpu_notebook.emulator.ir import nodes, ops
from gpu_notebook.emulator.ir.nodes import Function, Instruction, Value


def fuse_multiply_adds(kernel: nodes.Kernel) -> None:
    """A product that is only added or subtracted is not rounded, as with nvcc.

    Of two products in one sum, the first is fused. Left to LLVM, the choice would depend on how far
    it had optimised. So this runs before the passes that differ between builds, and all builds of a
    kernel give the same bits.

    For `*x = *x * 3 + 1;`

        %2: float = fmul %1, 3.0 [may_fuse]
        %3: float = fadd %2, 1.0 [may_fuse]

    becomes

        %2: float = intrinsic fma %1, 3.0, 1.0
    """
    for function in kernel.functions:
        products = fusable_products(function)
        if not products:
            continue
        fused: dict[Instruction, Value] = {}
        for block in function.blocks:
            body, block.body = block.body, []
            for value in body:
                steps = _fused(value, products)
                block.body += steps
                if steps[-1] is not value:
                    fused[value] = steps[-1]
        function.replace(fused)
        unused = products.difference(*(value.operands for value in function.instructions()))
        for block in function.blocks:
            block.body = [value for value in block.body if value not in unused]


def fusable_products(function: Function) -> set[Instruction]:
    products = {value for value in function.instructions() if _may_fuse(value, "fmul")}
    for user in function.instructions() if products else ():
        if not _may_fuse(user, "fadd", "fsub") or user.operands[0] is user.operands[1]:
            products.difference_update(user.operands)
    return products


def _may_fuse(value: Instruction, *opcodes: str) -> bool:
    return isinstance(value, ops.Arithmetic) and value.may_fuse and value.opcode in opcodes


def _fused(value: Instruction, products: set[Instruction]) -> list[Instruction]:
    """The instructions that take its place."""
    product = next((operand for operand in value.operands if operand in products), None)
    if not isinstance(product, Instruction):
        return [value]
    left, right = value.operands
    operands = [*product.operands, right if product is left else left]
    fma = ops.Intrinsic("fma", type=value.type, operands=operands, line=value.line)
    if value.mnemonic == "fadd":
        return [fma]
    position = 2 if product is left else 0
    negated = ops.Arithmetic("fneg", type=fma.type, operands=[operands[position]], line=fma.line)
    operands[position] = negated
    return [negated, fma]
