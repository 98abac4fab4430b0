"""Prints the polynomials of the prelude's double functions and rarer float ones, with their errors.

    python -m tests.emulator.library.fit_polynomials exp log

Each is a weighted least-squares fit at Chebyshev points, which comes close to the minimax one. The
coefficients are rounded in turn, so that the later ones make up for the earlier.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from mpmath import mp, mpf


class Fit(NamedTuple):
    function: Callable
    weight: Callable  # Makes an error of the polynomial a relative error of the result.
    low: float
    high: float
    terms: int
    type: type = float


def of_root(function):
    return lambda z: function(mp.sqrt(z))


def flat_erfc(middle):
    def of(t):
        x = middle * (1 + t) / (1 - t)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)

    return of


def atan_rest(z):
    return (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


FITS = {
    "exp": Fit(
        lambda r: (mp.expm1(r) - r) / r**2, lambda r: r * r / mp.expm1(r), -0.347, 0.347, 10
    ),
    "log": Fit(of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3), lambda z: z / 2, 0, 0.0295, 7),
    "pow": Fit(
        of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
        lambda z: z * z / 2,
        0,
        0.0295,
        7,
    ),
    "sin": Fit(of_root(lambda r: (mp.sin(r) - r) / r**3), lambda z: z, 0, 0.617, 6),
    "cos": Fit(of_root(lambda r: (mp.cos(r) - 1 + r * r / 2) / r**4), lambda z: z * z, 0, 0.617, 6),
    "atan": Fit(atan_rest, lambda z: z, 0, 0.25, 12),
    "asin": Fit(of_root(lambda s: (mp.asin(s) - s) / s**3), lambda z: z, 0, 0.25, 12),
    "erf": Fit(of_root(lambda x: mp.erf(x) / x - 1), lambda z: 1, 0, 1, 12),
    "erf_far": Fit(lambda t: mp.log(mp.erfc(t + 1)), lambda t: mp.erfc(t + 1), 0, 5, 18),
    "erfc": Fit(flat_erfc(4), lambda t: 1, -1, 0.745, 22),
    "erfcf": Fit(flat_erfc(2), lambda t: 1, -1, 0.67, 10, np.float32),
    "atanf": Fit(atan_rest, lambda z: z, 0, 1, 8, np.float32),
}


def solve(fit):
    """The coefficients from the constant term upwards, and the largest weighted error."""
    count = 8 * fit.terms
    turns = ((1 + mp.cospi((k + mpf(0.5)) / count)) / 2 for k in range(count))
    points = [fit.low + (fit.high - fit.low) * turn for turn in turns]
    columns = [[fit.weight(x) * x**power for x in points] for power in range(fit.terms)]
    products = mp.matrix([[mp.fdot(a, b) for a in columns] for b in columns])
    errors, found = [fit.weight(x) * fit.function(x) for x in points], []
    for k in range(fit.terms):
        wanted = [mp.fdot(column, errors) for column in columns[k:]]
        found.append(fit.type(mp.lu_solve(products[k:, k:], wanted)[0]))
        errors = [e - mpf(float(found[k])) * c for e, c in zip(errors, columns[k], strict=True)]
    return found, float(max(map(abs, errors)))


if __name__ == "__main__":
    mp.dps = 100
    for name in sys.argv[1:] or FITS:
        coefficients, error = solve(FITS[name])
        print(f"{name}, error {error:.1e}: {', '.join(map(str, coefficients))}")
