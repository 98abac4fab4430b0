"""Keeping an index inside an array that is a member of a local struct.

Other accesses are checked against the whole variable, where this one would find the next member.
For `struct { int b[4], c; } s; s.b[n] = 1;` it adds

    %5: i1 = compare ult %4, 16
    require %5
"""

from __future__ import annotations

from collections.abc import Callable

from gpu_notebook.emulator import types
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Failure, Value, constant
from gpu_notebook.emulator.llvm.local_pointers import Bounds, LocalPointers, touches
from gpu_notebook.emulator.llvm.model import Operand, Statement
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.types import I64, NO_VALUE


class Members:
    def __init__(self, builder: Builder, scalars: Callable[[Operand], list[Value]]) -> None:
        self._builder, self._scalars = builder, scalars
        self._pointers = LocalPointers()

    def check(self, statement: Statement) -> None:
        """Before each statement is lowered."""
        if not self._pointers.found and statement.opcode != "alloca":
            return
        self._pointers.see(statement)
        for touch in touches(statement):
            for variable, _, _, member in self._pointers.of(touch.pointer):
                if member and (member.scaled or member.is_left_by(1)):
                    self._require(member, variable.split(".")[0], touch.is_write)

    def _require(self, member: Bounds, variable: str, is_write: bool) -> None:
        """Only the start is tested, since a wider access may be meant to take in more members."""
        builder = self._builder
        offset: Value = constant(I64, member.offset)
        for index, scale in member.scaled:
            wide = builder.resize(self._scalars(index)[0], I64, signed=True)
            offset = builder.binary("add", builder.binary("mul", wide, scale), offset)
        noun, verb = ("write", "wrote") if is_write else ("read", "read")
        size = " x ".join(map(str, types.dimensions(member.type)[0]))
        action = f"{verb} outside an array of length {size} that is a member of {variable}"
        require = ops.Require(Failure("out-of-bounds", f"out-of-bounds {noun}", action))
        builder.add(require, NO_VALUE, builder.compare("ult", offset, member.type.size))
