"""The same jobs as plain C loops, built by the system's compiler at -O3, on all cores."""

import ctypes
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks import avx2
from benchmarks.report import MissingPeer
from benchmarks.timing import Contender
from benchmarks.workloads import KERNELS, Array, Workload
from gpu_notebook.toolchain import clang

NAME = "plain C, all cores"
_ALIGNMENT = 64  # As the other contenders' arrays have.


def contender(work: Workload) -> Contender:
    function = getattr(_library(), work.loops or work.file)
    arrays = [_aligned_copy(array) for array in work.arrays]
    values = *work.bound_to(arrays), *work.constants.values(), *map(np.int32, work.implied)
    run = functools.partial(function, *map(_in_ctypes, values))

    def restore() -> None:
        for index in work.restored:
            arrays[index][...] = work.arrays[index]

    with _threads():
        run()
    work.check(arrays[work.result], NAME)
    return Contender(run, keep=values, restore=restore if work.restored else None, setting=_threads)


def _in_ctypes(value: np.generic | Array) -> object:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return np.ctypeslib.as_ctypes(np.array(value))


def _aligned_copy(array: Array) -> Array:
    room = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    start = -room.ctypes.data % _ALIGNMENT
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@functools.cache
def _library() -> ctypes.CDLL:
    compiler = shutil.which("gcc")
    if compiler is None or sys.platform != "linux":
        raise MissingPeer("it needs Linux, and GCC 12 or later (Debian's gcc)")
    target = clang.host_target()
    cpu = avx2.CPU if target.cpu == avx2.CPU else "native"
    flags = ["-O3", f"-march={cpu}", "-fopenmp", "-fno-math-errno", "-shared", "-fPIC"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        library = str(Path(folder, "loops.so"))
        sources = KERNELS.glob("loops/*.c")
        built = subprocess.run(
            [compiler, *flags, *sources, "-o", library, "-lm"], capture_output=True, text=True
        )
        if built.returncode:
            raise MissingPeer(f"it needs GCC 12 or later, with OpenMP: {built.stderr}")
        return ctypes.CDLL(library)


@contextmanager
def _threads() -> Iterator[None]:
    """Unbound, two may spin in turn on one core. Left alive, they spin in the next one's time.

    OpenMP's environment variables would also reach PyTorch, which shares its library.
    """
    cores = np.array(sorted(os.sched_getaffinity(0)), np.int32)
    _library().start_threads(_in_ctypes(cores), len(cores))
    try:
        yield
    finally:
        _library().end_threads()
        os.sched_setaffinity(0, cores.tolist())
