"""The part of the runtime that replays tapes. Generated code is safe, so it needs no worker."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Sequence
from ctypes import c_uint64 as u64

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.cpu_kernels.stages import PAGE, Code, Partition, Stage, build, load
from gpu_notebook.cpu_runtime import library, worker_main
from gpu_notebook.cpu_runtime.abi import fields
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.support.integers import round_up
from gpu_notebook.support.locks import new_lock
from gpu_notebook.toolchain import clang

_lock = new_lock()
_pooled: dict[int, ctypes.CDLL] = {}  # By process, since a fork does not inherit threads.


class Call(ctypes.Structure):
    """`function(argument, task, scratch)` for each task. Then `fault`, if any, must hold 0."""

    _fields_ = fields("function argument tasks fault", u64)


class Replay(ctypes.Structure):
    _fields_ = fields("calls count scratch scratch_stride is_running", u64)


class Log(ctypes.Structure):
    _fields_ = fields("source target bytes", u64)


class Calls:
    """Those of a tuned kernel's stages. They can run once `point_at` has given them memory."""

    def __init__(self, stages: Sequence[Stage], buffers: int) -> None:
        self.cores, self._kept = core_count(), list[object](stages)
        self._buffers = (u64 * (2 + buffers))()  # OUT and SHARED_MEMORY come first.
        self.table = (Call * len(stages))(*map(self._call, stages))
        self.scratch_bytes = round_up(max(stage.scratch_bytes for stage in stages), PAGE)
        self.shared_bytes = round_up(max(stage.shared_bytes for stage in stages), PAGE)

    def point_at(self, addresses: Sequence[int], shared: int) -> None:
        self._buffers[:] = [addresses[-1], shared, *addresses]

    def _call(self, stage: Stage) -> Call:
        places = ctypes.addressof(stage.job), ctypes.addressof(self._buffers)
        partition = Partition(*places, stage.units, stage.count_tasks(self.cores))
        self._kept.append(partition)
        function = worker_main.function_address(load(stage.code), f"gn_{stage.function}")
        return Call(function, ctypes.addressof(partition), partition.tasks)


def code(target: clang.Target) -> Code:
    """Idle helpers spin for a while, which burns a core but saves waking them for the next call."""
    spin = "#define HELPER_SPIN_MICROSECONDS 250"
    return Code((Call, Replay, Log), spin, ("replay",), target, (), ("system", "pool"))


def _load() -> ctypes.CDLL:
    """A new instance, with state of its own."""
    runtime = library.open_library(build(code(clang.host_target())))
    runtime.gn_replay.argtypes = (ctypes.c_void_p, u64, u64, u64, ctypes.c_void_p, u64)
    runtime.gn_map.argtypes = (u64, u64, u64)
    runtime.gn_replay.restype = runtime.gn_step.restype = runtime.gn_map.restype = None
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=runtime.gn_after_fork)
    return runtime


def with_pool() -> ctypes.CDLL:
    """The runtime, with a helper thread for each other core."""
    with _lock:
        if (process := os.getpid()) not in _pooled:
            runtime = _load()  # An interrupt may have left an earlier one with half a pool.
            worker_main.start_pool(runtime, core_count())
            _pooled[process] = runtime
        return _pooled[process]


@functools.cache
def libm_address(name: str) -> int:
    return worker_main.function_address(worker_main.libm(), name)


def erf(values: NDArray[np.floating]) -> NDArray[np.float64]:
    result = np.array(values, np.float64, order="C")
    with_pool().gn_map(libm_address("erf"), result.ctypes.data, result.size)
    return result
