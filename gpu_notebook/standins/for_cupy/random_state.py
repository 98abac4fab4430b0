"""`cupy.random.RandomState`. NumPy's `Generator` draws the numbers."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.signatures import Function, absent, as_it_is, declared
from gpu_notebook.standins.for_cupy.singular import warn_of_garbage
from gpu_notebook.standins.for_cupy.wrapping import lift, unwrap
from gpu_notebook.support.tracebacks import public, warn_user

_MODULE = "cupy.random"

# The distributions that are NumPy's, by their parameters. CuPy's also take a dtype.
_OF_FLOATS = {
    "beta": "a, b",
    "chisquare": "df",
    "dirichlet": "alpha",
    "exponential": "scale=1.0",
    "f": "dfnum, dfden",
    "gamma": "shape, scale=1.0",
    "gumbel": "loc=0.0, scale=1.0",
    "laplace": "loc=0.0, scale=1.0",
    "logistic": "loc=0.0, scale=1.0",
    "noncentral_chisquare": "df, nonc",
    "noncentral_f": "dfnum, dfden, nonc",
    "pareto": "a",
    "power": "a",
    "rayleigh": "scale=1.0",
    "standard_cauchy": "",
    "standard_exponential": "",
    "standard_gamma": "shape",
    "standard_t": "df",
    "triangular": "left, mode, right",
    "vonmises": "mu, kappa",
    "wald": "mean, scale",
    "weibull": "a",
}
_OF_INTEGERS = {
    "binomial": "n, p",
    "geometric": "p",
    "hypergeometric": "ngood, nbad, nsample",
    "logseries": "p",
    "negative_binomial": "n, p",
    "poisson": "lam=1.0",
    "zipf": "a",
}
# CuPy makes these from cuRAND's uniform numbers, which have no other dtypes.
_SINGLE_OR_DOUBLE = {"exponential", "gumbel", "laplace", "pareto", "power", "rayleigh", "wald"}
_SINGLE_OR_DOUBLE |= {"standard_cauchy", "standard_exponential", "triangular", "weibull"}
_POSITIVE = {"hypergeometric": "nsample", "logseries": "p"}  # Where NumPy takes 0.
_COUNTS = {"binomial": ("n",), "hypergeometric": ("ngood", "nbad", "nsample")}


def draw(source: np.random.Generator, name: str, size: Any, dtype: Any, /, **given: Any) -> Any:
    """From one of NumPy's distributions. It refuses parameters of which a GPU makes garbage."""
    for count in _COUNTS.get(name, ()):
        given[count] = np.asarray(given[count], np.int64)
    if name == "dirichlet" and np.ndim(given["alpha"]) != 1:
        batch = () if size is None else tuple(np.atleast_1d(size))
        gammas = source.standard_gamma(given["alpha"], batch + np.shape(given["alpha"]))
        return (gammas / gammas.sum(-1, keepdims=True)).astype(dtype, copy=False)
    return np.asarray(getattr(source, name)(**given, size=size), dtype)


def spread(standard: Function, offset: Any, scale: Any, size: Any, dtype: Any) -> Any:
    """`offset + scale * standard(...)`, computed in place."""
    if size is None:
        size = np.broadcast(offset, scale).shape
    made = standard(size, _single_or_double(dtype))
    if type(scale) is not float or scale != 1:
        made *= scale
    if type(offset) is not float or offset != 0:
        made += offset
    return made


def _single_or_double(dtype: Any) -> Any:
    if dtype is not float and np.dtype(dtype).char not in "fd":
        raise TypeError("cupy.random only supports float32 and float64")
    return float if dtype is None else dtype


def sampler(host: str = "", operands: str = "") -> Callable[[Function], Function]:
    """`lift`, for a method that draws numbers."""
    options: dict[str, Any] = {"host": host, "operands": operands, "custom": {as_it_is: "self"}}
    return lambda function: lift(function, **options, result="array", module=_MODULE)


