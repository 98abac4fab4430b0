"""A vapour-pressure ufunc against xarray and CuPy, and how it scales on a cluster."""

import importlib.util
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import psutil

import gpu_notebook as gn
from benchmarks import sampling
from benchmarks.report import AtMost, Faster, MissingPeer, Row
from benchmarks.timing import Contender, medians, seconds

_BODY = "6.112f * expf(17.67f * (t - 273.15f) / (t - 29.65f))"
SOURCES = {
    "cuda": f"__device__ float vapour(float t) {{ return {_BODY}; }}",
    "js": "function vapour(t) { return 6.112 * Math.exp(17.67 * (t - 273.15) / (t - 29.65)); }",
}
_TITLES = {"cuda": "vapour pressure 2^24", "js": "the same in JavaScript"}
_SHAPE = 16, 1024, 1024
_CHUNK = 4, 1024, 1024
_CHUNKS = 16  # And ten times as many.
_NO_XARRAY = MissingPeer('install this package with its "xarray" extra')


def expression(t: Any) -> Any:
    return 6.112 * np.exp(17.67 * (t - 273.15) / (t - 29.65))


def temperatures(shape: tuple[int, ...]) -> Any:
    return 230 + 80 * np.random.default_rng(0).random(shape, np.float32)


def _checked(language: str, t: Any) -> Contender:
    vapour = gn.compile(SOURCES[language], language).ufunc("vapour")
    np.testing.assert_allclose(gn.to_host(vapour(t)), expression(gn.to_host(t)), 1e-5)
    return Contender(partial(vapour, t), gn.synchronize)


def against_xarray() -> Iterator[Row]:
    """From a DataArray of NumPy to a new one, so with the copies to the worker and back."""
    if not importlib.util.find_spec("xarray"):
        yield Row(_TITLES["cuda"], _NO_XARRAY, "xarray", _NO_XARRAY, Faster(2))
        return
    import xarray

    t = xarray.DataArray(temperatures(_SHAPE), dims=("time", "y", "x"))
    for language, title in _TITLES.items():
        ours, theirs = medians([_checked(language, t), Contender(partial(expression, t))], 15)
        yield Row(title, ours, "xarray", theirs, Faster(2))


def against_elementwise_kernel() -> Iterator[Row]:
    import cupy

    t = cupy.asarray(temperatures(_SHAPE))
    peer = partial(cupy.ElementwiseKernel("float32 t", "float32 e", f"e = {_BODY}", "vapour"), t)
    np.testing.assert_allclose(peer().get(), expression(t.get()), 1e-5)
    for language, title in _TITLES.items():
        ours, theirs = medians([_checked(language, t), Contender(peer, gn.synchronize)], 31)
        yield Row(
            title, ours, "ElementwiseKernel", theirs, AtMost(1.1) if language == "cuda" else None
        )


def scaling() -> Iterator[Row]:
    """A mean over chunks that are made as they are needed, as if read from files."""
    if not importlib.util.find_spec("distributed"):
        yield Row("ten times the data", _NO_XARRAY, "Dask", _NO_XARRAY, AtMost(12))
        return
    vapour = gn.compile(SOURCES["cuda"]).ufunc("vapour")
    workers = {"n_workers": 2} if gn.device() == "cpu" else {}
    with gn.cluster(threads_per_worker=1, **workers) as client:
        processes = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
        runs = [partial(_mean, vapour, chunks) for chunks in (_CHUNKS, 10 * _CHUNKS)]
        runs[0]()  # Each worker compiles.
        held, most = (_peak(run, processes) for run in runs)
        times = [[seconds(run) for run in runs] for _ in range(3)]
    small, large = np.median(times, axis=0)
    data, peer = f"{10 * _CHUNKS} chunks of 16 MiB", f"ours, {_CHUNKS} chunks"
    yield Row(f"{data} on a cluster", large, peer, small, AtMost(12))
    yield Row("its workers' peak memory on the host", most, peer, held, AtMost(1.25), "bytes")


def _mean(vapour: gn.Ufunc, chunks: int) -> None:
    import dask.array
    import xarray

    random: Any = dask.array.random.default_rng(0)  # type: ignore[no-untyped-call]
    shape = (chunks * _CHUNK[0], *_CHUNK[1:])
    t = xarray.DataArray(230 + 80 * random.random(shape, np.float32, chunks=_CHUNK))
    mean = gn.to_host(vapour(gn.to_device(t)).mean()).compute().item()
    np.testing.assert_allclose(mean, expression(np.linspace(230, 310, 100_000)).mean(), 1e-3)


def _peak(run: Any, workers: list[psutil.Process]) -> int:
    """Of the resident memory of some processes and their children."""
    processes = [*workers, *(child for worker in workers for child in worker.children())]
    return sampling.peak(run, lambda: sum(each.memory_info().rss for each in processes), 0.005)
