"""`pycuda.curandom`. NumPy draws the numbers, so a seed gives others than on a GPU."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_notebook.standins.for_pycuda import contexts
from gpu_notebook.standins.for_pycuda.array import GPUArray, flat, to_gpu
from gpu_notebook.standins.for_pycuda.errors import published
from gpu_notebook.standins.runtime import devices
from gpu_notebook.support import gpus
from gpu_notebook.support.tracebacks import user_error

_SEEDS = 2**31 - 1
_FLOATS, _WORDS = (np.float32, np.float64), (np.int32, np.uint32)
_published = published("pycuda.curandom")


@_published
def seed_getter_uniform(n: int) -> GPUArray:
    return to_gpu(np.full(n, random.randrange(_SEEDS), np.int32))


@_published
def seed_getter_unique(n: int) -> GPUArray:
    return to_gpu(np.random.randint(0, _SEEDS, n, np.int32))


def _elements(data: GPUArray, dtypes: tuple[Any, ...]) -> Any:
    if data.dtype not in dtypes:
        names = ", ".join(dtype.__name__ for dtype in dtypes)
        raise user_error(
            NotImplementedError(f"it fills arrays of {names}, and not of {data.dtype}")
        )
    return flat(data)


def _generating(fill: Callable[..., None]) -> Any:
    def generate(self: Any, shape: Any, dtype: Any, *args: Any, **kwargs: Any) -> GPUArray:
        fill(self, made := GPUArray(shape, dtype), *args, **kwargs)
        return made

    return generate


@_published
class XORWOWRandomNumberGenerator:
    """`seed_getter` takes a count, and gives a GPUArray of so many int32 seeds."""

    generators_per_block = gpus.THREADS_PER_BLOCK

    def __init__(self, seed_getter: Any = None, offset: int = 0) -> None:
        contexts.current("cuMemAlloc")
        self.block_count = 3 * devices.gpu().multiprocessors
        seeds = (seed_getter or seed_getter_unique)(self.block_count * self.generators_per_block)
        if not isinstance(seeds, GPUArray) or seeds.dtype != np.int32:
            raise TypeError("seed must be GPUArray of integers of right length")
        first = flat(seeds)[: self.generators_per_block]
        self._generator = np.random.default_rng([*first.view(np.uint32).tolist(), offset])

    def fill_uniform(self, data: GPUArray, stream: Any = None) -> None:
        """Floats are above 0 and up to 1, and integers have any bits."""
        _fill_uniform(self._generator, data)

    def fill_normal(self, data: GPUArray, stream: Any = None) -> None:
        self._generator.standard_normal(dtype=data.dtype, out=_elements(data, _FLOATS))

    def fill_log_normal(
        self, data: GPUArray, mean: float, stddev: float, stream: Any = None
    ) -> None:
        _elements(data, _FLOATS)[:] = self._generator.lognormal(mean, stddev, data.size)

    def fill_poisson(self, data: GPUArray, lambda_value: Any = None, stream: Any = None) -> None:
        """With no `lambda_value`, each element is its own."""
        elements = _elements(data, (np.uint32,) if lambda_value is not None else _FLOATS + _WORDS)
        means = elements if lambda_value is None else lambda_value
        elements[:] = self._generator.poisson(means, data.size)

    def call_skip_ahead(self, i: int, stream: Any = None) -> None:
        self._generator.bit_generator.advance(i)  # type: ignore[attr-defined]

    gen_uniform, gen_normal = _generating(fill_uniform), _generating(fill_normal)
    gen_log_normal, gen_poisson = _generating(fill_log_normal), _generating(fill_poisson)


@_published
class MRG32k3aRandomNumberGenerator(XORWOWRandomNumberGenerator):
    pass


def _fill_uniform(generator: np.random.Generator, data: GPUArray) -> None:
    elements = _elements(data, _FLOATS + _WORDS)
    if data.dtype in _WORDS:
        elements.view(np.uint32)[:] = generator.integers(2**32, size=data.size, dtype=np.uint32)
    else:
        np.subtract(1, generator.random(dtype=data.dtype, out=elements), out=elements)


@_published
def rand(shape: Any, dtype: Any = np.float32, stream: Any = None) -> GPUArray:
    """From 0 up to 1. As in PyCUDA, the seed is from NumPy's global generator."""
    generator = np.random.default_rng(np.random.randint(_SEEDS))
    _fill_uniform(generator, made := GPUArray(shape, dtype))
    if made.dtype in _FLOATS:
        np.subtract(1, flat(made), out=flat(made))
    return made


@_published
def get_curand_version() -> tuple[int, int, int]:
    return contexts.get_version()
