"""Sums, maxima and histograms of `n` elements."""

from dataclasses import replace

import numpy as np

from benchmarks.workloads import Plan, Shape, Workload, floats, integers


def tree(plan: Plan, each: int = 1) -> Workload:
    """A sum for each block, whose threads take `each` elements."""
    x, section = integers(-1000, 1000, plan.n), each * plan.threads
    sums = np.add.reduceat(x, np.arange(0, plan.n, section), dtype=np.int32)
    return plan.launch(
        sums.shape,
        [x, np.zeros_like(sums), plan.n],
        sums,
        shared_bytes=4 * plan.threads,
        loops="section_sums",
        implied=(section,),
    )


def unrolled(plan: Plan) -> Workload:
    return replace(tree(plan, 2), shared_bytes=0, template={"THREADS": plan.threads})


def cascading(plan: Plan) -> Workload:
    """Blocks take the sections in turn."""
    work = tree(plan, 2)
    (count,) = min(work.grid, plan.striding())
    sums = np.bincount(np.arange(len(work.expected)) % count, work.expected)
    return plan.launch(
        (count,),
        [work.arrays[0], np.zeros(count, np.int32), plan.n],
        sums,
        shared_bytes=work.shared_bytes,
        template={"T": "int", "THREADS": plan.threads},
        implied=(*work.implied, count),
    )


def shuffle(plan: Plan) -> Workload:
    return _total(plan, plan.striding())


def groups(plan: Plan) -> Workload:
    return _total(plan, plan.over(plan.n))


def threadfence(plan: Plan) -> Workload:
    x, grid = integers(-1000, 1000, plan.n), plan.over(plan.n)
    arguments = [x, np.zeros(grid, np.int32), np.zeros(1, np.int32), plan.n]
    return plan.launch(grid, arguments, x.sum(keepdims=True), restored=(2,))


def dot_product(plan: Plan) -> Workload:
    """A plain loop's float sum of millions is a thousandth out."""
    a, b = floats(2, plan.n)
    arguments = [a, b, np.zeros(1, np.float32), plan.n]
    return plan.launch(plan.striding(), arguments, (a * b).sum(keepdims=True), tolerance=2e-3)


def maximum(plan: Plan) -> Workload:
    x = floats(plan.n)
    arguments = [x, np.full(1, -np.inf, np.float32), plan.n]
    return plan.launch(plan.over(plan.n), arguments, x.max(keepdims=True), restored=(1,))


def histogram(plan: Plan) -> Workload:
    """Of bytes that come in short runs, as in an image."""
    data = integers(0, 256, plan.n, dtype=np.uint8).repeat(integers(1, 5, plan.n, 1)[:, 0])
    data, is_long = data[: plan.n], plan.file == "histogram_global"
    return plan.launch(
        plan.striding(),
        [data, np.int64(plan.n) if is_long else plan.n, np.zeros(256, np.uint32)],
        np.bincount(data, minlength=256),
        loops="long_histogram" if is_long else "histogram",
    )


def _total(plan: Plan, grid: Shape) -> Workload:
    x = integers(-1000, 1000, plan.n)
    arguments = [x, np.zeros(1, np.int32), plan.n]
    return plan.launch(grid, arguments, x.sum(keepdims=True), loops="total")
