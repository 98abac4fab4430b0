"""Counting a trial's work, so that it can stop a thread that has had its share."""

from __future__ import annotations

from gpu_notebook.emulator.ir import graph, ops
from gpu_notebook.emulator.ir.nodes import Block, Kernel


def spend_steps(kernel: Kernel) -> None:
    """Make each round of a loop, and each call, spend a step for each of its instructions.

    The runtime counts accesses itself. What is left could go on for ever without one.

    For `while (n > 1) n /= 2; *a = n;`

        b2:
          %4: i32 = sdiv %2, 2
          jump b1

    becomes

        b2:
          %4: i32 = sdiv %2, 2
          spend 4
          jump b1
    """
    for function in kernel.functions:
        order = graph.reverse_postorder(function.blocks[0], graph.successors)
        position = {block: index for index, block in enumerate(order)}
        for index, block in enumerate(order):
            first = min((position[target] for target in block.successors), default=len(order))
            if first <= index:
                block.body.append(ops.Spend(_length(order[first : index + 1])))
        if function is not kernel.entry:
            order[0].body.append(ops.Spend(_length(order)))


def _length(blocks: list[Block]) -> int:
    return sum(len(block.body) + 1 for block in blocks)
