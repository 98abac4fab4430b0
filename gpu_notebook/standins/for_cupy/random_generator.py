"""`cupy.random.Generator` and its bit generators, which has fewer methods than NumPy's."""

from __future__ import annotations

import threading
from typing import Any, NoReturn

import numpy as np

from gpu_notebook.standins.for_cupy.errors import lacking
from gpu_notebook.standins.for_cupy.random_state import draw, sampler, spread
from gpu_notebook.standins.for_cupy.signatures import absent, declared
from gpu_notebook.standins.for_cupy.wrapping import lift, unwrap
from gpu_notebook.standins.runtime.memory import here
from gpu_notebook.support.tracebacks import public

_MODULE = "cupy.random"
_DISTRIBUTIONS = {
    "beta": "a, b, size=None, dtype=float",
    "binomial": "n, p, size=None",
    "chisquare": "df, size=None",
    "dirichlet": "alpha, size=None",
    "exponential": "scale=1.0, size=None",
    "f": "dfnum, dfden, size=None",
    "gamma": "shape, scale=1.0, size=None",
    "geometric": "p, size=None",
    "hypergeometric": "ngood, nbad, nsample, size=None",
    "logseries": "p, size=None",
    "poisson": "lam=1.0, size=None",
    "power": "a, size=None",
}


class BitGenerator:
    """The base of the sources of random bits. NumPy's make the bits, which differ from a GPU's."""

    __module__ = _MODULE

    @public
    def __init__(self, seed: Any = None) -> None:
        self.lock = threading.Lock()
        is_sequence = isinstance(seed, np.random.SeedSequence)
        self._seed_seq = seed if is_sequence else np.random.SeedSequence(unwrap(seed))  # For Dask.
        self._device = here.device

    def random_raw(self, size: Any = None, output: bool = True) -> Any:
        raise NotImplementedError("Not implemented in base BitGenerator")


class _Bits(BitGenerator):
    _numpys: str

    def __init__(self, seed: Any = None, *, size: int = -1) -> None:
        super().__init__(seed)
        self._drawing = np.random.Generator(getattr(np.random, self._numpys)(self._seed_seq))

    @property
    def _source(self) -> np.random.Generator:
        if here.device != self._device:
            raise RuntimeError("This Generator state is allocated in a different device")
        return self._drawing

    @lift(host="self", module=_MODULE)
    def random_raw(self, size: Any = None, output: bool = True) -> Any:
        """32 random bits for each element."""
        made = self._source.integers(-(2**31), 2**31, size, np.int32)
        return made if output else None

    def state(self) -> NoReturn:
        raise lacking("The address of cuRAND's state")


class XORWOW(_Bits):
    """The default source of random bits."""

    __module__ = _MODULE
    _numpys = "SFC64"


class MRG32k3a(_Bits):
    """A source of random bits."""

    __module__ = _MODULE
    _numpys = "PCG64"


class Philox4x3210(_Bits):
    """A source of random bits."""

    __module__ = _MODULE
    _numpys = "Philox"


class Generator:
    """Draws from distributions on the device. `default_rng` makes one."""

    __module__ = _MODULE
    __getattr__ = absent("cupy.random.Generator", "NumPy", lambda: np.random.Generator)

    def __init__(self, bit_generator: Any) -> None:
        self.bit_generator = bit_generator

    @property
    def _source(self) -> np.random.Generator:
        if not isinstance(self.bit_generator, _Bits):
            raise TypeError(f"{self.bit_generator!r} is not one of cupy.random's bit generators")
        return self.bit_generator._source

    @sampler()
    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        """Uniform numbers in [0, 1)."""
        return _filled(self._source.random, size, dtype, out)

    @sampler(host="low high")
    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = np.float64
    ) -> Any:
        """Uniform numbers in [low, high)."""
        width = np.subtract(high, low, dtype=float)
        made = spread(self._source.random, low, width, size, _drawn_as(dtype))
        return made.astype(dtype, copy=False)

    @sampler()
    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        """Integers in [low, high), or in [0, low). The bounds are scalars."""
        np.iinfo(dtype)  # Refuses bool, which NumPy would take.
        high = None if high is None else int(high)
        return self._source.integers(int(low), high, size, dtype, endpoint)

    @sampler()
    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        """Standard normal numbers."""
        size = () if size is None and out is None else size
        return self._source.standard_normal(size, dtype, out)

    @sampler()
    def standard_exponential(
        self, size: Any = None, dtype: Any = np.float64, method: str = "inv", out: Any = None
    ) -> Any:
        """Exponential numbers with a mean of 1."""
        if method == "zig":
            raise NotImplementedError("Ziggurat method is not supported")
        return _filled(self._source.standard_exponential, size, dtype, out)

    @sampler()
    def standard_gamma(
        self, shape: Any, size: Any = None, dtype: Any = np.float64, out: Any = None
    ) -> Any:
        """Gamma numbers with a scale of 1."""
        if not isinstance(shape, np.ndarray):
            _check_scalar("shape", shape)
        return np.asarray(self._source.standard_gamma(shape, size, dtype, out), dtype)


def _drawn_as(dtype: Any) -> Any:
    return np.float64 if np.dtype(dtype) == np.float64 else np.float32


def _filled(standard: Any, size: Any, dtype: Any, out: Any) -> Any:
    if out is not None:
        return standard(size, dtype, out=out)
    return standard(() if size is None else size, _drawn_as(dtype)).astype(dtype, copy=False)


def _check_scalar(name: str, value: Any) -> None:
    if type(value) not in (float, int):
        raise TypeError(f"{name} is required to be a cupy.ndarray or a Python int or float")


def _distribution(name: str, parameters: str) -> Any:
    def sample(self: Generator, size: Any, dtype: Any = None, **given: Any) -> Any:
        for key, value in given.items():
            if key != "scale" and not isinstance(value, np.ndarray):
                _check_scalar(key, value)
        return draw(self._source, name, size, dtype, **given)

    sample.__doc__ = f"As NumPy's `{name}`, on the device."
    return sampler()(declared(name, f"self, {parameters}", sample))


for _name, _parameters in _DISTRIBUTIONS.items():
    setattr(Generator, _name, _distribution(_name, _parameters))


@public
def default_rng(seed: Any = None) -> Generator:
    """A `Generator`, from a seed or a bit generator."""
    if isinstance(seed, Generator):
        return seed
    return Generator(seed if isinstance(seed, BitGenerator) else XORWOW(seed))


default_rng.__module__ = _MODULE
