"""A value across the lanes, held in as few LLVM values as its shape allows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gpu_notebook.emulator.analysis.shapes import VARYING, Kind, Shape
from gpu_notebook.emulator.emission.writer import Writer
from gpu_notebook.emulator.ir.nodes import Constant, constant
from gpu_notebook.emulator.types import BOOL, I32, Scalar


class Lanes(NamedTuple):
    """`parts` is a vector if the shape is varying, else lane 0's value.

    A widened value also has lane 0 of the 32-bit value that it came from.
    """

    type: Scalar
    shape: Shape
    parts: tuple[str, ...]

    @property
    def first(self) -> str:
        return self.parts[0]

    @property
    def kind(self) -> Kind:
        return self.shape.kind


def literal(value: Constant) -> str:
    if value.type.is_float:
        return f"0x{value.bits:016X}"
    if value.type == BOOL:
        return "true" if value.bits else "false"
    return str(value.signed)


class Vectors:
    """Operations on vectors of `count` lanes. A mask is an integer with a bit for each."""

    def __init__(self, writer: Writer, count: int) -> None:
        self.writer, self.emit = writer, writer.value
        self.count = count
        self.mask_type = f"i{count}"

    def type(self, element: Scalar | str) -> str:
        return f"<{self.count} x {element}>"

    def part_types(self, type: Scalar, shape: Shape) -> tuple[str, ...]:
        if shape.kind is Kind.VARYING:
            return (self.type(type),)
        return (type.name, "i32") if shape.kind is Kind.WIDENED else (type.name,)

    def splat(self, type: Scalar, scalar: str) -> str:
        if not scalar.startswith("%"):
            return f"splat ({type} {scalar})"
        vector = self.type(type)
        one = self.emit(f"insertelement {vector} poison, {type} {scalar}, i32 0")
        spread = f"{vector} {one}, {vector} poison, {self.type('i32')} zeroinitializer"
        return self.emit(f"shufflevector {spread}")

    def steps(self, type: Scalar, stride: int) -> str:
        numbers = (literal(constant(type, stride * lane)) for lane in range(self.count))
        vector = f"{self.type(type)} <{', '.join(f'{type} {number}' for number in numbers)}>"
        return self.writer.once(f"bitcast {vector} to {self.type(type)}")

    def series(self, type: Scalar, first: str, stride: int) -> str:
        start, steps = self.splat(type, first), self.steps(type, stride)
        return self.emit(f"add {self.type(type)} {start}, {steps}")

    def full(self, lanes: Lanes) -> str:
        """Every lane's value, as a vector."""
        type, shape, emit = lanes.type, lanes.shape, self.emit
        if shape.kind is Kind.VARYING:
            return lanes.first
        if shape.kind is Kind.UNIFORM:
            return self.splat(type, lanes.first)
        if shape.kind is Kind.LINEAR:
            return self.series(type, lanes.first, shape.stride)
        widen, narrow = "sext" if shape.is_signed else "zext", lanes.parts[1]
        scale, vector = shape.stride // shape.narrow_stride, self.type(type)
        start = emit(f"mul i64 {emit(f'{widen} i32 {narrow} to i64')}, {scale}")
        rest = self.splat(type, emit(f"sub i64 {lanes.first}, {start}"))
        series = self.series(I32, narrow, shape.narrow_stride)
        wide = emit(f"{widen} {self.type(I32)} {series} to {vector}")
        return emit(f"add {vector} {emit(f'mul {vector} {wide}, splat (i64 {scale})')}, {rest}")

    def reshaped(self, lanes: Lanes, shape: Shape) -> Lanes:
        """The value in a shape that is the same, or varying."""
        return varying(lanes.type, self.full(lanes)) if shape.kind is Kind.VARYING else lanes

    def is_linear(self, lanes: Lanes) -> str:
        """Whether a widened value really steps evenly, its 32-bit source not having wrapped."""
        shape = lanes.shape
        reach = shape.narrow_stride * (self.count - 1)
        low = -(1 << 31) if shape.is_signed else 0
        bound = low + (1 << 32) - 1 - reach if reach > 0 else low - reach
        predicate = ("s" if shape.is_signed else "u") + ("le" if reach > 0 else "ge")
        return self.emit(f"icmp {predicate} i32 {lanes.parts[1]}, {literal(constant(I32, bound))}")

    def quotient(self, type: Scalar, real: Scalar, signed: bool, top: str, bottom: str) -> str:
        """CPUs have no vector division of integers. That of floats is exact if they are wider."""
        integers, reals, sign = self.type(type), self.type(real), "s" if signed else "u"
        top, bottom = (self.emit(f"{sign}itofp {integers} {x} to {reals}") for x in (top, bottom))
        ratio = self.emit(f"fdiv {reals} {top}, {bottom}")
        return self.emit(f"fpto{sign}i {reals} {ratio} to {integers}")

    def remainder(self, type: Scalar, quotient: str, top: str, bottom: str) -> str:
        multiple = self.emit(f"mul {self.type(type)} {quotient}, {bottom}")
        return self.emit(f"sub {self.type(type)} {top}, {multiple}")

    def to_mask(self, flags: Lanes) -> str:
        if flags.kind is Kind.UNIFORM:
            return self.emit(f"select i1 {flags.first}, {self.mask_type} -1, {self.mask_type} 0")
        return self.emit(f"bitcast {self.type(BOOL)} {self.full(flags)} to {self.mask_type}")

    def active_where(self, flags: Lanes, mask: str) -> str:
        return self.emit(f"and {self.mask_type} {self.to_mask(flags)}, {mask}")

    def to_flags(self, mask: str) -> str:
        return self.emit(f"bitcast {self.mask_type} {mask} to {self.type(BOOL)}")

    def element_flags(self, mask: str, lanes: Sequence[int | None]) -> str:
        """With its type: whether each element's lane, if it has one, is active.

        Without AVX-512, LLVM builds `to_flags` bit by bit for a masked move or a blend of flags.
        """
        type, word = f"<{len(lanes)} x i32>", self.mask_argument(mask)
        bits = ", ".join(f"i32 {0 if lane is None else 1 << lane}" for lane in lanes)
        one = self.emit(f"insertelement {type} poison, {word}, i32 0")
        words = self.emit(f"shufflevector {type} {one}, {type} poison, {type} zeroinitializer")
        own = self.emit(f"and {type} {words}, <{bits}>")
        return f"<{len(lanes)} x i1> {self.emit(f'icmp ne {type} {own}, zeroinitializer')}"

    def mask_argument(self, mask: str) -> str:
        """A mask as the runtime's functions take it."""
        if self.count < 32:
            mask = self.emit(f"zext {self.mask_type} {mask} to i32")
        return f"i32 {mask}"

    def blend(self, mask: str, vector: str, new: str, old: str) -> str:
        if vector == self.type(BOOL):
            flags = self.element_flags(mask, range(self.count))
        else:
            flags = f"{self.type(BOOL)} {self.to_flags(mask)}"
        return self.emit(f"select {flags}, {vector} {new}, {vector} {old}")

    def any_active(self, mask: str, lanes: Lanes) -> str:
        """The value in one of the active lanes."""
        if lanes.kind is Kind.UNIFORM:
            return lanes.first
        word, vector = self.mask_type, self.type(lanes.type)
        lane = self.emit(f"call {word} @llvm.cttz({word} {mask}, i1 false)")
        return self.emit(f"extractelement {vector} {self.full(lanes)}, {word} {lane}")

    def hand_over(self, rows: Iterable[str], values: Iterable[Lanes]) -> None:
        """Put values in the first of these rows of the context, for the runtime."""
        for row, lanes in zip(rows, values, strict=False):
            self.writer.store(self.type(lanes.type), self.full(lanes), self.writer.field(row))

    def take_back(self, type: Scalar, shape: Shape, mask: str) -> Lanes:
        """The results that the runtime left."""
        results = varying(type, self.writer.load(self.type(type), self.writer.field("values")))
        if shape.kind is Kind.VARYING:
            return results
        return Lanes(type, shape, (self.any_active(mask, results),))


def varying(type: Scalar, vector: str) -> Lanes:
    return Lanes(type, VARYING, (vector,))
