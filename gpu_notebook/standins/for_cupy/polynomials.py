"""`cupy.poly1d` with its functions."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from gpu_notebook.standins.for_cupy.array import ndarray, wrap
from gpu_notebook.standins.for_cupy.errors import guarded, not_an_array
from gpu_notebook.standins.for_cupy.signatures import Function
from gpu_notebook.standins.for_cupy.wrapping import lift, unwrap

_ONLY_HERMITIAN = "Only complex Hermitian and real symmetric 2d arrays are supported currently"


class poly1d:
    """A polynomial whose coefficients, the highest power's first, are on the device."""

    __module__ = "cupy"
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 100

    @guarded
    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        if isinstance(c_or_r, poly1d | np.poly1d):
            c_or_r, variable = c_or_r.coeffs, variable or c_or_r.variable
        elif r:
            c_or_r = poly(c_or_r)
        self._coeffs: Any = _vector(c_or_r)
        self.variable = variable or "x"

    @property
    def coeffs(self) -> Any:
        if not self._coeffs.size or not unwrap(self._coeffs)[0]:
            self._coeffs = wrap(np.poly1d(unwrap(self._coeffs)).coeffs, [self._coeffs])
        return self._coeffs

    @coeffs.setter
    def coeffs(self, value: ndarray) -> None:
        if value is not self._coeffs:  # As after `p.coeffs += 1`.
            raise AttributeError("Cannot set attribute")

    c = coef = coefficients = property(lambda self: self.coeffs)
    o = order = property(lambda self: self.coeffs.size - 1)

    @property
    def roots(self) -> Any:
        return roots(self._coeffs)

    r = roots

    def get(self, stream: Any = None) -> np.poly1d:
        """A copy on the host."""
        return np.poly1d(self.coeffs.get(), variable=self.variable)

    def set(self, polyin: np.poly1d, stream: Any = None) -> None:
        """Copy one of NumPy's, of the same order and dtype, into this one."""
        if not isinstance(polyin, np.poly1d):
            raise TypeError("Only numpy.poly1d can be set to cupy.poly1d")
        self.coeffs.set(polyin.coeffs)
        self.variable = polyin.variable

    def integ(self, m: int = 1, k: Any = 0) -> NoReturn:
        raise NotImplementedError("CuPy has no poly1d.integ")

    def deriv(self, m: int = 1) -> NoReturn:
        raise NotImplementedError("CuPy has no poly1d.deriv")

    def __cupy_get_ndarray__(self) -> Any:
        return self.coeffs

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return self._coeffs.__array__()

    def __repr__(self) -> str:
        return repr(self.get())

    def __str__(self) -> str:
        return str(self.get())

    def __len__(self) -> int:
        return int(self.order)

    def __iter__(self) -> Iterator[ndarray]:
        yield from self.coeffs

    def __call__(self, val: Any) -> Any:
        return polyval(self, val)

    def __pos__(self) -> poly1d:
        return self

    def __neg__(self) -> poly1d:
        return poly1d(-self.coeffs)

    def __add__(self, other: Any) -> Any:
        return polyadd(self, other)

    def __sub__(self, other: Any) -> Any:
        return polysub(self, other)

    def __rsub__(self, other: Any) -> Any:
        return polysub(other, self)

    def __mul__(self, other: Any) -> Any:
        return poly1d(self.coeffs * other) if np.isscalar(other) else polymul(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> poly1d:
        if not np.isscalar(other):
            raise NotImplementedError("CuPy divides a poly1d only by a scalar")
        return poly1d(self.coeffs / other)

    @guarded
    def __pow__(self, val: Any) -> poly1d:
        made = np.poly1d(unwrap(self.coeffs)) ** val
        if not isinstance(val, numbers.Integral):
            raise TypeError("float object cannot be interpreted as an integer")
        return poly1d(made)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, poly1d):
            raise NotImplementedError("CuPy compares a poly1d only with another")
        return np.array_equal(unwrap(self), unwrap(other))

    def __getitem__(self, power: int) -> Any:
        return self._coeffs[-power - 1] if 0 <= power < self._coeffs.size else 0

    def __setitem__(self, power: int, value: Any) -> None:
        if power < 0:
            raise ValueError("Negative powers are not supported.")
        if (missing := power + 1 - self._coeffs.size) > 0:
            self._coeffs = wrap(np.pad(unwrap(self._coeffs), (missing, 0)))
        unwrap(self._coeffs)[-power - 1] = unwrap(value)


