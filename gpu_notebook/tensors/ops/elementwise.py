"""Operations on each element, with broadcasting. Each gradient stands beside its operation.

An operation converts its operands, applies a primitive of `graph/elementwise.py`, and tells
`autograd.track` the rule for each operand. `@operation` makes it public: there is no list to join.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.graph.primitives import BOOL, INT64, UINT8, broadcast
from gpu_notebook.tensors import autograd
from gpu_notebook.tensors.ops.operands import (
    as_float,
    as_tensor,
    cast,
    converted,
    gathered,
    promoted,
)
from gpu_notebook.tensors.ops.primitive import Operand, apply, spread
from gpu_notebook.tensors.promotion import common_dtype, computable
from gpu_notebook.tensors.tensor import Tensor, operation


def _same(g: Tensor) -> Tensor:
    return g


def _numbers(name: str, *operands: Operand) -> tuple[Operand, ...]:
    if operands[0].dtype == BOOL:
        raise TypeError(f"{name} does not take bools; use `~` or `^`, or convert with `astype`")
    return operands


@operation
def astype(x: Any, dtype: DTypeLike) -> Tensor:
    """A copy with another dtype. A float is truncated to an integer, and NaN becomes 0."""
    return cast(as_tensor("astype", x), computable("astype", dtype))


@operation
def copy(x: Any) -> Tensor:
    """A copy, through which gradients flow."""
    x = as_tensor("copy", x)
    return autograd.track("copy", apply("reshape", [x], x.shape), (x, _same))


@operation
def add(a: Any, b: Any) -> Tensor:
    """`a + b`."""
    a, b = promoted("add", a, b)
    out = apply("or" if a.dtype == BOOL else "add", [a, b])
    return autograd.track("add", out, (a, _same), (b, _same))


@operation
def subtract(a: Any, b: Any) -> Tensor:
    """`a - b`."""
    a, b = _numbers("subtract", *promoted("subtract", a, b))
    return autograd.track("subtract", apply("subtract", [a, b]), (a, _same), (b, negative))


@operation
def multiply(a: Any, b: Any) -> Tensor:
    """`a * b`."""
    a, b = promoted("multiply", a, b)
    out = apply("and" if a.dtype == BOOL else "multiply", [a, b])
    return autograd.track("multiply", out, (a, multiply, b), (b, multiply, a))


@operation
def divide(a: Any, b: Any) -> Tensor:
    """`a / b`. Integers give float32."""
    a, b = promoted("divide", a, b, floats=True)
    out = apply("divide", [a, b])
    return autograd.track(
        "divide", out, (a, divide, b), (b, lambda g, a, b: -g * (a / b / b), a, b)
    )


@operation
def negative(x: Any) -> Tensor:
    """`-x`."""
    (x,) = _numbers("negative", as_tensor("negative", x))
    return autograd.track("negative", apply("negative", [x]), (x, negative))


@operation
def pow(x: Any, y: Any) -> Tensor:
    """`x ** y`."""
    x, y = _numbers("pow", *promoted("pow", x, y))
    if isinstance(y, np.generic) and y.dtype.kind != "f" and y.item() < 0:
        raise ValueError(f"pow: integers cannot be raised to the power {y}; use a float")
    if isinstance(x, Tensor) and isinstance(y, np.generic):
        out = _constant_power(x.detach(), y)
        return autograd.track("pow", out, (x, _constant_power_slope, x, y.item()))
    out = apply("pow", [x, y])
    return autograd.track("pow", out, (x, _base_slope, x, y), (y, _exponent_slope, x, y, out))


def _constant_power(x: Tensor, y: np.generic) -> Tensor:
    """The usual exponents are cheaper as products and square roots."""
    power = y.item()
    if power == 1:
        return copy(x)
    if power in (2, 3, 4):
        square = x * x
        return square if power == 2 else square * (x if power == 3 else square)
    if power == 0.5:
        return sqrt(x)
    if power in (-0.5, -1, -2):
        return 1 / (x if power == -1 else _constant_power(x, y.dtype.type(-power)))
    return apply("pow", [x, y])


def _constant_power_slope(g: Tensor, x: Tensor, y: float) -> Tensor:
    return where(False, g, 0) if y == 0 else g * (y * x ** (y - 1))


def _base_slope(g: Tensor, x: Any, y: Any) -> Tensor:
    return where(y == 0, 0, g * (y * pow(x, y - 1)))


def _exponent_slope(g: Tensor, x: Any, y: Any, out: Tensor) -> Tensor:
    x = x if isinstance(x, Tensor) else spread(x, (), g)
    return where((x == 0) & (y >= 0), 0, g * (out * log(x)))


@operation
def exp(x: Any) -> Tensor:
    """e to the power of each element."""
    x = as_float("exp", x)
    out = apply("exp", [x])
    return autograd.track("exp", out, (x, multiply, out))


@operation
def log(x: Any) -> Tensor:
    """The natural logarithm."""
    x = as_float("log", x)
    return autograd.track("log", apply("log", [x]), (x, divide, x))


@operation
def log1p(x: Any) -> Tensor:
    """`log(1 + x)`, accurate for small `x`."""
    x = as_float("log1p", x)
    return autograd.track("log1p", apply("log1p", [x]), (x, lambda g, x: g / (1 + x), x))


@operation
def sqrt(x: Any) -> Tensor:
    """The square root."""
    x = as_float("sqrt", x)
    out = apply("sqrt", [x])
    return autograd.track("sqrt", out, (x, lambda g, out: g / (2 * out), out))


@operation
def sin(x: Any) -> Tensor:
    """The sine of radians."""
    x = as_float("sin", x)
    return autograd.track("sin", apply("sin", [x]), (x, lambda g, x: g * cos(x), x))


@operation
def cos(x: Any) -> Tensor:
    """The cosine of radians."""
    x = as_float("cos", x)
    return autograd.track("cos", apply("cos", [x]), (x, lambda g, x: -g * sin(x), x))


@operation
def tanh(x: Any) -> Tensor:
    """The hyperbolic tangent."""
    x = as_float("tanh", x)
    out = apply("tanh", [x])
    return autograd.track("tanh", out, (x, lambda g, out: g * (1 - out * out), out))


@operation
def erf(x: Any) -> Tensor:
    """The error function."""
    x, slope = as_float("erf", x), 2 / math.sqrt(math.pi)
    out = apply("erf", [x])
    return autograd.track("erf", out, (x, lambda g, x: g * (slope * exp(-(x * x))), x))


@operation
def abs(x: Any) -> Tensor:
    """The absolute value. Its gradient at 0 is 0."""
    x = as_tensor("abs", x)
    out = copy(x) if x.dtype == BOOL else apply("abs", [x])
    return autograd.track("abs", out, (x, lambda g, x: where(x > 0, g, where(x < 0, -g, 0)), x))


@operation
def maximum(a: Any, b: Any) -> Tensor:
    """The larger, or NaN if either is. Equal operands share the gradient."""
    a, b = promoted("maximum", a, b)
    out = apply("or" if a.dtype == BOOL else "maximum", [a, b])
    return autograd.track("maximum", out, (a, _unless_less, a, b), (b, _unless_less, b, a))


@operation
def minimum(a: Any, b: Any) -> Tensor:
    """The smaller, or NaN if either is. Equal operands share the gradient."""
    a, b = promoted("minimum", a, b)
    out = apply("and" if a.dtype == BOOL else "minimum", [a, b])
    return autograd.track("minimum", out, (a, _unless_less, b, a), (b, _unless_less, a, b))


def _unless_less(g: Tensor, a: Any, b: Any) -> Tensor:
    return where(less(a, b), 0, where(equal(a, b), g * 0.5, g))


@operation
def clip(x: Any, min: Any = None, max: Any = None) -> Tensor:
    """`x` limited to a range, of which either end may be None. At an end, `x` gets the gradient."""
    limits = [limit for limit in (min, max) if limit is not None]
    x, *limits = promoted("clip", as_tensor("clip", x), *limits)
    broadcast("clip", x, *limits)
    if min is not None:
        x = _limited("maximum", x, limits[0])
    if max is not None:
        x = _limited("minimum", x, limits[-1])
    return x if limits else copy(x)


def _limited(op: str, x: Any, limit: Any) -> Tensor:
    _numbers("clip", x)
    low, high = (limit, x) if op == "maximum" else (x, limit)
    return autograd.track(
        "clip",
        apply(op, [x, limit]),
        (x, lambda g, low, high: where(less_equal(low, high), g, 0), low, high),
        (limit, lambda g, low, high: where(less(high, low), g, 0), low, high),
    )


@operation
def where(condition: Any, a: Any, b: Any) -> Tensor:
    """`a` where the condition holds, and `b` elsewhere."""
    condition, *choices = gathered("where", condition, a, b)
    condition = converted("where", condition, BOOL)
    a, b = (converted("where", x, common_dtype(choices)) for x in choices)
    return autograd.track(
        "where",
        apply("where", [condition, a, b]),
        (a, lambda g, condition: where(condition, g, 0), condition),
        (b, lambda g, condition: where(condition, 0, g), condition),
    )


def _compare(name: str, op: str, a: Any, b: Any, swaps: bool = False) -> Tensor:
    given = gathered(name, a, b)
    dtype = common_dtype(given)
    if dtype.kind in "iu":  # A number that the tensor's dtype cannot hold still compares right.
        limits = np.iinfo(dtype)
        fits = all(
            limits.min <= x <= limits.max if isinstance(x, int) else np.can_cast(x.dtype, dtype)
            for x in given
        )
        dtype = dtype if fits else INT64
    operands = [converted(name, x, UINT8 if dtype == BOOL else dtype) for x in given]
    broadcast(name, *operands)
    return apply(op, operands[::-1] if swaps else operands)


@operation
def less(a: Any, b: Any) -> Tensor:
    """`a < b`."""
    return _compare("less", "less", a, b)


@operation
def less_equal(a: Any, b: Any) -> Tensor:
    """`a <= b`."""
    return _compare("less_equal", "less_equal", a, b)


@operation
def greater(a: Any, b: Any) -> Tensor:
    """`a > b`."""
    return _compare("greater", "less", a, b, swaps=True)


@operation
def greater_equal(a: Any, b: Any) -> Tensor:
    """`a >= b`."""
    return _compare("greater_equal", "less_equal", a, b, swaps=True)


@operation
def equal(a: Any, b: Any) -> Tensor:
    """`a == b`, for each element."""
    return _compare("equal", "equal", a, b)


@operation
def not_equal(a: Any, b: Any) -> Tensor:
    """`a != b`, for each element."""
    return _compare("not_equal", "not_equal", a, b)


def _bitwise(op: str, a: Any, b: Any) -> Tensor:
    operands = promoted(f"bitwise_{op}", a, b)
    if operands[0].dtype.kind == "f":
        raise TypeError(f"bitwise_{op} takes bools and integers, not {operands[0].dtype}")
    return apply(op, operands)


@operation
def bitwise_and(a: Any, b: Any) -> Tensor:
    """`a & b`."""
    return _bitwise("and", a, b)


@operation
def bitwise_or(a: Any, b: Any) -> Tensor:
    """`a | b`."""
    return _bitwise("or", a, b)


@operation
def bitwise_xor(a: Any, b: Any) -> Tensor:
    """`a ^ b`."""
    return _bitwise("xor", a, b)


@operation
def invert(x: Any) -> Tensor:
    """`~x`."""
    x = as_tensor("invert", x)
    if x.dtype.kind == "f":
        raise TypeError(f"invert takes bools and integers, not {x.dtype}")
    return apply("xor", [x, np.invert(x.dtype.type(0))])
