"""Counting floating-point operations as the source writes them.

A mathematical function counts as one, however our library computes it. Each block ends in one probe
for each of its lines.

For `*x = *x * 2 + 1;` it gives

    %2: float = fmul %1, 2.0 [may_fuse]
    %3: float = fadd %2, 1.0 [may_fuse]
    store %0, %3 [alignment=4]
    probe flops [amount=2]
"""

from __future__ import annotations

import collections
import re

from gpu_notebook.cpu_runtime.abi import WARP
from gpu_notebook.emulator.ir.nodes import Constant
from gpu_notebook.emulator.ir.ops import Event, Probe
from gpu_notebook.emulator.llvm.model import Address, LibraryCall, Statement
from gpu_notebook.emulator.ptx.flops import count_flops

_OPERATIONS = ("fadd", "fsub", "fmul", "fdiv", "frem")
_CALLS = {"llvm.fma.": 2, "llvm.fmuladd.": 2, "llvm.sqrt.": 1, "__gn_libm_": 1}
_MATH_HEADER = re.compile(r"prelude/(math_(basic|simd|simd_more|libm|erf|bessel)|rounding)\.h")
_CONVERSION = re.compile(
    r"__\w+2\w+_r[nzud]|__(en|de)code|__gn_(sticky_float|direct_|accumulate).*"
    r"|tex([123]D|Cubemap)\w*(<.*)?"
)
_FUSED = re.compile(r"(\w*_)?fmaf?(_\w+)?")


def add_probes(blocks: list[list[Statement]]) -> None:
    """`blocks` come after those that lead to them."""
    working = {_enclosing_call(s) for statements in blocks for s in statements if _flops(s)}
    for statements in blocks:
        counts: collections.Counter[int | None] = collections.Counter()
        for statement in statements:
            call = _enclosing_call(statement)
            if call is None:
                counts[statement.line] += _flops(statement)
            elif call in working and not _CONVERSION.fullmatch(call.name):
                working.remove(call)  # This is its first instruction.
                counts[statement.line] += 2 if _FUSED.fullmatch(call.name) else 1
        for line, count in counts.items():
            if count:
                probe = Statement("probe", probe=Probe(Event.FLOPS, count), line=line)
                statements.insert(-1, probe)


def _enclosing_call(statement: Statement) -> LibraryCall | None:
    """The call that a statement is a mere part of."""
    for call in statement.calls:
        if _MATH_HEADER.fullmatch(call.header) or _CONVERSION.fullmatch(call.name):
            return call
    return None


def _flops(statement: Statement) -> int:
    if statement.assembly:
        return count_flops(statement.assembly)
    match statement.operands:
        case [Address(_, symbol), Constant(_, m), Constant(_, n), Constant(_, k), *_] if (
            "__gn_multiply_tiles" in symbol
        ):
            return 2 * m * n * k // WARP
    if statement.opcode == "call" and isinstance(callee := statement.operands[0], Address):
        return next((n for start, n in _CALLS.items() if callee.symbol.startswith(start)), 0)
    operation = statement.operation if statement.opcode == "atomicrmw" else statement.opcode
    return 1 if operation in _OPERATIONS else 0
