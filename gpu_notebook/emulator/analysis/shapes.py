"""How a value differs from lane to lane.

A value that is the same in all lanes, or that steps evenly, is computed once, for lane 0. That
keeps loop counters and addresses scalar, and shows which accesses are one vector in memory.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from gpu_notebook.emulator.ir.nodes import Constant, Instruction


class Kind(Enum):
    UNIFORM = auto()
    LINEAR = auto()  # Lane 0's value + stride * lane, wrapping as its type does.
    WIDENED = auto()  # Made from a linear 32-bit value, so linear unless that wraps between lanes.
    VARYING = auto()


class Shape(NamedTuple):
    kind: Kind
    stride: int = 0
    zeros: int = 0  # So many low bits of lane 0's value are zero.
    top: int | None = None  # If known, no lane is negative or above this.
    narrow_stride: int = 0  # For WIDENED: the 32-bit value's stride, and whether it is signed.
    is_signed: bool = False


UNIFORM, VARYING = Shape(Kind.UNIFORM), Shape(Kind.VARYING)
_MAX_STRIDE = 1 << 20
_MIRRORED_ORDERINGS = ("ugt", "ule", "sgt", "sle")


def of_constant(value: Constant) -> Shape:
    if value.type.is_float:
        return UNIFORM
    zeros = (value.bits & -value.bits).bit_length() - 1 if value.bits else 64
    return Shape(Kind.UNIFORM, 0, zeros, value.bits if value.signed >= 0 else None)


def meet(shapes: Sequence[Shape]) -> Shape:
    """The shape of a value that all lanes take from the same one of several."""

    def both(one: Shape, other: Shape) -> Shape:
        if one._replace(zeros=0, top=None) != other._replace(zeros=0, top=None):
            return VARYING
        return one._replace(zeros=min(one.zeros, other.zeros), top=None)

    return reduce(both, shapes, shapes[0])


def of_arithmetic(value: Instruction, operands: Sequence[Shape], lanes: int) -> Shape:
    """The shape of a pure instruction's result."""
    if VARYING in operands:
        return VARYING
    shape = None
    if value.op in ("add", "offset", "sub"):
        shape = _sum(value, *operands)
    elif value.op in ("mul", "shl"):
        shape = _product(value, *operands)
    elif value.op in ("trunc", "zext", "sext"):
        shape = _resized(value, operands[0], lanes)
    elif value.op == "select" and operands[0].kind is Kind.UNIFORM:
        shape = meet(operands[1:])
    elif len(operands) == 2:
        shape = _of_run(value, operands[0], operands[1], lanes)
    if shape is None:
        return UNIFORM if all(operand.kind is Kind.UNIFORM for operand in operands) else VARYING
    return _within(shape, value)


def _within(shape: Shape, value: Instruction) -> Shape:
    """Normalise a shape for its type."""
    if shape.kind is Kind.VARYING or value.type.is_float:
        return shape if shape.kind is Kind.VARYING else UNIFORM
    if abs(shape.stride) >= min(_MAX_STRIDE, 1 << value.type.bits - 1):
        return VARYING
    top = shape.top if shape.top is not None and shape.top >> value.type.bits - 1 == 0 else None
    if shape.kind is Kind.WIDENED and shape.stride:
        return shape._replace(top=None)
    return Shape(Kind.LINEAR if shape.stride else Kind.UNIFORM, shape.stride, shape.zeros, top)


def _sum(value: Instruction, left: Shape, right: Shape) -> Shape:
    widened = left if left.kind is Kind.WIDENED else right
    if widened.kind is Kind.WIDENED and left.stride and right.stride:
        return VARYING
    if value.op == "sub":
        stride, top = left.stride - right.stride, None
    else:
        stride = left.stride + right.stride
        top = None if left.top is None or right.top is None else left.top + right.top
    return widened._replace(stride=stride, zeros=min(left.zeros, right.zeros), top=top)


def _product(value: Instruction, left: Shape, right: Shape) -> Shape | None:
    amount = value.operands[1]
    if isinstance(amount, Constant):
        factor = amount.signed if value.op == "mul" else 1 << amount.bits
        zeros = left.zeros + (right.zeros if value.op == "mul" else amount.bits)
        top = None if left.top is None or factor < 0 else left.top * factor
        return left._replace(stride=left.stride * factor, zeros=min(zeros, 64), top=top)
    if value.op == "mul" and left.kind is right.kind is Kind.UNIFORM:
        top = None if left.top is None or right.top is None else left.top * right.top
        return Shape(Kind.UNIFORM, 0, min(left.zeros + right.zeros, 64), top)
    return None


def _is_run(shape: Shape, lanes: int) -> bool:
    """Whether the lanes count up from a multiple of their number, as threadIdx.x does."""
    return shape.kind is Kind.LINEAR and shape.stride == 1 and 1 << shape.zeros >= lanes


def _resized(value: Instruction, shape: Shape, lanes: int) -> Shape:
    source = value.operands[0].type
    if value.op == "trunc":
        if shape.kind is Kind.WIDENED and value.type.bits > 32:
            return VARYING
        return Shape(Kind.LINEAR, shape.stride, shape.zeros, shape.top)
    if shape.kind is Kind.UNIFORM:
        return shape
    cannot_wrap = shape.top is not None or (_is_run(shape, lanes) and source.bits >= 8)
    if shape.kind is Kind.LINEAR and cannot_wrap:
        return shape
    if shape.kind is Kind.LINEAR and (source.bits, value.type.bits) == (32, 64):
        return Shape(Kind.WIDENED, shape.stride, 0, None, shape.stride, value.op == "sext")
    return VARYING


def _of_run(value: Instruction, left: Shape, right: Shape, lanes: int) -> Shape | None:
    """`tid / 32`, `tid % 32` and `tid < 32` in their spellings. No run straddles a multiple."""
    op, amount = value.op, value.operands[1]
    if op == "icmp" and value.detail in _MIRRORED_ORDERINGS:
        left, right = right, left
    is_uniform = left.kind is Kind.UNIFORM
    if right.kind is not Kind.UNIFORM or not (is_uniform or _is_run(left, lanes)):
        return None
    is_multiple = is_uniform or 1 << right.zeros >= lanes
    if op == "icmp":
        return UNIFORM if is_multiple and value.detail not in ("eq", "ne") else None
    if not isinstance(amount, Constant):
        return None
    if op == "and" and (is_multiple or amount.bits % lanes == lanes - 1):
        return Shape(Kind.LINEAR, int(not is_multiple), max(left.zeros, right.zeros), right.top)
    if op in ("lshr", "ashr") and (is_uniform or 1 << amount.bits >= lanes):
        return Shape(Kind.UNIFORM, top=None if left.top is None else left.top >> amount.bits)
    is_unsigned = op in ("udiv", "urem") or left.top is not None
    if op in ("udiv", "sdiv") and is_multiple and is_unsigned and right.top:
        return Shape(Kind.UNIFORM, top=None if left.top is None else left.top // right.top)
    if op in ("urem", "srem") and is_multiple and is_unsigned and right.top:
        return Shape(Kind.LINEAR, left.stride, min(left.zeros, right.zeros), right.top - 1)
    return None
