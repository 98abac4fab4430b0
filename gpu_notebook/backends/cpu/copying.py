"""Copies between the heap and other arrays. One core cannot use all of the memory's bandwidth."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends.stepping import deferring
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.toolchain.pools import build_pool

_PART_BYTES = 4 << 20  # A smaller part would not pay for starting its thread.
_MAX_PARTS = 8


def copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    """They have one shape. An interrupt waits for its end."""
    count = min(target.nbytes // _PART_BYTES, _MAX_PARTS, core_count())
    if count < 2 or not target.ndim or np.may_share_memory(target, source):
        np.copyto(target, source)
        return
    axis = int(np.argmax(np.minimum(target.shape, 8 * count)))  # The first that divides evenly.
    own, *others = zip(*(np.array_split(x, count, axis) for x in (target, source)), strict=True)
    with deferring(), build_pool(count - 1) as pool:
        jobs = [pool.submit(np.copyto, *pair) for pair in others]
        np.copyto(*own)
        for job in jobs:
            job.result()