@lift(host="coefficients")
def _vector(coefficients: Any) -> Any:
    if np.ndim(coefficients) > 1:
        raise ValueError("Polynomial must be 1d only.")
    return np.atleast_1d(coefficients)


def _arithmetic(function: Function) -> Function:
    lifted = lift(
        lambda a1, a2: function(unwrap(_vector(a1)), unwrap(_vector(a2))),
        operands="a1 a2",
        name=function.__name__,
    )

    @guarded
    @functools.wraps(lifted)
    def call(a1: Any, a2: Any, /) -> Any:
        made = lifted(a1, a2)
        return poly1d(made) if isinstance(a1, poly1d) or isinstance(a2, poly1d) else made

    return call


polyadd, polysub, polymul = map(_arithmetic, [np.polyadd, np.polysub, np.polymul])


@lift
def poly(seq_of_zeros: Any) -> Any:
    """The coefficients of the polynomial with these roots, or of a Hermitian matrix's."""
    x = seq_of_zeros
    if x.ndim == 2 and x.shape[0] == x.shape[1] and x.size:
        if not np.array_equal(x, x.conj().T):
            raise NotImplementedError(_ONLY_HERMITIAN)
        x = np.linalg.eigvalsh(x)
    elif x.ndim != 1:
        raise ValueError("Input must be 1d or non-empty square 2d array.")
    return np.poly(x).astype(np.mintypecode(x.dtype.char)) if x.size else 1.0


@lift(arrays="p", host="x", name="polyval")
def _values(p: Any, x: Any) -> Any:
    if p.ndim != 1:
        raise (ValueError if p.ndim else TypeError)("p must be 1d ndarray or poly1d object")
    x = np.asarray(x)
    return np.polyval(p, x).astype(np.result_type(p, x), copy=False)


@guarded
def polyval(p: Any, x: Any) -> Any:
    """The polynomial's value at each `x`."""
    if not isinstance(x, poly1d):
        return _values(p, x)
    if not isinstance(p, ndarray | poly1d):
        raise not_an_array(p, "`p` of cupy.polyval")
    return poly1d(np.polyval(unwrap(p), np.poly1d(unwrap(x))))


@lift(arrays="x y w")
def polyfit(
    x: Any, y: Any, deg: int, rcond: Any = None, full: bool = False, w: Any = None, cov: Any = False
) -> Any:
    """The least-squares polynomial, in double precision."""
    if y.dtype == np.float16:
        raise TypeError("float16 y are not supported")
    x, y = (each.astype(np.result_type(each, float)) for each in (x, y))
    made: Any = np.polyfit(x, y, deg, rcond, full, w, cov)  # type: ignore[call-overload]
    return (*made[:4], float(made[4])) if full else made


@lift
def roots(p: Any) -> Any:
    """As in CuPy, only of a line, or where the companion matrix is Hermitian."""
    if p.dtype.kind == "b":
        raise NotImplementedError("boolean inputs are not supported")
    if p.size < 2 or (p := np.polynomial.polyutils.as_series([p[::-1]])[0]).size < 2:
        return np.empty(0)
    if p.size == 2:
        return np.zeros(1) if p[0] == 0 else -p[:1] / p[1]
    companion = np.polynomial.polynomial.polycompanion(p)
    if not np.array_equal(companion, companion.conj().T):
        raise NotImplementedError(f"{_ONLY_HERMITIAN}: use `numpy.roots` on the host")
    return np.linalg.eigvalsh(companion).astype(p.dtype)


polyval.__module__ = "cupy"
__all__ = ["poly", "poly1d", "polyadd", "polyfit", "polymul", "polysub", "polyval", "roots"]
