"""The names that `ir` has too."""

from dataclasses import replace

from gpu_notebook.codegen.ir.routine import *  # noqa: F403
from gpu_notebook.codegen.ir.routine import Instruction, Read, Routine, rewritten

Statement = Instruction


def merged(routine: Routine, same: dict[int, int]) -> Routine:
    def rule(x: Instruction) -> list[Instruction]:
        return [replace(x, buffer=same.get(x.buffer, x.buffer)) if isinstance(x, Read) else x]

    buffers = {n: buffer for n, buffer in routine.buffers.items() if n not in same}
    return replace(routine, buffers=buffers, body=rewritten(routine.body, rule))
