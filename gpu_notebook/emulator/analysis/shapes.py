"""How a value differs from lane to lane.

A value that is the same in all lanes, or that steps evenly, is computed once, for lane 0. That
keeps loop counters and addresses scalar, and shows which accesses are one vector in memory. Here
are the rules for single instructions; `divergence.py` applies them to a function.

For `a[t + n] = t / 32;` it finds

    %2: i32 = special tid.x  ; linear, stride 1
    %3: i32 = sdiv %2, 32    ; uniform
    %4: i32 = add %2, %1     ; linear, stride 1
    %5: i64 = sext %4        ; widened, stride 1
    %6: i64 = mul %5, 4      ; widened, stride 4
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.ir.nodes import Constant, Instruction

# For a maximum that is not known. What any rule makes of it is still beyond every type, or is true.
_UNBOUNDED = 1 << 256


class Kind(Enum):
    UNIFORM = auto()
    LINEAR = auto()  # Lane 0's value + stride * lane, wrapping as its type does.
    WIDENED = auto()  # Made from a linear 32-bit value, so linear unless that wraps between lanes.
    VARYING = auto()


class Shape(NamedTuple):
    kind: Kind
    stride: int = 0
    zeros: int = 0  # So many low bits of lane 0's value are zero.
    maximum: int = _UNBOUNDED  # If known, no lane is negative or above this.
    narrow_stride: int = 0  # For WIDENED: the 32-bit value's stride, and whether it is signed.
    is_signed: bool = False

    def __str__(self) -> str:
        kind = self.kind.name.lower()
        return f"{kind}, stride {self.stride}" if self.stride else kind


UNIFORM, VARYING = Shape(Kind.UNIFORM), Shape(Kind.VARYING)
_MAX_STRIDE = 1 << 20  # So that a gang of 32 spans far less than a 32-bit value can.
_MIRRORED_ORDERINGS = ("ugt", "ule", "sgt", "sle")


def of_constant(value: Constant) -> Shape:
    if value.type.is_float:
        return UNIFORM
    lowest_set_bit = value.bits & -value.bits
    zeros = lowest_set_bit.bit_length() - 1 if value.bits else 64
    return Shape(Kind.UNIFORM, 0, zeros, value.bits if value.signed >= 0 else _UNBOUNDED)


def meet(shapes: Sequence[Shape]) -> Shape:
    """The shape of a value that all lanes take from the same one of several."""

    def both(one: Shape, other: Shape) -> Shape:
        zeros = min(one.zeros, other.zeros)
        common = one._replace(zeros=zeros, maximum=_UNBOUNDED)
        return common if common == other._replace(zeros=zeros, maximum=_UNBOUNDED) else VARYING

    return reduce(both, shapes, shapes[0])


def of_arithmetic(value: Instruction, operands: Sequence[Shape], lanes: int) -> Shape:
    """The shape of a pure instruction's result."""
    if isinstance(value, ops.AllBelow):
        return UNIFORM
    if VARYING in operands:
        return VARYING
    shape = None
    match value:
        case ops.Offset() | ops.Arithmetic("add"):
            shape = _sum(operands[0], operands[1], subtracts=False)
        case ops.Arithmetic("sub"):
            shape = _sum(operands[0], operands[1], subtracts=True)
        case ops.Arithmetic("mul" | "shl"):
            shape = _product(value, *operands)
        case ops.Cast("trunc" | "zext" | "sext"):
            shape = _resized(value, operands[0], lanes)
        case ops.Select() if operands[0].kind is Kind.UNIFORM:
            shape = meet(operands[1:])
        case ops.Compare() if _is_run(operands[0], lanes) and _is_run(operands[1], lanes):
            shape = UNIFORM
        case ops.Compare(predicate) if predicate not in ("eq", "ne"):
            left, right = reversed(operands) if predicate in _MIRRORED_ORDERINGS else operands
            shape = UNIFORM if _is_run(left, lanes) and _is_multiple(right, lanes) else None
        case ops.Arithmetic(opcode, has_one_quotient=True) if operands[0].kind is Kind.LINEAR:
            divided = UNIFORM if opcode == "udiv" else Shape(Kind.LINEAR, operands[0].stride)
            shape = divided if operands[1].kind is Kind.UNIFORM else None
        case ops.Arithmetic(opcode, operands=[_, Constant(_, amount)]):
            shape = _of_run(opcode, operands[0], operands[1], amount, lanes)
    if shape is None:
        return UNIFORM if all(operand.kind is Kind.UNIFORM for operand in operands) else VARYING
    return _within(shape, value)


