"""Numba's kernels on `cpu`, against the same in CUDA C++ there, and against Numba's simulator.

Emulation and the simulator each last as long as their process, so each runs in a child.
"""

import contextlib
import importlib.util
import io
import multiprocessing
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import gpu_notebook as gn
from benchmarks import assorted, ours, workloads
from benchmarks.report import AtMost, Faster, MissingPeer, Row, with_summary
from benchmarks.timing import Contender, medians, seconds
from benchmarks.workloads import TILE, Workload

_CPP, _SIMULATOR = "CUDA C++ on cpu", "Numba's simulator"
_SIMULATES = "NUMBA_ENABLE_CUDASIM"  # It is read when Numba is imported.


def against_others() -> Iterator[Row]:
    if importlib.util.find_spec("numba") is None:
        missing = MissingPeer("pip install numba")
        yield Row("Numba's kernels", missing, _CPP, missing)
        return
    yield from with_summary(_in_child(_against_cpp))
    yield from _in_child(_overheads)
    emulated, simulated = (_in_child(_small_times, flag) for flag in (False, True))
    rows = (Row(x, emulated[x], _SIMULATOR, simulated[x], Faster(1000)) for x in emulated)
    yield from with_summary(rows, Faster(1000))


def works(side: int = 2048) -> list[Workload]:
    return [*workloads.full_size(), *assorted.kernels(side), _stencil(side - 48)]


def contender(work: Workload) -> Contender:
    from numba import NumbaPerformanceWarning, cuda

    from benchmarks import numba_kernels

    warnings.simplefilter("ignore", NumbaPerformanceWarning)
    kernel = cuda.jit(getattr(numba_kernels, work.kernel))
    shape = numba_kernels.SHAPES.get(work.kernel)
    arrays = [cuda.to_device(array.reshape(shape or array.shape).copy()) for array in work.arrays]
    arguments = *(x if x.dtype.kind == "f" else int(x) for x in work.scalars), *arrays

    def run() -> None:
        kernel[work.grid, work.block](*arguments)

    run()
    work.check(arrays[-1].copy_to_host().reshape(work.expected.shape), "Numba")
    return Contender(run)


def _stencil(n: int) -> Workload:
    x = np.random.default_rng(0).random((n, n), np.float32)
    y = np.pad((x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) / 4, 1)
    grid, arguments = (n // TILE, n // TILE), (np.int32(n), x, np.zeros_like(x))
    return Workload("stencil", "", grid, (TILE, TILE), arguments, y)


def _in_child(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _emulate() -> None:
    os.environ.pop(_SIMULATES, None)  # Another suite may have set it.
    with contextlib.redirect_stdout(io.StringIO()):
        gn.emulate(force=True)
    gn.use("cpu")


def _against_cpp() -> list[Row]:
    _emulate()
    rows = []
    for work in works():
        python, cpp = medians([contender(work), ours.contender(work)], rounds=9)
        rows.append(Row(f"Numba: {work.name}", python, _CPP, cpp, AtMost(1.5)))
    return rows


def _overheads() -> list[Row]:

    _emulate()
    tiny = workloads.saxpy(8)
    python, cpp = medians([contender(tiny), ours.contender(tiny)], rounds=9)
    work, makers = workloads.matmul("tiled", 48), (contender, ours.contender)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        os.environ["GPU_NOTEBOOK_CACHE"] = cache
        contender(tiny), ours.contender(tiny)  # These build the headers.
        first, again = ([seconds(partial(make, work)) for make in makers] for _ in range(2))
    return [
        Row("Numba: a launch of one block", python, _CPP, cpp),
        Row("Numba: compile and launch", first[0], _CPP, first[1]),
        Row("Numba: the same, from the cache", again[0], _CPP, again[1]),
    ]


def _small_times(is_simulated: bool) -> dict[str, float]:
    if is_simulated:
        os.environ[_SIMULATES] = "1"
    else:
        _emulate()
    contenders = {f"Numba: {work.name}": contender(work) for work in workloads.simulator_size()}
    if is_simulated:
        return {name: seconds(each.run) for name, each in contenders.items()}
    return {name: medians([each], rounds=9)[0] for name, each in contenders.items()}
