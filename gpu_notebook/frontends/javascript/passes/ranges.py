"""Interval arithmetic: the range of an operation's result, from the ranges of its operands."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Sequence

from gpu_notebook.frontends.javascript.untyped import ROUNDINGS

Range = tuple[float, float]  # Both ends belong to it.

ANY: Range = (-math.inf, math.inf)  # NaN too.
INT32_MIN, INT32_MAX, UINT32_MAX = -(2.0**31), 2.0**31 - 1, 2.0**32 - 1
INT32: Range = (INT32_MIN, INT32_MAX)
# Each float holds all integers up to its limit. From there on, adding one changes nothing.
FLOAT32_LIMIT, FLOAT64_LIMIT = 2.0**24, 2.0**53

# Arguments and elements are rounded up to these. More of them would give tighter ranges, and more
# variants to compile. A product of two numbers up to the first fits float32; up to the next, int32.
ARGUMENT_LIMITS = (2.0**12, 2.0**15, 2.0**20, FLOAT32_LIMIT, INT32_MAX, FLOAT64_LIMIT)
_ELEMENT_LIMITS = [2**bits - 1 for bits in (1, 4, 6, 8, 12, 16, 20, 24)]

# These are monotonic in each operand, so they have their extremes at the operands' ends.
_MONOTONIC: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "minimum": min,
    "maximum": max,
}


def within(inner: Range, outer: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def hull(*numbers: float) -> Range:
    """The smallest range that holds them, or ANY if one is NaN or may have been rounded."""
    is_exact = all(abs(number) <= FLOAT64_LIMIT for number in numbers)
    return (min(numbers), max(numbers)) if is_exact else ANY


def of_argument(number: int) -> Range:
    """One of a few ranges, so that a kernel is compiled again only for a very different size."""
    limit = next(limit for limit in ARGUMENT_LIMITS if abs(number) <= limit)
    return (1, limit) if number > 0 else (-limit, 0)


def of_elements(low: int, high: int) -> Range:
    """Like `of_argument`, for an array with this min and this max."""
    limit = next((limit for limit in _ELEMENT_LIMITS if max(-low, high) <= limit), None)
    return ANY if limit is None else (-limit if low < 0 else 0, limit)


def of_arithmetic(op: str, operands: Sequence[Range]) -> Range:
    """None of the operands is ANY."""
    low, high = operands[0]
    if op in _MONOTONIC and not (op == "divide" and within((0, 0), operands[1])):
        return hull(*(_MONOTONIC[op](float(a), float(b)) for a, b in itertools.product(*operands)))
    if op in (*ROUNDINGS, "number", "index"):
        return math.floor(low), math.ceil(high)
    if op == "remainder" and operands[1][0] >= 1:  # It has the dividend's sign.
        limit = operands[1][1] - 1
        return min(0, max(low, -limit)), max(0, min(high, limit))
    if op == "where":
        return hull(*operands[1], *operands[2])
    if op == "sqrt" and low >= 0:
        return math.floor(math.sqrt(low)), math.ceil(math.sqrt(high))
    others = {"negative": (-high, -low), "abs": (max(low, -high, 0), max(-low, high))}
    return (-1, 1) if op == "sign" else others.get(op, ANY)


def of_bitwise(op: str, operands: Sequence[Range]) -> Range:
    """It is tighter than int32 mostly where operands have no sign bit. `tops` are their maxima."""
    tops = [math.ceil(high) for low, high in operands if within((low, high), (0, INT32_MAX))]
    if op == "clz32":
        return 0, 32
    if op == "and" and tops:
        return 0, min(tops)
    if op in ("or", "xor") and len(tops) == 2:
        return 0, 2 ** max(tops).bit_length() - 1
    if op in ("shift_right", "shift_unsigned") and within(operands[0], (0, INT32_MAX)):
        return 0, tops[0]
    if op == "shift_left" and len(tops) == 2 and tops[1] < 31 and tops[0] << tops[1] <= INT32_MAX:
        return 0, tops[0] << tops[1]
    if op == "shift_unsigned":
        return 0, INT32_MAX if within(operands[1], (1, 31)) else UINT32_MAX
    return INT32
