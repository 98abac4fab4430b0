"""The composite primitives that have a tuned kernel on `cpu`, and eager calls of those kernels.

A new kernel is a header in `native/`, a function that gives its `Stage`s, and an entry in
`KERNELS`. Tapes and eager operations then both use it in place of the expansion.
"""

from __future__ import annotations

import ctypes
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.codegen.tuning import CompositeCall
from gpu_notebook.cpu_kernels import convolution, pooling, replay
from gpu_notebook.cpu_kernels.stages import PAGE, Stage
from gpu_notebook.cpu_runtime import heap
from gpu_notebook.support.integers import round_up
from gpu_notebook.toolchain import clang

# Each takes the call, the dtypes of the operands and the result, and the target.
KERNELS: dict[str, Callable[[CompositeCall, tuple[str, ...], clang.Target], list[Stage]]] = {
    **dict.fromkeys(convolution.OPS, convolution.stages),
    **dict.fromkeys(pooling.OPS, pooling.stages),
}
_MAX_KEPT_BYTES = 64 << 20  # Of scratch between eager calls; fresh pages are slow to touch.

_kept = threading.local()


@functools.lru_cache(maxsize=1024)
def stages(call: CompositeCall, dtypes: tuple[str, ...], target: clang.Target) -> list[Stage]:
    return KERNELS[call.op](call, dtypes, target)


def run(call: CompositeCall, arrays: Sequence[NDArray[Any]]) -> None:
    """Outside a tape. The arrays are dense, and the last is the result."""
    calls = _eager_calls(call, threading.get_ident(), *[array.dtype for array in arrays])
    memory, start = _memory(calls.shared_bytes + calls.scratch_bytes * calls.cores)
    calls.point_at([array.ctypes.data for array in arrays], start)
    table = ctypes.addressof(calls.table), len(calls.table)
    native = replay.Replay(*table, start + calls.shared_bytes, calls.scratch_bytes)
    replay.with_pool().gn_step(ctypes.byref(native))
    del memory  # Only now may it go.


@functools.lru_cache(maxsize=1024)
def _eager_calls(call: CompositeCall, thread: int, *dtypes: np.dtype[Any]) -> replay.Calls:
    """Each thread has its own, since it points them at its own arrays."""
    names = tuple(dtype.name for dtype in dtypes)
    return replay.Calls(stages(call, names, clang.host_target()), len(names))


def _memory(nbytes: int) -> tuple[NDArray[np.uint8], int]:
    """An array, and an aligned address in it with so many bytes after that."""
    found: tuple[NDArray[np.uint8], int] | None = getattr(_kept, "memory", None)
    if found is None or found[0].size < nbytes + PAGE:
        heap.check_free_memory(nbytes)
        array = np.empty(nbytes + PAGE, np.uint8)
        found = array, round_up(array.ctypes.data, PAGE)
        if nbytes <= _MAX_KEPT_BYTES:
            _kept.memory = found
    return found
