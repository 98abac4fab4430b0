"""CuPy's ufuncs, with its tables of types. A test compares those with the real CuPy's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.standins.for_cupy.ufunc import ufunc

_INTEGERS, _FLOATS, _COMPLEX = "bBhHiIlLqQ", "efd", "FD"
_INEXACT, _REALS = _FLOATS + _COMPLEX, _INTEGERS + _FLOATS
_NUMBERS = _REALS + _COMPLEX


def _unary(codes: str, result: str = "") -> list[str]:
    return [f"{code}->{result or code}" for code in codes]


def _binary(codes: str, result: str = "") -> list[str]:
    return [f"{code}{code}->{result or code}" for code in codes]


def _widest_integers(result: str) -> list[str]:
    return [f"{pair}->{result}" for pair in ("qq", "QQ", "qQ", "Qq")]


_LOGICAL = ["??->?", *_widest_integers("?"), *_binary(_FLOATS, "?")]
_ORDERING = [*_LOGICAL, *_binary(_COMPLEX, "?")]
_TYPES = {
    "absolute": [*_unary("?" + _REALS), "F->f", "D->d"],
    "add subtract multiply maximum minimum fmax fmin": _binary("?" + _NUMBERS),
    "arccos arccosh arcsin arcsinh arctan arctanh cos cosh sin sinh tan tanh": _unary(_INEXACT),
    "exp exp2 expm1 log log10 log1p log2 rint sqrt sinc i0": _unary(_INEXACT),
    "arctan2 copysign hypot nextafter": _binary(_INEXACT),
    "bitwise_and bitwise_or bitwise_xor gcd lcm": _binary("?" + _INTEGERS),
    "bitwise_count": _unary(_INTEGERS, "B"),
    "cbrt deg2rad rad2deg fabs": _unary(_FLOATS),
    "ceil floor trunc fix": _unary("?" + _REALS),
    "conjugate reciprocal sign square": _unary(_NUMBERS),
    "divmod": [f"{code}{code}->{code}{code}" for code in _REALS],
    "equal not_equal": [*_ORDERING, "VV->?"],
    "float_power": ["dd->d", "FF->D", "DD->D"],
    "floor_divide fmod remainder": _binary(_REALS),
    "frexp": ["e->ei", "f->fi", "d->di"],
    "greater greater_equal less less_equal": _ORDERING,
    "heaviside logaddexp logaddexp2": _binary(_FLOATS),
    "invert": _unary("?" + _INTEGERS),
    "isfinite isinf isnan": _unary(_INEXACT, "?"),
    "ldexp": ["ei->e", "fi->f", "el->e", "fl->f", "di->d", "dq->d"],
    "left_shift right_shift": _binary(_INTEGERS),
    "logical_and logical_or": _LOGICAL,
    "logical_not": _unary("?" + _REALS, "?"),
    "logical_xor": _binary("?" + _REALS, "?"),
    "modf": ["e->ee", "f->ff", "d->dd"],
    "negative positive": _unary("?" + _NUMBERS),
    "power": ["??->b", *_binary(_NUMBERS)],
    "signbit": _unary(_FLOATS, "?"),
    "true_divide": ["qq->d", "qQ->d", "Qq->d", "QQ->d", *_binary(_INEXACT)],
}
_ALIASES = {
    **{f"a{name}": f"arc{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")},
    **{f"bitwise_{name}": name for name in ("invert", "left_shift", "right_shift")},
    "abs": "absolute",
    "bitwise_not": "invert",
    "conj": "conjugate",
    "degrees": "rad2deg",
    "divide": "true_divide",
    "mod": "remainder",
    "pow": "power",
    "radians": "deg2rad",
}
_REFUSALS = {
    "subtract": {"??->?": "cupy cannot subtract booleans. Use `^` or `logical_xor`."},
    "negative": {"?->?": "cupy cannot negate booleans with `-`. Use `~` or `logical_not`."},
    "positive": {"?->?": "The cupy boolean positive, the `+` operator, is not supported."},
    "gcd": {"??->?": "gcd cannot be computed with boolean arrays"},
    "lcm": {"??->?": "lcm cannot be computed with boolean arrays"},
}


def _integer_power(base: NDArray[Any], exponent: NDArray[Any]) -> Any:
    """NumPy refuses a negative exponent, but a kernel cannot."""
    if exponent.min(initial=0) >= 0:
        return np.power(base, exponent)
    power = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, power)


def _integer_reciprocal(x: NDArray[Any]) -> Any:
    return np.where(np.abs(x) == 1, x, 0)


def _sinc(x: NDArray[Any]) -> Any:
    return np.sinc(x.astype(np.promote_types(x.dtype, np.float32), copy=False))


_FUNCTIONS: dict[str, Callable[..., Any]] = {"fix": np.trunc, "sinc": _sinc}
_FOR_SIGNED: dict[str, Callable[..., Any]] = {
    "power": _integer_power,
    "reciprocal": _integer_reciprocal,
}

BY_NAME = {
    name: ufunc(
        name,
        types,
        _FUNCTIONS.get(name) or getattr(np, name),
        for_signed=_FOR_SIGNED.get(name),
        refusals=_REFUSALS.get(name),
    )
    for names, types in _TYPES.items()
    for name in names.split()
}
BY_NAME |= {alias: BY_NAME[name] for alias, name in _ALIASES.items()}
