"""How long a new cell takes, from its text to the end of its first launch."""

import secrets
from collections.abc import Iterator
from functools import partial

import gpu_notebook as gn
from benchmarks import workloads
from benchmarks.peers import nvrtc
from benchmarks.report import Row, with_summary
from benchmarks.timing import Contender, race
from benchmarks.workloads import Workload


def against_nvrtc() -> Iterator[Row]:
    works = workloads.saxpy(8), workloads.matmul("naive", 32), workloads.matmul("tiled", 32)
    return with_summary(map(_row, [*works, workloads.tree_sum(10)]))


def _row(work: Workload) -> Row:
    peer = partial(nvrtc.contender, partial(_never_seen, work))
    our_time, their_time = race(contender(work), peer, rounds=7)
    return Row(f"new cell: {work.kernel.replace('_', ' ')}", our_time, nvrtc.NAME, their_time)


def contender(work: Workload, check: bool | None = None, is_new: bool = True) -> Contender:
    """A cell that is not new is run again, and so finds its code in the build cache."""
    tensors = [gn.tensor(array) for array in work.arrays]

    def run() -> None:
        source = _never_seen(work) if is_new else work.source
        kernel = gn.compile(source, check=check)[work.kernel]
        kernel[work.grid, work.block, work.shared_bytes](*work.scalars, *tensors)
        gn.synchronize()

    run()
    work.check(tensors[-1].numpy(), "gpu_notebook")
    return Contender(run)


def _never_seen(work: Workload) -> str:
    """The kernel with a new constant in its code, so that no stage of any cache can have it."""
    before, marker, kernel = work.source.partition("__global__")
    guard = f"if (gridDim.z == {2 + secrets.randbits(30)}) return;"
    return before + marker + kernel.replace("{", "{ " + guard, 1)
