"""The memory of this process and its worker during a launch. Shared pages count once."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import psutil

import gpu_notebook as gn
from benchmarks import ours, sampling
from benchmarks.report import AtMost, MissingPeer, Row
from benchmarks.timing import Contender, warm_up

_THREADS = 256
_BLOCKS = 1 << 17
_SMALL_GRID = 1 << 7
# Its shared and local arrays and its values all live across a barrier, so it needs scratch.
_SOURCE = """
__global__ void mirror(float* data) {
  __shared__ float tile[256];
  float kept[4];
  int t = threadIdx.x, i = blockIdx.x * 256 + t;
  for (int k = 0; k < 4; k++) kept[(t + k) % 4] = k;
  tile[t] = data[i] + t;
  __syncthreads();
  data[i] = tile[255 - t] + kept[t % 4];
}
"""


def during_launches() -> Iterator[Row]:
    if sys.platform != "linux":
        reason = MissingPeer("only Linux tells each process's share of shared memory")
        yield Row("memory during a launch", reason, "the array", reason, AtMost(1.05), "bytes")
        return
    mirror = gn.compile(_SOURCE)["mirror"]
    ours.settle()  # Neither the runtime's build nor the tuned one is a launch's memory.
    few = gn.tensor(np.zeros((_SMALL_GRID, _THREADS), np.float32))
    warm_up(Contender(partial(mirror[_SMALL_GRID, _THREADS], few)), 0.1)
    idle = footprint()

    data = gn.tensor(np.zeros((_BLOCKS, _THREADS), np.float32))
    small = peak(partial(mirror[_SMALL_GRID, _THREADS], data))
    large = peak(partial(mirror[_BLOCKS, _THREADS], data))
    result = data.numpy()
    np.testing.assert_array_equal(result[:_SMALL_GRID], _THREADS - 1)
    np.testing.assert_array_equal(result[_SMALL_GRID:] + np.arange(_THREADS, dtype="f4"), 255)

    yield Row(
        "memory added by a launch", large - idle, "its array", result.nbytes, AtMost(1.05), "bytes"
    )
    yield Row(
        f"all memory, {_BLOCKS} blocks",
        large,
        f"ours, {_SMALL_GRID} blocks",
        small,
        AtMost(1.02),
        "bytes",
    )


def peak(launch: Callable[[], object]) -> int:
    """The largest footprint during a launch on `cpu`, which has finished when it returns."""
    return sampling.peak(launch, footprint)


def footprint() -> int:
    this = psutil.Process()
    total = 0
    # A page's share moves to the worker as that touches it, and must not count for both.
    for process in *this.children(recursive=True), this:
        with contextlib.suppress(psutil.NoSuchProcess):  # Compilers come and go.
            total += process.memory_full_info().pss
    return total
