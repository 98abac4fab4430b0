"""Wording an index that has left its axis, in a kernel in Python."""

from __future__ import annotations

import ast
import ctypes
from collections.abc import Mapping
from contextlib import suppress

from gpu_notebook.backends.faults import Thread
from gpu_notebook.backends.interface import Argument, LaunchShape
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Constant, IndexFailure


def index_of(failure: IndexFailure, bits: int) -> int:
    return ctypes.c_int64(bits).value if failure.is_signed else bits


def facts(failure: IndexFailure, index: int, length: int, given: Mapping[int, Argument]) -> str:
    """`given` has the launch's arguments by their offsets."""
    shape: list[object] = [
        each.bits
        if isinstance(each, Constant)
        else given.get(each.position)
        if isinstance(each, ops.Parameter)
        else None
        for each in failure.shape
    ]
    shape[failure.axis] = length
    words = f"index {index} is out of bounds for axis {failure.axis} with size {length}"
    has_shape = f": {failure.array} has shape {tuple(shape)}" if None not in shape else ""
    return f"{failure.array}, but {words}{has_shape}"


def guard(
    failure: IndexFailure, index: int, who: Thread, shape: LaunchShape, row: str
) -> str | None:
    """The cure, if the index is the thread's position in a grid that is larger than the array."""
    assert who.block
    for axis, thread, block, threads, blocks in zip(
        "xyz", who.position, who.block, shape.block, shape.grid, strict=True
    ):
        if index and index == block * threads + thread:
            name = _subscript(failure, row)
            test = f"`if {name} < {failure.array}.shape[{failure.axis}]:`" if name else "an `if`"
            count = f"The launch has {blocks * threads} threads along {axis}"
            return f"{count}: guard the access with {test}."
    return None


def _subscript(failure: IndexFailure, row: str) -> str:
    """The name that is the index on that line, if there is just one."""
    found, row = set(), row.strip()
    with suppress(SyntaxError, IndexError):  # The statement may have more lines.
        for node in ast.walk(ast.parse(f"{row} pass" if row.endswith(":") else row)):
            if isinstance(node, ast.Subscript) and ast.unparse(node.value) == failure.array:
                indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
                found.add(ast.unparse(indices[failure.axis]))
    name = found.pop() if len(found) == 1 else ""
    return name if name.replace(".", "_").isidentifier() else ""
