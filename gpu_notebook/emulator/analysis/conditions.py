"""Taking `&&` and `||` apart, however clang has spelled them."""

from __future__ import annotations

from typing import Literal

from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import TRUE, Constant, Value


def joined(flag: Value) -> tuple[Literal["and", "or", ""], list[Value]]:
    """How the flag is made of others, if it is, and those."""
    match flag:
        case ops.Arithmetic("and", operands=parts):
            return "and", parts
        case ops.Arithmetic("or", operands=parts):
            return "or", parts
        case ops.Select(operands=[first, second, Constant(_, 0)]):
            return "and", [first, second]
        case ops.Select(operands=[first, yes, second]) if yes == TRUE:
            return "or", [first, second]
    return "", []