def _within(shape: Shape, value: Instruction) -> Shape:
    """Normalise a shape for its type."""
    sign_bit = 1 << (value.type.bits - 1)
    if shape.kind is Kind.VARYING or abs(shape.stride) >= min(_MAX_STRIDE, sign_bit):
        return VARYING
    if value.type.is_float:
        return UNIFORM
    maximum = shape.maximum if shape.maximum < sign_bit else _UNBOUNDED
    if shape.kind is Kind.WIDENED and shape.stride:
        return shape._replace(maximum=_UNBOUNDED)
    return Shape(Kind.LINEAR if shape.stride else Kind.UNIFORM, shape.stride, shape.zeros, maximum)


def _sum(left: Shape, right: Shape, subtracts: bool) -> Shape:
    widened = left if left.kind is Kind.WIDENED else right
    if widened.kind is Kind.WIDENED and left.stride and right.stride:
        return VARYING
    stride = left.stride - right.stride if subtracts else left.stride + right.stride
    maximum = _UNBOUNDED if subtracts else left.maximum + right.maximum
    return widened._replace(stride=stride, zeros=min(left.zeros, right.zeros), maximum=maximum)


def _product(value: ops.Arithmetic, left: Shape, right: Shape) -> Shape | None:
    amount = value.operands[1]
    if isinstance(amount, Constant):
        factor = amount.signed if value.opcode == "mul" else 1 << amount.bits
        zeros = left.zeros + (right.zeros if value.opcode == "mul" else amount.bits)
        maximum = _UNBOUNDED if factor < 0 else left.maximum * factor
        return left._replace(stride=left.stride * factor, zeros=min(zeros, 64), maximum=maximum)
    if value.opcode == "mul" and left.kind is right.kind is Kind.UNIFORM:
        zeros = min(left.zeros + right.zeros, 64)
        return Shape(Kind.UNIFORM, 0, zeros, left.maximum * right.maximum)
    return None


def _is_run(shape: Shape, lanes: int) -> bool:
    """Whether the lanes count up from a multiple of their number, as threadIdx.x does."""
    return shape.kind is Kind.LINEAR and shape.stride == 1 and 1 << shape.zeros >= lanes


def _is_multiple(shape: Shape, lanes: int) -> bool:
    """Whether it is one multiple of the number of lanes, which no run straddles."""
    return shape.kind is Kind.UNIFORM and 1 << shape.zeros >= lanes


def _resized(value: ops.Cast, shape: Shape, lanes: int) -> Shape:
    source = value.operands[0].type
    if value.opcode == "trunc":
        if shape.kind is Kind.WIDENED and value.type.bits > 32:
            return VARYING
        return Shape(Kind.LINEAR, shape.stride, shape.zeros, shape.maximum)
    if shape.kind is Kind.UNIFORM:
        return shape
    cannot_wrap = shape.maximum < _UNBOUNDED or (_is_run(shape, lanes) and source.bits >= 8)
    if shape.kind is Kind.LINEAR and (cannot_wrap or value.cannot_wrap):
        return shape
    if shape.kind is Kind.LINEAR and (source.bits, value.type.bits) == (32, 64):
        is_signed = value.opcode == "sext"
        return Shape(Kind.WIDENED, shape.stride, narrow_stride=shape.stride, is_signed=is_signed)
    return VARYING


def _of_run(opcode: str, left: Shape, right: Shape, amount: int, lanes: int) -> Shape | None:
    """`tid / 32` and `tid % 32` in their spellings. `right` is the shape of a constant `amount`."""
    is_uniform = left.kind is Kind.UNIFORM
    if not (is_uniform or _is_run(left, lanes)):
        return None
    is_multiple = is_uniform or _is_multiple(right, lanes)
    if opcode == "and" and (is_multiple or amount % lanes == lanes - 1):
        stride = 0 if is_multiple else 1
        return Shape(Kind.LINEAR, stride, max(left.zeros, right.zeros), right.maximum)
    if opcode in ("or", "xor") and is_multiple:
        return Shape(Kind.LINEAR, left.stride, min(left.zeros, right.zeros))
    if opcode in ("lshr", "ashr") and (is_uniform or 1 << amount >= lanes):
        return Shape(Kind.UNIFORM, maximum=left.maximum >> amount)
    is_unsigned = opcode in ("udiv", "urem") or left.maximum < _UNBOUNDED
    if not (is_multiple and is_unsigned and 0 < right.maximum < _UNBOUNDED):
        return None
    if opcode in ("udiv", "sdiv"):
        return Shape(Kind.UNIFORM, maximum=left.maximum // amount)
    if opcode in ("urem", "srem"):
        return Shape(Kind.LINEAR, left.stride, min(left.zeros, right.zeros), amount - 1)
    return None
