"""The part of the runtime that replays tapes. Generated code is safe, so it needs no worker."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import c_uint64 as u64

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.cpu_kernels import headers
from gpu_notebook.cpu_runtime import abi, library, worker_main
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.support.locks import new_lock
from gpu_notebook.toolchain import clang

_lock = new_lock()
_pooled: dict[int, ctypes.CDLL] = {}  # By process, since a fork does not inherit threads.


class Call(ctypes.Structure):
    """`function(argument, task, scratch)` for each task. Then `fault`, if any, must hold 0."""

    _fields_ = headers.fields("function argument tasks fault", u64)


class Replay(ctypes.Structure):
    _fields_ = headers.fields("calls count scratch scratch_stride is_running", u64)


class Log(ctypes.Structure):
    _fields_ = headers.fields("source target bytes", u64)


def build(target: clang.Target) -> bytes:
    """Idle helpers spin for a while, which burns a core but saves waking them for the next call."""
    declarations = f"{abi.structures(Call, Replay, Log)}\n#define HELPER_SPIN_MICROSECONDS 250"
    return headers.build(declarations, ["replay"], target, ("-Wno-unused",), ("system", "pool"))


def _load() -> ctypes.CDLL:
    """A new instance, with state of its own."""
    runtime = library.open_library(build(clang.host_target()))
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
