"""Dividing vectors of integers, for which CPUs have no instruction.

    The divisor    Up to 32 bits                    64 bits, unless all numbers fit in 31
    is a constant  LLVM makes it a multiplication   the same, lane by lane
    is uniform     a product with its reciprocal    the same
    varies         a division of floats or doubles  lane by lane

A reciprocal is computed once for a vector, and LLVM moves that of 32 bits out of loops.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from gpu_notebook.emulator.analysis.shapes import Kind
from gpu_notebook.emulator.emission.lanes import Lanes, Vectors, varying
from gpu_notebook.emulator.ir import ops
from gpu_notebook.emulator.types import BOOL, DOUBLE, FLOAT, I32, I64, Scalar, double_bits, integer

# With so many bits, a quotient of floats is never rounded up to the next integer.
_FLOAT_BITS = 23
# It keeps a whole quotient from being rounded down, and takes no other to the next integer.
_OVER_ONE = f"0x{double_bits(1 + 2**-40):016X}"


class _Numbers(NamedTuple):
    """Arithmetic on one integer, or on a vector of them."""

    vectors: Vectors
    type: Scalar
    is_vector: bool

    def spell(self, type: Scalar | None = None) -> str:
        type = type or self.type
        return self.vectors.type(type) if self.is_vector else type.name

    def literal(self, value: str | int) -> str:
        if isinstance(value, str):
            return value
        return self.vectors.splat(self.type, str(value)) if self.is_vector else str(value)

    def __call__(self, opcode: str, left: str | int, right: str | int) -> str:
        pair = f"{self.literal(left)}, {self.literal(right)}"
        return self.vectors.emit(f"{opcode} {self.spell()} {pair}")

    def select(self, flag: str, yes: str | int, no: str | int) -> str:
        choices = ", ".join(f"{self.spell()} {self.literal(each)}" for each in (yes, no))
        return self.vectors.emit(f"select {self.spell(BOOL)} {flag}, {choices}")

    def cast(self, opcode: str, value: str, type: Scalar) -> str:
        return self.vectors.emit(f"{opcode} {self.spell()} {value} to {self.spell(type)}")

    def frozen(self, value: str) -> str:
        return self.vectors.emit(f"freeze {self.spell()} {value}")

    def negated_by(self, value: str, sign: str) -> str:
        return self.select(self("icmp slt", sign, 0), self("sub", 0, value), value)

    def of(self, type: Scalar) -> _Numbers:
        return self._replace(type=type)


def divide(vectors: Vectors, value: ops.Pure, top: Lanes, bottom: Lanes, mask: str) -> Lanes:
    """A quotient or a remainder that varies."""
    opcode, do = value.mnemonic, _Numbers(vectors, value.type, is_vector=True)
    dividend = do.frozen(vectors.full(top))
    if bottom.kind is not Kind.UNIFORM:
        bottom = varying(value.type, do.frozen(vectors.full(bottom)))
    known = _known(bottom)
    is_shift = opcode in ops.DIVISIONS and known is not None and known.bit_count() == 1
    if value.type != I64 or is_shift:
        return varying(value.type, _short(do, opcode, dividend, bottom, mask))
    slowly = functools.partial(_long, do, opcode, dividend, bottom)
    if known is not None and not 0 < known < 1 << 31:
        return varying(I64, slowly())
    divisors = do.frozen(vectors.full(bottom))
    bits = do("or", dividend, do("or", divisors, do("sub", divisors, 1)))
    quickly = functools.partial(_of_indices, do, opcode, dividend, bottom, mask)
    return varying(I64, _if_within(do, 31, bits, mask, quickly, slowly))


def floor_divide(vectors: Vectors, top: str, bottom: str) -> str:
    """A `FloorDivide` of two scalars."""
    do = _Numbers(vectors, I64, is_vector=False)
    return _rounding_down(do, do.frozen(top), do.frozen(bottom), lambda a, b: do("sdiv", a, b))


def _known(lanes: Lanes) -> int | None:
    is_literal = lanes.kind is Kind.UNIFORM and lanes.first.lstrip("-").isdigit()
    return int(lanes.first) if is_literal else None


def _if_within(
    do: _Numbers,
    bits: int,
    numbers: str,
    mask: str,
    quickly: Callable[[], str],
    slowly: Callable[[], str],
) -> str:
    """Goes `quickly` if no active lane of `numbers` has more than so many bits."""
    vectors, writer = do.vectors, do.vectors.writer
    large = vectors.active_where(varying(BOOL, do("icmp uge", numbers, 1 << bits)), mask)
    are_small = writer.value(f"icmp eq {vectors.mask_type} {large}, 0")
    return writer.either(are_small, do.spell(), quickly, slowly, likely=False)


def _short(do: _Numbers, opcode: str, top: str, bottom: Lanes, mask: str) -> str:
    divisors, is_signed = do.vectors.full(bottom), opcode in ("sdiv", "srem")
    if _known(bottom) is not None:
        return do(opcode, top, divisors)
    if bottom.kind is Kind.UNIFORM:
        quotient = _short_by_uniform(do, is_signed, top, bottom.first)
    else:
        divided = functools.partial(do.vectors.quotient, do.type, top=top, bottom=divisors)
        by_floats = functools.partial(divided, FLOAT, True)
        by_doubles = functools.partial(divided, DOUBLE, is_signed)
        bits = min(_FLOAT_BITS, do.type.bits - 1)
        quotient = _if_within(do, bits, do("or", top, divisors), mask, by_floats, by_doubles)
        quotient = do.frozen(quotient)  # An idle lane's may be out of range, and spoil a mask.
    return _from_quotient(do, opcode, quotient, top, divisors)


def _from_quotient(do: _Numbers, opcode: str, quotient: str, top: str, bottom: str) -> str:
    return do("sub", top, do("mul", quotient, bottom)) if opcode.endswith("rem") else quotient


def _short_by_uniform(do: _Numbers, is_signed: bool, top: str, divisor: str) -> str:
    """Numbers without a sign stay integers, since AVX2 is slow to convert them."""
    one = do._replace(is_vector=False)
    real = one.cast("sitofp" if is_signed else "uitofp", divisor, DOUBLE)
    if not is_signed:
        ratio = one.of(DOUBLE)("fdiv", str(2.0**do.type.bits - 1), real)
        return _by_reciprocal(do, top, divisor, one.of(DOUBLE).cast("fptoui", ratio, do.type))
    reciprocal = do.vectors.splat(DOUBLE, one.of(DOUBLE)("fdiv", _OVER_ONE, real))
    ratio = do.of(DOUBLE)("fmul", do.cast("sitofp", top, DOUBLE), reciprocal)
    return do.of(DOUBLE).cast("fptosi", ratio, do.type)


def _by_reciprocal(do: _Numbers, top: str, divisor: str, reciprocal: str) -> str:
    """Without signs. `reciprocal` is the largest number's quotient, which may leave one short."""
    bottom, factor = (do.vectors.splat(do.type, each) for each in (divisor, reciprocal))
    guess = _high_product(do, top, factor)
    is_short = do("icmp uge", _from_quotient(do, "urem", guess, top, bottom), bottom)
    return do("sub", guess, do.of(BOOL).cast("sext", is_short, do.type))


