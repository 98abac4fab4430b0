"""The composite primitives that have a tuned kernel on `cpu`, and calls of those kernels.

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
from gpu_notebook.cpu_kernels.stages import PAGE, Partition, Stage, load
from gpu_notebook.cpu_runtime import heap
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.cpu_runtime.worker_main import function_address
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


class Calls:
    """Those of one primitive's stages. They can run once `point_at` has given them memory."""

    def __init__(self, call: CompositeCall, dtypes: tuple[str, ...], target: clang.Target) -> None:
        self._stages, self.cores = stages(call, dtypes, target), core_count()
        self._buffers = (ctypes.c_uint64 * (len(dtypes) + 2))()  # And shared memory, and a null.
        self._partitions: list[Partition] = []
        self.table = (replay.Call * len(self._stages))(*map(self._call, self._stages))
        self.scratch_bytes = round_up(max(stage.scratch_bytes for stage in self._stages), PAGE)
        self.shared_bytes = round_up(max(stage.shared_bytes for stage in self._stages), PAGE)

    def point_at(self, addresses: Sequence[int], shared: int) -> None:
        """The addresses are those of the operands, and then the result."""
        *operands, out = addresses
        self._buffers[:] = [out, shared, *operands, 0]

    def _call(self, stage: Stage) -> replay.Call:
        places = ctypes.addressof(stage.job), ctypes.addressof(self._buffers)
        partition = Partition(*places, stage.units, stage.tasks(self.cores))
        self._partitions.append(partition)
        function = function_address(load(stage.code), f"gn_{stage.function}")
        return replay.Call(function, ctypes.addressof(partition), partition.tasks)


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
def _eager_calls(call: CompositeCall, thread: int, *dtypes: np.dtype[Any]) -> Calls:
    """Each thread has its own, since it points them at its own arrays."""
    return Calls(call, tuple(dtype.name for dtype in dtypes), clang.host_target())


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
