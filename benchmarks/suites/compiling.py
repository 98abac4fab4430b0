"""How long a new cell takes, from its text to the end of its first launch."""

import secrets
from collections.abc import Iterator
from functools import partial

import gpu_notebook as gn
from benchmarks import ours
from benchmarks.peers import nvrtc
from benchmarks.report import AtMost, Row, with_summary
from benchmarks.timing import Contender, race
from benchmarks.wide import table
from benchmarks.workloads import Workload

_TARGET = AtMost(1.5)
# From the shortest kernels to the longest. Of a template, NVRTC would compile nothing.
_KERNELS = """
    saxpy naive_matmul tiled_matmul tree_sum black_scholes n_body mandelbrot sobel convolution_2d
    transpose_tiled spmv_csr_warp softmax_online layer_norm reduce_shuffle histogram_private
    scan_blelloch bitonic_global radix_sort
"""


def against_nvrtc() -> Iterator[Row]:
    ours.settle()
    plans = table.chosen(["small"])
    works = [make(plan) for plan, make in plans if plan.file in _KERNELS.split()]
    yield from with_summary((_row("new cell", work, False) for work in works), _TARGET)
    yield from with_summary(_row("with the check", work, None) for work in works)


def _row(title: str, work: Workload, check: bool | None) -> Row:
    peer = partial(nvrtc.contender, partial(_never_seen, work))
    our_time, their_time = race(contender(work, check), peer, rounds=7)
    return Row(f"{title}: {work.file.replace('_', ' ')}", our_time, nvrtc.NAME, their_time)


def contender(work: Workload, check: bool | None = None, is_new: bool = True) -> Contender:
    """A cell that is not new is run again, and so finds its code in the build cache."""
    tensors = [gn.tensor(array) for array in work.arrays]

    def run() -> None:
        source = _never_seen(work) if is_new else work.source
        module = gn.compile(source, check=check)
        for name, values in work.constants.items():
            module[name].assign(values)
        module[work.kernel][work.grid, work.block, work.shared_bytes](*work.bound_to(tensors))
        gn.synchronize()

    run()
    work.check(tensors[work.result].numpy(), "gpu_notebook")
    return Contender(run)


def _never_seen(work: Workload) -> str:
    """The kernel with a new constant in its code, so that no stage of any cache can have it."""
    before, marker, kernel = work.source.partition("__global__")
    guard = f"if (gridDim.z == {2 + secrets.randbits(15)}) return;"  # A grid could be so deep.
    return before + marker + kernel.replace("{", "{ " + guard, 1)
