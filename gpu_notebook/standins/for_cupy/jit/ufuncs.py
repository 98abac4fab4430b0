"""CuPy's ufuncs on single numbers, as C++."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy import loops
from gpu_notebook.standins.for_cupy.errors import lacking
from gpu_notebook.standins.for_cupy.jit.values import Data, Value, cast, scalar_type
from gpu_notebook.standins.for_cupy.kernels.parameters import c_type
from gpu_notebook.standins.for_cupy.ufunc import ufunc

_ORDER = "?bBhHiIlLqQefdFD"  # In the mode "cuda", each type casts to all that follow it.
_SAME_NAME = """cbrt ceil copysign cos cosh erf erfc erfcx erfinv erfcinv exp exp2 expm1 fabs floor
fmax fmin fmod hypot isfinite isinf isnan ldexp log log10 log1p log2 nextafter rint rsqrt signbit
sin sinh sqrt tan tanh trunc"""
_COMPARISONS = {"equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="}
_COMPARISONS |= {"greater": ">", "greater_equal": ">="}
_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "left_shift": "<<", "right_shift": ">>"}
_OPERATORS |= {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", **_COMPARISONS}
# In the operands `a` and `b`, and the type `R` of the result.
_EXPRESSIONS = {
    **{name: f"{name}(ALL)" for name in _SAME_NAME.split()},
    **{f"arc{x}": f"a{x}(ALL)" for x in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    **{name: f"a {symbol} b" for name, symbol in _OPERATORS.items()},
    "absolute": "abs(a)",
    "conjugate": "a",
    "deg2rad": "a * (R)(M_PI / 180)",
    "float_power": "pow(a, b)",
    "floor_divide": "_floor_divide(a, b)",
    "gamma": "tgamma(a)",
    "gammaln": "lgamma(a)",
    "heaviside": "a != a ? a : a == 0 ? b : a > 0",
    "invert": "~a",
    "logaddexp": "a == b ? a + (R)M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b)))",
    "logical_and": "a != decltype(a)(0) && b != decltype(b)(0)",
    "logical_not": "a == decltype(a)(0)",
    "logical_or": "a != decltype(a)(0) || b != decltype(b)(0)",
    "logical_xor": "(a == decltype(a)(0)) != (b == decltype(b)(0))",
    "maximum": "a != a || a > b ? a : b",
    "minimum": "a != a || a < b ? a : b",
    "negative": "-a",
    "positive": "a",
    "power": "pow(a, b)",
    "rad2deg": "a * (R)(180 / M_PI)",
    "reciprocal": "R(1) / a",
    "remainder": "a - _floor_divide(a, b) * b",
    "sign": "a != a ? a : (a > 0) - (a < 0)",
    "square": "a * a",
    "true_divide": "(R)a / (R)b",
}
_FOR_INTEGERS = {
    **dict.fromkeys(["ceil", "floor", "trunc"], "a"),
    **dict.fromkeys(["isinf", "isnan"], "false"),
    "absolute": "a < 0 ? -a : a",
    "fmax": "a > b ? a : b",
    "fmin": "a < b ? a : b",
    "fmod": "b == 0 ? 0 : a % b",
    "isfinite": "true",
    "power": "_integer_power(a, b)",
    "reciprocal": "a == 0 ? 0 : 1 / a",
    "remainder": "b == 0 ? 0 : a - _floor_divide(a, b) * b",
}
_FOR_KIND = {
    "b": {**_FOR_INTEGERS, "invert": "!a"},
    "i": _FOR_INTEGERS,
    "u": _FOR_INTEGERS,
    "f": {},
    "c": {"conjugate": "conj(a)", "sign": "a == R(0) ? a : a / abs(a)"},
}
SUPPORT = """
#ifndef M_LN2
#define M_LN2 0.693147180559945309
#endif
template <class T> __GN_CUPY T _integer_power(T base, T exponent) {
  if (exponent < 0) return base == -1 ? (exponent & 1 ? -1 : 1) : base == 1;
  T result = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) if (exponent & 1) result *= base;
  return result;
}
"""


def apply(function: ufunc, operands: Sequence[Value], mode: str, dtype: Any = None) -> Data:
    if len(operands) != function.nin:
        raise ValueError(f"invalid number of arguments for {function.name}")
    loop = _loop(function, [scalar_type(operand, mode) for operand in operands], mode, dtype)
    name = function._short_name
    expression = _FOR_KIND[loop.inputs[0].kind].get(name) or _EXPRESSIONS.get(name)
    if expression is None:
        raise lacking(f"the ufunc {name} in a compiled function")
    types = [_computed_as(each) for each in loop.inputs]
    if name in _COMPARISONS and len(set(types)) > 1:  # One is signed, and one is not.
        types = ["__int128"] * 2
    parameters = ", ".join(f"{type} {letter}" for type, letter in zip(types, "ab", strict=False))
    expression = expression.replace("ALL", ", ".join("ab"[: function.nin]))
    (result,) = loop.outputs
    body = f"typedef {_computed_as(result)} R; return (R)({expression});"
    given = (cast(x, to, "same_kind").code for x, to in zip(operands, loop.inputs, strict=True))
    return Data(f"(({c_type(result)})[]({parameters}) {{ {body} }}({', '.join(given)}))", result)


def _computed_as(dtype: np.dtype[Any]) -> str:
    return "float" if dtype == np.float16 else c_type(dtype)


def _loop(function: ufunc, given: list[np.dtype[Any]], mode: str, dtype: Any) -> loops.Loop:
    def fits(loop: loops.Loop) -> bool:
        pairs = zip(given, loop.inputs, strict=True)
        return all(_ORDER.index(x.char) <= _ORDER.index(to.char) for x, to in pairs)

    kinds = {x.kind for x in given}
    if function._short_name in _COMPARISONS and kinds == {"i", "u"}:
        widened = tuple(np.dtype(f"{x.kind}8") for x in given)
        return loops.Loop(widened, (np.dtype(bool),))
    if dtype is not None:
        found = loops.for_dtype(function._loops, np.dtype(dtype))
    elif mode == "cuda":
        found = next(filter(fits, function._loops), None)
    else:
        found = loops.for_operands(function._loops, given)
    if found is None:
        types = ", ".join(map(str, given))
        raise TypeError(f'"{function.name}" does not support for the input types: {types}')
    if refusal := function._refusals.get(function.types[function._loops.index(found)]):
        raise TypeError(refusal)
    return found
