"""Use-def and def-use chains of untyped IR, which all the analyses share."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from gpu_notebook.codegen import ir
from gpu_notebook.frontends.javascript.untyped import UNDEFINED

Setter = tuple[int, ir.Instruction]  # A value or a variable, and an instruction that sets it.


class Dataflow:
    def __init__(self, body: Sequence[ir.Instruction]) -> None:
        self.body, self.instructions = body, list(ir.walk(body))
        self.sources = ir.sources(body)
        self.definitions: dict[ir.Operand, ir.Compute] = {}
        self.copy_of: dict[ir.Operand, int] = {}  # The variable that a value was read from.
        self.setters: list[Setter] = []
        self.users = collections.defaultdict[ir.Operand, list[Setter]](list)
        for instruction in self.instructions:
            if (name := ir.target(instruction)) is None:
                continue
            self.setters.append((name, instruction))
            if isinstance(instruction, ir.Compute):
                self.definitions[name] = instruction
                if instruction.op == "copy" and isinstance(instruction.operands[0], int):
                    self.copy_of[name] = instruction.operands[0]
            for operand in ir.operands(instruction):
                self.users[operand].append((name, instruction))

    def origin(self, x: ir.Operand) -> ir.Operand:
        """Followed back through copies, and through variables that are given only one value."""
        seen = set()
        while isinstance(x, int) and x not in seen:
            seen.add(x)
            given = [y for y in self.sources.get(x, ()) if y != UNDEFINED]
            if len(given) == 1 and (x not in self.definitions or x in self.copy_of):
                x = given[0]
        return x