def _high_product(do: _Numbers, left: str, right: str) -> str:
    if do.type != I64:
        wide = do.of(integer(2 * do.type.bits))
        product = wide("mul", *(do.cast("zext", each, wide.type) for each in (left, right)))
        return wide.cast("trunc", wide("lshr", product, do.type.bits), do.type)
    half = (1 << 32) - 1  # Vectors multiply only so many bits exactly.
    (a, b), (c, d) = ((do("lshr", x, 32), do("and", x, half)) for x in (left, right))
    middle = do("add", do("mul", a, d), do("lshr", do("mul", b, d), 32))
    other = do("add", do("mul", b, c), do("and", middle, half))
    return do("add", do("add", do("mul", a, c), do("lshr", middle, 32)), do("lshr", other, 32))


def _of_indices(do: _Numbers, opcode: str, top: str, bottom: Lanes, mask: str) -> str:
    """Most numbers of 64 bits are such: not negative, and of up to 31."""
    is_known, divisor = _known(bottom) is not None, bottom.first
    if not is_known:
        divisor = do._replace(is_vector=bottom.kind is Kind.VARYING).cast("trunc", divisor, I32)
    opcode = ("u" if is_known else "s") + ("rem" if opcode.endswith("rem") else "div")
    short, divisors = do.of(I32), Lanes(I32, bottom.shape, (divisor,))
    result = _short(short, opcode, do.cast("trunc", top, I32), divisors, mask)
    return short.cast("zext", short.frozen(result), I64)


def _long(do: _Numbers, opcode: str, top: str, bottom: Lanes) -> str:
    divisors = do.vectors.full(bottom)

    def quotient(top: str, divisors: str) -> str:
        if bottom.kind is Kind.VARYING or _known(bottom) is not None:
            return do("udiv" if opcode in ("udiv", "urem") else "sdiv", top, divisors)
        one = do._replace(is_vector=False)
        if opcode in ("udiv", "urem"):
            return _long_by_uniform(do, top, bottom.first)
        size = one.negated_by(bottom.first, bottom.first)
        result = _long_by_uniform(do, do.negated_by(top, top), size)
        return do.negated_by(result, do("xor", top, divisors))

    if opcode == "floordivide":
        return _rounding_down(do, top, divisors, quotient)
    return _from_quotient(do, opcode, quotient(top, divisors), top, divisors)


def _long_by_uniform(do: _Numbers, top: str, divisor: str) -> str:
    one = do._replace(is_vector=False)
    divisor = one.frozen(divisor)
    divisor = one.select(one("icmp eq", divisor, 0), 1, divisor)
    return _by_reciprocal(do, top, divisor, one("udiv", -1, divisor))


def _rounding_down(do: _Numbers, top: str, bottom: str, divide: Callable[[str, str], str]) -> str:
    """A `FloorDivide`, from a division that rounds towards zero."""
    flags = do.of(BOOL)
    overflows = flags("and", do("icmp eq", top, -(2**63)), do("icmp eq", bottom, -1))
    gives_zero = flags("or", overflows, do("icmp eq", bottom, 0))
    top, bottom = do.select(gives_zero, 0, top), do.select(gives_zero, 1, bottom)
    quotient = divide(top, bottom)
    rest = _from_quotient(do, "srem", quotient, top, bottom)
    signs_differ = do("icmp slt", do("xor", rest, bottom), 0)
    rounds = flags("and", signs_differ, do("icmp ne", rest, 0))
    return do("add", quotient, flags.cast("sext", rounds, I64))
