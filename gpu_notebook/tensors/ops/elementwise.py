"""Operations on each element, with broadcasting. Each gradient stands beside its operation."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpu_notebook.graph.primitives import BOOL, INT64, UINT8, broadcast
from gpu_notebook.support.tracebacks import public
from gpu_notebook.tensors import autograd
from gpu_notebook.tensors.ops.operands import (
    Operand,
    apply,
    as_float,
    as_tensor,
    common_dtype,
    computable,
    converted,
    gathered,
    promoted,
    spread,
)
from gpu_notebook.tensors.tensor import Tensor


def same(g: Tensor) -> Tensor:
    return g


def _numbers(name: str, *operands: Operand) -> tuple[Operand, ...]:
    if operands[0].dtype == BOOL:
        raise TypeError(f"{name} does not take bools; use `~` or `^`, or convert with `astype`")
    return operands


@public
def astype(x: Any, dtype: DTypeLike) -> Tensor:
    """A copy with another dtype. A float is truncated to an integer, and NaN becomes 0."""
    x, wanted = as_tensor("astype", x), computable("astype", dtype)
    out = apply("astype", [x], wanted.name)
    return autograd.track("astype", out, (x, astype, x.dtype))


@public
def copy(x: Any) -> Tensor:
    """A copy, through which gradients flow."""
    x = as_tensor("copy", x)
    return autograd.track("copy", apply("reshape", [x], x.shape), (x, same))


@public
def add(a: Any, b: Any) -> Tensor:
    """`a + b`."""
    a, b = promoted("add", a, b)
    out = apply("or" if a.dtype == BOOL else "add", [a, b])
    return autograd.track("add", out, (a, same), (b, same))


@public
def subtract(a: Any, b: Any) -> Tensor:
    """`a - b`."""
    a, b = _numbers("subtract", *promoted("subtract", a, b))
    return autograd.track("subtract", apply("subtract", [a, b]), (a, same), (b, negative))


@public
def multiply(a: Any, b: Any) -> Tensor:
    """`a * b`."""
    a, b = promoted("multiply", a, b)
    out = apply("and" if a.dtype == BOOL else "multiply", [a, b])
    return autograd.track("multiply", out, (a, multiply, b), (b, multiply, a))


@public
def divide(a: Any, b: Any) -> Tensor:
    """`a / b`. Integers give float32."""
    a, b = promoted("divide", a, b, floats=True)
    out = apply("divide", [a, b])
    return autograd.track(
        "divide", out, (a, divide, b), (b, lambda g, a, b: -g * (a / b / b), a, b)
    )


@public
def negative(x: Any) -> Tensor:
    """`-x`."""
    (x,) = _numbers("negative", as_tensor("negative", x))
    return autograd.track("negative", apply("negative", [x]), (x, negative))


@public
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
    power = y.item()
    if power == 1:
        return copy(x)
    if power in (2, 3, 4):
        square = x * x
        return square if power == 2 else square * (x if power == 3 else square)
    if power in (0.5, -0.5, -1, -2):
        root = sqrt(x) if power in (0.5, -0.5) else x if power == -1 else x * x
        return root if power > 0 else 1 / root
    return apply("pow", [x, y])


def _constant_power_slope(g: Tensor, x: Tensor, y: float) -> Tensor:
    return where(False, g, 0) if y == 0 else g * (y * x ** (y - 1))


def _base_slope(g: Tensor, x: Any, y: Any) -> Tensor:
    return where(y == 0, 0, g * (y * pow(x, y - 1)))


def _exponent_slope(g: Tensor, x: Any, y: Any, out: Tensor) -> Tensor:
    x = x if isinstance(x, Tensor) else spread(x, (), g)
    return where((x == 0) & (y >= 0), 0, g * (out * log(x)))


@public
def exp(x: Any) -> Tensor:
    """e to the power of each element."""
    out = apply("exp", [x := as_float("exp", x)])
    return autograd.track("exp", out, (x, multiply, out))


@public
def log(x: Any) -> Tensor:
    """The natural logarithm."""
    out = apply("log", [x := as_float("log", x)])
    return autograd.track("log", out, (x, divide, x))


@public
def log1p(x: Any) -> Tensor:
    """`log(1 + x)`, accurate for small `x`."""
    out = apply("log1p", [x := as_float("log1p", x)])
    return autograd.track("log1p", out, (x, lambda g, x: g / (1 + x), x))


@public
def sqrt(x: Any) -> Tensor:
    """The square root."""
    out = apply("sqrt", [x := as_float("sqrt", x)])
    return autograd.track("sqrt", out, (x, lambda g, out: g / (2 * out), out))


@public
def sin(x: Any) -> Tensor:
    """The sine of radians."""
    out = apply("sin", [x := as_float("sin", x)])
    return autograd.track("sin", out, (x, lambda g, x: g * cos(x), x))


@public
def cos(x: Any) -> Tensor:
    """The cosine of radians."""
    out = apply("cos", [x := as_float("cos", x)])
    return autograd.track("cos", out, (x, lambda g, x: -g * sin(x), x))


@public
def tanh(x: Any) -> Tensor:
    """The hyperbolic tangent."""
    out = apply("tanh", [x := as_float("tanh", x)])
    return autograd.track("tanh", out, (x, lambda g, out: g * (1 - out * out), out))


@public
def erf(x: Any) -> Tensor:
    """The error function."""
    out = apply("erf", [x := as_float("erf", x)])
    slope = 2 / math.sqrt(math.pi)
    return autograd.track("erf", out, (x, lambda g, x: g * (slope * exp(-(x * x))), x))


@public
def abs(x: Any) -> Tensor:
    """The absolute value. Its gradient at 0 is 0."""
    x = as_tensor("abs", x)
    out = copy(x) if x.dtype == BOOL else apply("abs", [x])
    return autograd.track("abs", out, (x, lambda g, x: where(x > 0, g, where(x < 0, -g, 0)), x))


@public
def maximum(a: Any, b: Any) -> Tensor:
    """The larger, or NaN if either is. Equal operands share the gradient."""
    a, b = promoted("maximum", a, b)
    out = apply("or" if a.dtype == BOOL else "maximum", [a, b])
    return autograd.track("maximum", out, (a, _unless_less, a, b), (b, _unless_less, b, a))


@public
def minimum(a: Any, b: Any) -> Tensor:
    """The smaller, or NaN if either is. Equal operands share the gradient."""
    a, b = promoted("minimum", a, b)
    out = apply("and" if a.dtype == BOOL else "minimum", [a, b])
    return autograd.track("minimum", out, (a, _unless_less, b, a), (b, _unless_less, a, b))


def _unless_less(g: Tensor, a: Any, b: Any) -> Tensor:
    return where(less(a, b), 0, where(equal(a, b), g * 0.5, g))


@public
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


@public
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


@public
def less(a: Any, b: Any) -> Tensor:
    """`a < b`."""
    return _compare("less", "less", a, b)


@public
def less_equal(a: Any, b: Any) -> Tensor:
    """`a <= b`."""
    return _compare("less_equal", "less_equal", a, b)


@public
def greater(a: Any, b: Any) -> Tensor:
    """`a > b`."""
    return _compare("greater", "less", a, b, swaps=True)


@public
def greater_equal(a: Any, b: Any) -> Tensor:
    """`a >= b`."""
    return _compare("greater_equal", "less_equal", a, b, swaps=True)


@public
def equal(a: Any, b: Any) -> Tensor:
    """`a == b`, for each element."""
    return _compare("equal", "equal", a, b)


@public
def not_equal(a: Any, b: Any) -> Tensor:
    """`a != b`, for each element."""
    return _compare("not_equal", "not_equal", a, b)


def _bitwise(op: str, a: Any, b: Any) -> Tensor:
    operands = promoted(f"bitwise_{op}", a, b)
    if operands[0].dtype.kind == "f":
        raise TypeError(f"bitwise_{op} takes bools and integers, not {operands[0].dtype}")
    return apply(op, operands)


@public
def bitwise_and(a: Any, b: Any) -> Tensor:
    """`a & b`."""
    return _bitwise("and", a, b)


@public
def bitwise_or(a: Any, b: Any) -> Tensor:
    """`a | b`."""
    return _bitwise("or", a, b)


@public
def bitwise_xor(a: Any, b: Any) -> Tensor:
    """`a ^ b`."""
    return _bitwise("xor", a, b)


@public
def invert(x: Any) -> Tensor:
    """`~x`."""
    x = as_tensor("invert", x)
    if x.dtype.kind == "f":
        raise TypeError(f"invert takes bools and integers, not {x.dtype}")
    return apply("xor", [x, np.invert(x.dtype.type(0))])
