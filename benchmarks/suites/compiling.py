"""How long a new cell takes, from its text to the end of its first launch."""

import secrets
from collections.abc import Iterator
from functools import partial

import gpu_notebook as gn
from benchmarks import workloads
from benchmarks.peers import nvcc
from benchmarks.report import Faster, Row
from benchmarks.timing import Contender, race
from benchmarks.workloads import Workload


def against_nvcc() -> Iterator[Row]:
    for work in workloads.saxpy(8), workloads.matmul("tiled", 32):
        peer = partial(nvcc.contender, _never_seen(work.source))
        our_time, their_time = race(_contender(work), peer, rounds=7)
        name = f"new cell to first result: {work.kernel.replace('_', ' ')}"
        yield Row(name, our_time, nvcc.NAME, their_time, Faster(5))


def _contender(work: Workload) -> Contender:
    tensors = [gn.tensor(array) for array in work.arrays]

    def run() -> None:
        kernel = gn.compile(_never_seen(work.source))[work.kernel]
        kernel[work.grid, work.block](*work.scalars, *tensors)
        gn.synchronize()

    run()
    work.check(tensors[-1].numpy(), "gpu_notebook")
    return Contender(run)


def _never_seen(source: str) -> str:
    """The kernel with a new constant in its code, so that no stage of any cache can have it."""
    return source.replace("{", f"{{ if (n == -{1 + secrets.randbits(30)}) return;", 1)
