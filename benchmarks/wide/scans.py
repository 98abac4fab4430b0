"""Prefix sums and compaction of `n` elements."""

from dataclasses import replace

import numpy as np

from benchmarks.workloads import Array, Plan, Workload, blocks, integers


def sections(plan: Plan, each: int = 1) -> Workload:
    """A scan for each block, whose threads take `each` elements."""
    x, section = integers(-1000, 1000, plan.n), each * plan.threads
    grid, arguments = (blocks(plan.n, section),), [x, np.zeros_like(x), plan.n]
    expected = _section_scans(x, section)
    return plan.launch(grid, arguments, expected, loops="section_scans", implied=(section,))


def blelloch(plan: Plan) -> Workload:
    """The first of its three launches, which has most of the work."""
    x, section = integers(-1000, 1000, plan.n), 2 * plan.threads
    grid = (blocks(plan.n, section),)
    return plan.launch(
        grid,
        [x, np.zeros(grid, np.int32), plan.n],
        _section_scans(x, section) - x,
        shared_bytes=4 * (section + section // 32),
        result=0,
        restored=(0,),
        implied=(section,),
    )


def look_back(plan: Plan) -> Workload:
    x, grid = integers(-1000, 1000, plan.n), (blocks(plan.n, 4 * plan.threads),)
    arguments = [x, np.zeros_like(x), np.zeros(grid, np.uint64), np.zeros(1, np.int32), plan.n]
    return plan.launch(grid, arguments, x.cumsum(), result=1, restored=(2, 3))


def compact_ballot(plan: Plan) -> Workload:
    work = compact_stable(plan)
    return replace(work, grid=plan.over(plan.n), restored=(2,), is_ordered=False)


def compact_stable(plan: Plan) -> Workload:
    x = integers(-1000, 1000, plan.n)
    kept, arguments = x[x > 0], [x, np.zeros_like(x), np.zeros(1, np.int32), plan.n]
    expected = np.pad(kept, (0, plan.n - len(kept)))
    return plan.launch((1,), arguments, expected, result=1, loops="compact")


def _section_scans(x: Array, section: int) -> Array:
    rows = np.pad(x, (0, -len(x) % section)).reshape(-1, section)
    return rows.cumsum(1, x.dtype).ravel()[: len(x)]