class RandomState:
    """A stream of random numbers on the device. For a seed, they differ from a GPU's."""

    __module__ = _MODULE
    __getattr__ = absent("cupy.random.RandomState", "NumPy", lambda: np.random.RandomState)

    def __init__(self, seed: Any = None, method: int | None = None) -> None:
        self.method = 100 if method is None else method  # CURAND_RNG_PSEUDO_DEFAULT.
        self.seed(seed)

    def __reduce__(self) -> Any:
        raise TypeError("cannot pickle a cupy.random.RandomState: send a seed instead")

    @public
    def seed(self, seed: Any = None) -> None:
        """Start again from an integer or a NumPy array, or with None from the system's entropy."""
        if isinstance(seed, np.ndarray):
            seed = int.from_bytes(seed.tobytes(), "little")
        elif seed is not None:
            if np.asarray(seed).dtype.kind not in "biu":
                raise TypeError("Seed must be an integer.")
            seed = int(np.asarray(seed))
            if seed < 0:
                raise ValueError("Seed must be an integer between 0 and 2**64 - 1")
        self._source = np.random.Generator(np.random.SFC64(seed))

    @sampler()
    def rand(self, *size: int, dtype: Any = float) -> Any:
        """Uniform numbers in [0, 1)."""
        return self._source.random(size, _single_or_double(dtype))

    @sampler()
    def randn(self, *size: int, dtype: Any = float) -> Any:
        """Standard normal numbers."""
        return self._source.standard_normal(size, _single_or_double(dtype))

    @sampler()
    def random_sample(self, size: Any = None, dtype: Any = float) -> Any:
        """Uniform numbers in [0, 1)."""
        return self._source.random(() if size is None else size, _single_or_double(dtype))

    @sampler()
    def standard_normal(self, size: Any = None, dtype: Any = float) -> Any:
        """Standard normal numbers."""
        return self._source.standard_normal(() if size is None else size, _single_or_double(dtype))

    @sampler(host="low high")
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        """Uniform numbers in [low, high)."""
        return spread(self._source.random, low, np.subtract(high, low, dtype=float), size, dtype)

    @sampler(operands="loc scale")
    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float) -> Any:
        """Normal numbers."""
        return spread(self._source.standard_normal, loc, scale, size, dtype)

    @sampler(operands="mean sigma")
    def lognormal(
        self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> Any:
        """Numbers whose logarithms are normal."""
        made = spread(self._source.standard_normal, mean, sigma, size, dtype)
        return np.exp(made, out=made)

    @sampler(host="low high")
    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        """Integers in [low, high), or in [0, low)."""
        if np.isscalar(low):
            low, high = int(low), None if high is None else int(high)  # type: ignore[arg-type]
            if (low <= 0) if high is None else (low >= high):
                raise ValueError("low >= high")
        np.iinfo(dtype)  # Refuses bool, which NumPy would take.
        return self._source.integers(low, high, size, dtype)

    @sampler()
    def tomaxint(self, size: Any = None) -> Any:
        """Integers from 0 to the largest `int`."""
        return self._source.integers(np.iinfo(int).max, size=size, endpoint=True)

    @sampler(host="a p")
    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        """A sample of a vector, or of `range(a)`."""
        if isinstance(a, np.ndarray) and a.ndim == 0:
            raise NotImplementedError("CuPy's choice() takes no 0-d array: use `int(a)`")
        if not isinstance(a, int) and np.ndim(a) != 1:
            raise ValueError("a must be 1-dimensional or an integer")
        if p is not None:
            p = np.asarray(p, float)
            if not np.allclose(p.sum(), 1):
                raise ValueError("probabilities do not sum to 1")
            p = p / p.sum()
        if size is None:
            self._source.choice(a, 0, p=p)  # A wrong argument is told first.
            raise NotImplementedError("choice() without specifying size is not supported yet")
        if p is not None and not replace:
            raise NotImplementedError("CuPy's choice() does not take `p` with replace=False")
        return self._source.choice(a, size, replace, p)

    @public
    def shuffle(self, a: ndarray) -> None:
        """Put an array's rows in a random order."""
        if not isinstance(a, ndarray):
            raise TypeError("The array must be cupy.ndarray")
        if a.ndim == 0:
            raise TypeError("An array whose ndim is 0 is not supported")
        rows = unwrap(a)
        rows[...] = rows[self._source.permutation(len(rows))]

    @sampler(operands="a")
    def permutation(self, a: Any) -> Any:
        """An array's rows, or `range(a)`, in a random order."""
        if isinstance(a, int):
            return self._source.permutation(a)
        return a[self._source.permutation(len(a))]

    @sampler(host="mean cov")
    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: str = "ignore",
        tol: float = 1e-08,
        method: str = "cholesky",
        dtype: Any = float,
    ) -> Any:
        """Normal vectors with a mean and a covariance."""
        if not sys.modules["cupy"].disable_experimental_feature_warning:
            text = "cupy.random.multivariate_normal is experimental."
            warn_user(f"{text} The interface can change in the future.", FutureWarning)
        if check_valid not in ("ignore", "warn", "raise"):
            raise ValueError("check_valid must equal 'warn', 'raise', or 'ignore'")
        options: dict[str, Any] = {"check_valid": check_valid, "tol": tol}
        try:
            made = self._source.multivariate_normal(mean, cov, size, **options, method=method)  # type: ignore[arg-type]
        except np.linalg.LinAlgError:
            if check_valid == "raise":
                raise
            warn_of_garbage("multivariate_normal", "`cov` is not positive definite")
            made = self._source.multivariate_normal(mean, cov, size, "ignore") * np.nan
        return made.astype(_single_or_double(dtype), copy=False)


def _distribution(name: str, parameters: str, default: str) -> Any:
    def sample(self: RandomState, size: Any, dtype: Any, **given: Any) -> Any:
        dtype = _single_or_double(dtype) if name in _SINGLE_OR_DOUBLE else np.dtype(dtype)
        if name in _POSITIVE and np.any(np.less_equal(given[_POSITIVE[name]], 0)):
            raise ValueError(f"{_POSITIVE[name]} <= 0")
        return draw(self._source, name, size, dtype, **given)

    sample.__doc__ = f"As NumPy's `{name}`, on the device and with a dtype."
    every = ", ".join(filter(None, ["self", parameters, f"size=None, dtype={default}"]))
    host = " ".join(each.partition("=")[0] for each in parameters.split(", "))
    return sampler(host)(declared(name, every, sample))


for _default, _table in ("float", _OF_FLOATS), ("int", _OF_INTEGERS):
    for _name, _parameters in _table.items():
        setattr(RandomState, _name, _distribution(_name, _parameters, _default))
