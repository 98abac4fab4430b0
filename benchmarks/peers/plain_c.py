"""The same jobs as plain C loops, built by the system's compiler at -O3, on all cores."""

import ctypes
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import avx2
from benchmarks.report import MissingPeer
from benchmarks.timing import Contender
from benchmarks.workloads import KERNELS, Array, Workload
from gpu_notebook.toolchain import clang

NAME = "plain C, all cores"
_ALIGNMENT = 64  # As the other contenders' arrays have.
_SPINS = 20_000  # After a job, OpenMP's threads spin for well under a millisecond.


def contender(work: Workload) -> Contender:
    function = getattr(_library(), work.loops or work.file)
    arrays = [_aligned_copy(array) for array in work.arrays]
    values = *work.bound_to(arrays), *work.constants.values(), *map(np.int32, work.implied)
    run = functools.partial(function, *map(_in_ctypes, values))

    def restore() -> None:
        for index in work.restored:
            arrays[index][...] = work.arrays[index]

    run()
    work.check(arrays[work.result], NAME)
    return Contender(run, keep=values, restore=restore if work.restored else None)


def _in_ctypes(value: np.generic | Array) -> object:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return np.ctypeslib.as_ctypes_type(value.dtype)(value.item())


def _aligned_copy(array: Array) -> Array:
    room = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    start = -room.ctypes.data % _ALIGNMENT
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@functools.cache
def _library() -> ctypes.CDLL:
    compiler = shutil.which("gcc")
    if compiler is None:
        raise MissingPeer("install GCC 12 or later, with OpenMP (Debian's gcc)")
    target = clang.host_target()
    cpu = avx2.CPU if target.cpu == avx2.CPU else "native"
    flags = ["-O3", f"-march={cpu}", "-fopenmp", "-fno-math-errno", "-shared", "-fPIC"]
    os.environ["GOMP_SPINCOUNT"] = str(_SPINS)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        library = str(Path(folder, "loops.so"))
        sources = KERNELS.glob("loops/*.c")
        built = subprocess.run(
            [compiler, *flags, *sources, "-o", library, "-lm"], capture_output=True, text=True
        )
        if built.returncode:
            raise MissingPeer(f"it needs GCC 12 or later, with OpenMP: {built.stderr}")
        return ctypes.CDLL(library)
