"""Convolutions and poolings as calls of native code: in a tape's table, or at once."""

from __future__ import annotations

import ctypes
import functools
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.codegen.windows import Composite
from gpu_notebook.cpu_kernels import convolution, pooling, replay, windows
from gpu_notebook.cpu_runtime import heap
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.cpu_runtime.worker_main import function_address
from gpu_notebook.toolchain import clang

_MAX_KEPT_BYTES = 64 << 20  # Of scratch between eager calls; fresh pages are slow to touch.

_kept = threading.local()


@functools.lru_cache(maxsize=1024)
def stages(sliding: Composite, dtype: str, target: clang.Target) -> list[windows.Stage]:
    op, geometry = sliding
    if "pool" in op:
        return pooling.stages(op, geometry, dtype, target)
    return convolution.stages(op, geometry, dtype, target, core_count())


class Calls:
    """Those of one primitive. They are ready to run once `point_at` has given them memory."""

    def __init__(self, sliding: Composite, dtype: str, target: clang.Target) -> None:
        self._stages, self.cores = stages(sliding, dtype, target), core_count()
        self._buffers = (ctypes.c_uint64 * len(windows.BUFFERS))()
        self._shares: list[windows.Share] = []
        self.table = (replay.Call * len(self._stages))(*map(self._call, self._stages))
        self.scratch_bytes = _whole_pages(max(stage.scratch_bytes for stage in self._stages))
        self.shared_bytes = _whole_pages(max(stage.shared_bytes for stage in self._stages))

    def point_at(self, addresses: Sequence[int], shared: int) -> None:
        """The addresses are those of the operands, and then the result."""
        *operands, out = addresses
        self._buffers[:] = [
            *operands,
            *[0] * (windows.BUFFERS.index("OUT") - len(operands)),
            out,
            shared,
        ]

    def _call(self, stage: windows.Stage) -> replay.Call:
        places = ctypes.addressof(stage.job), ctypes.addressof(self._buffers)
        self._shares.append(share := windows.Share(*places, stage.units, stage.tasks(self.cores)))
        function = function_address(windows.load(stage.code), f"gn_{stage.function}")
        return replay.Call(function, ctypes.addressof(share), share.tasks)


def run(sliding: Composite, arrays: Sequence[NDArray[Any]]) -> None:
    """The arrays are dense, and the last is the result."""
    calls = _eager_calls(sliding, arrays[0].dtype, threading.get_ident())
    memory, start = _memory(calls.shared_bytes + calls.scratch_bytes * calls.cores)
    calls.point_at([array.ctypes.data for array in arrays], start)
    table = ctypes.addressof(calls.table), len(calls.table)
    native = replay.Replay(*table, start + calls.shared_bytes, calls.scratch_bytes)
    replay.with_pool().gn_step(ctypes.byref(native))
    del memory  # Only now may it go.


@functools.lru_cache(maxsize=1024)
def _eager_calls(sliding: Composite, dtype: np.dtype[Any], thread: int) -> Calls:
    return Calls(sliding, dtype.name, clang.host_target())


def _memory(nbytes: int) -> tuple[NDArray[np.uint8], int]:
    """An array, and an aligned address in it with so many bytes after that."""
    found: tuple[NDArray[np.uint8], int] | None = getattr(_kept, "memory", None)
    if found is None or found[0].size < nbytes + windows.PAGE:
        heap.check_free_memory(nbytes)
        array = np.empty(nbytes + windows.PAGE, np.uint8)
        found = array, _whole_pages(array.ctypes.data)
        if nbytes <= _MAX_KEPT_BYTES:
            _kept.memory = found
    return found


def _whole_pages(size: int) -> int:
    return size + -size % windows.PAGE
