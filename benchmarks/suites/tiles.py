"""Tiled products on `opencl` and `webgpu`, against one thread for each output on that adapter."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import gpu_notebook as gn
from benchmarks.models import inputs
from benchmarks.report import Faster, Row
from benchmarks.timing import Contender, medians
from gpu_notebook.backends import grids
from gpu_notebook.backends.interface import LaunchShape
from gpu_notebook.backends.selection import resolve
from gpu_notebook.toolchain.source import Source

_KERNELS = Path(__file__).parents[1] / "kernels"
_GROUP = 16


def against_naive() -> Iterator[Row]:
    pair = inputs.signed(1024, 1024), inputs.signed(1024, 1024)
    yield _race("matmul 1024", "matmul", gn.matmul, pair, (1024, 1024))
    pair = inputs.signed(1, 64, 56, 56), inputs.signed(64, 64, 3, 3)
    title = "56x56x64, 64 3x3 filters"
    yield _race(title, "convolution", lambda x, w: gn.conv2d(x, w, padding=1), pair, (56 * 56, 64))


def _race(
    title: str, name: str, work: Callable[..., Any], pair: tuple[Any, Any], threads: tuple[int, int]
) -> Row:
    given = [gn.tensor(array) for array in pair]
    with gn.Tape() as tape:
        ours = work(*given)
    theirs = gn.zeros(ours.shape)
    naive = _naive(name, [*given, theirs], threads)
    tape.run()
    naive()
    for result in ours, theirs:
        with gn.use("cpu"):
            np.testing.assert_allclose(result.numpy(), np.asarray(work(*pair)), atol=1e-3)
    times = medians([Contender(run, gn.synchronize) for run in (tape.run, naive)], 5)
    return Row(title, times[0], "one thread an output", times[1], Faster(3))


def _naive(name: str, tensors: list[Any], threads: tuple[int, int]) -> Callable[[], None]:
    device = resolve()
    text = (_KERNELS / f"naive.{'cl' if device.name == 'opencl' else 'wgsl'}").read_text("utf-8")
    signatures = {name: grids.signature(name, ["float32"] * 3)}
    function = device.build(Source(text)).functions(signatures)[name]
    shape = LaunchShape((threads[0] // _GROUP, threads[1] // _GROUP, 1), (_GROUP, _GROUP, 1), 0)
    return function.bound(shape, [tensor._storage.memory() for tensor in tensors])
