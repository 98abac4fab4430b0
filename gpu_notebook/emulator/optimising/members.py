"""The members of a struct that is passed by value."""

from __future__ import annotations

from gpu_notebook.emulator.analysis.pointers import fixed_place
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Instruction, Kernel, Space, Value


def members_as_parameters(kernel: Kernel) -> None:
    """No thread changes such a struct, so a member is a parameter like any other.

    In `k(Matrix m)`, the load of `m.width` becomes `parameter 0`, which is read only once.
    """
    members: dict[Instruction, Value] = {}
    for block in kernel.entry.blocks:
        for index, load in enumerate(block.body):
            if isinstance(load, ops.Load) and not load.is_volatile and (place := fixed_place(load)):
                region, offset = place
                if region.space is Space.ARGUMENT:
                    start = kernel.parameter_offsets[int(region.key)]
                    parameter = ops.Parameter(start + offset, type=load.type, line=load.line)
                    members[load] = block.body[index] = parameter
    kernel.entry.replace(members)
