"""Calls of the host's C library, which the runtime makes lane by lane."""

from __future__ import annotations

from gpu_notebook.emulator.analysis.shapes import Kind, Shape
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors
from gpu_notebook.emulator.emission.tables import Tables
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import TRUE
from gpu_notebook.emulator.types import POINTER


def call_libm(
    vectors: Vectors,
    tables: Tables,
    value: ops.Libm,
    shape: Shape,
    operands: list[Lanes],
    mask: str,
) -> Lanes:
    if not isinstance(value, ops.OrLibm):
        return _call(vectors, tables, value, shape, operands, mask)
    writer, word = vectors.writer, vectors.mask_type
    is_valid, usual, *arguments = operands
    usual = vectors.reshaped(usual, shape)
    if value.operands[0] == TRUE:
        return usual
    (type,) = vectors.part_types(value.type, shape)
    declined = writer.value(f"xor {word} {vectors.active_where(is_valid, mask)}, {mask}")

    def mended() -> str:
        called = _call(vectors, tables, value, shape, arguments, declined).first
        is_varying = shape.kind is Kind.VARYING
        return vectors.blend(declined, type, called, usual.first) if is_varying else called

    are_valid = writer.value(f"icmp eq {word} {declined}, 0")
    result = writer.either(are_valid, type, lambda: usual.first, mended, likely=True)
    return Lanes(value.type, shape, (result,))


def _call(
    vectors: Vectors,
    tables: Tables,
    value: ops.Libm,
    shape: Shape,
    operands: list[Lanes],
    mask: str,
) -> Lanes:
    writer, number = vectors.writer, tables.libm.setdefault(value.name, len(tables.libm))
    function = writer.given_in("ptr", "libm", POINTER.size * number)
    if shape.kind is Kind.UNIFORM:
        arguments = ", ".join(f"{lanes.type} {lanes.first}" for lanes in operands)
        return Lanes(
            value.type, shape, (writer.value(f"call {value.type} {function}({arguments})"),)
        )
    vectors.hand_over(("values", "others", "thirds"), operands)
    lanes = vectors.mask_argument(mask)
    writer.call("void", "apply", f"ptr {function}", f"i32 {value.type.size}", lanes)
    return vectors.take_back(value.type, shape, mask)
