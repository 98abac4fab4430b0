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
from gpu_notebook.emulator.llvm.local_pointers import LocalPointers
from gpu_notebook.emulator.llvm.model import Operand, Statement
from gpu_notebook.emulator.lowering.builder import Builder
from gpu_notebook.emulator.types import I64, NO_VALUE

_WORDS = {"load": ("read", "read"), "store": ("write", "wrote")}


class Members:
    def __init__(self, builder: Builder, scalars: Callable[[Operand], list[Value]]) -> None:
        self._builder, self._scalars = builder, scalars
        self._pointers = LocalPointers()

    def check(self, statement: Statement) -> None:
        """Before each statement is lowered."""
        if self._pointers.found or statement.opcode == "alloca":
            self._pointers.see(statement)
        if statement.opcode not in _WORDS:
            return
        builder, (noun, verb) = self._builder, _WORDS[statement.opcode]
        for pointer in self._pointers.of(statement.operands[-1]):
            member = pointer.member
            if member is None or not (member.scaled or member.is_left_by(1)):
                continue
            offset: Value = constant(I64, member.offset)
            for index, scale in member.scaled:
                wide = builder.resize(self._scalars(index)[0], I64, signed=True)
                offset = builder.binary("add", builder.binary("mul", wide, scale), offset)
            lengths = " x ".join(map(str, types.dimensions(member.type)[0]))
            name = pointer.variable.split(".")[0]
            action = f"{verb} outside an array of length {lengths} that is a member of {name}"
            require = ops.Require(Failure("out-of-bounds", f"out-of-bounds {noun}", action))
            builder.add(require, NO_VALUE, builder.compare("ult", offset, member.type.size))
