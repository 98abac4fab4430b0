"""Dividing integers of 64 bits, for which CPUs have no vector instruction."""

from __future__ import annotations

from collections.abc import Callable

from gpu_notebook.emulator.emission.lanes import Vectors, varying
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Instruction
from gpu_notebook.emulator.types import BOOL, DOUBLE, I32, I64, Scalar


def of_indices(
    vectors: Vectors, value: ops.Pure, names: list[str], mask: str, slowly: Callable[[], str]
) -> str:
    """Most such numbers are indices, which fit in 31 bits. Others go `slowly`, lane by lane."""
    writer, emit, wide, narrow = vectors.writer, vectors.emit, vectors.type(I64), vectors.type(I32)
    top, bottom = (emit(f"freeze {wide} {name}") for name in names)
    bits = emit(f"or {wide} {bottom}, {emit(f'sub {wide} {bottom}, splat (i64 1)')}")
    bits = emit(f"or {wide} {bits}, {top}")
    are_large = varying(BOOL, emit(f"icmp ugt {wide} {bits}, splat (i64 {2**31 - 1})"))
    all_fit = emit(f"icmp eq {vectors.mask_type} {vectors.active_where(are_large, mask)}, 0")
    small, large, after = (writer.name("l") for _ in range(3))
    writer.branch(all_fit, small, large, likely=True)
    writer.start(small)
    top, bottom = (emit(f"trunc {wide} {name} to {narrow}") for name in (top, bottom))
    if isinstance(value.operands[1], Instruction):
        result = emit(f"freeze {narrow} {vectors.quotient(I32, DOUBLE, True, top, bottom)}")
    else:
        result = emit(f"udiv {narrow} {top}, {bottom}")
    if value.mnemonic in ("srem", "urem"):
        result = vectors.remainder(I32, result, top, bottom)
    quick = emit(f"zext {narrow} {result} to {wide}")
    writer.jump(after)
    writer.start(large)
    slow = slowly()
    writer.jump(after)
    writer.start(after)
    return emit(f"phi {wide} [{quick}, {small}], [{slow}, {large}]")


def rounding_down(vectors: Vectors, spell: Callable[[Scalar], str], top: str, bottom: str) -> str:
    """A `FloorDivide` of scalars or of vectors, as `spell` has the types."""
    emit, type, flags = vectors.emit, spell(I64), spell(BOOL)

    def number(value: int) -> str:
        return str(value) if type == I64.name else f"splat (i64 {value})"

    def test(predicate: str, left: str, right: int) -> str:
        return emit(f"icmp {predicate} {type} {left}, {number(right)}")

    top, bottom = (emit(f"freeze {type} {name}") for name in (top, bottom))
    overflows = emit(f"and {flags} {test('eq', top, -(2**63))}, {test('eq', bottom, -1)}")
    gives_zero = emit(f"or {flags} {overflows}, {test('eq', bottom, 0)}")
    top = emit(f"select {flags} {gives_zero}, {type} {number(0)}, {type} {top}")
    bottom = emit(f"select {flags} {gives_zero}, {type} {number(1)}, {type} {bottom}")
    quotient, rest = (emit(f"{opcode} {type} {top}, {bottom}") for opcode in ("sdiv", "srem"))
    signs_differ = test("slt", emit(f"xor {type} {rest}, {bottom}"), 0)
    rounds = emit(f"and {flags} {signs_differ}, {test('ne', rest, 0)}")
    return emit(f"add {type} {quotient}, {emit(f'sext {flags} {rounds} to {type}')}")
