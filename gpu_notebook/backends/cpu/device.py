"""The `cpu` device: memory that a worker process shares, and CUDA C++ compiled for it."""

from __future__ import annotations

import ctypes
import functools
import platform
from collections.abc import Callable, Container, Sequence
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from gpu_notebook.backends.cpu import checking, replay
from gpu_notebook.backends.cpu.machine import Machine
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Call,
    Description,
    Device,
    Limits,
    Observer,
    PointerField,
    Program,
    Replay,
    Struct,
    UserLaunch,
)
from gpu_notebook.backends.textures import Texels
from gpu_notebook.codegen.ir import Kernel
from gpu_notebook.cpu_runtime import heap
from gpu_notebook.cpu_runtime.worker import core_count
from gpu_notebook.support import emulated
from gpu_notebook.support.wording import counted
from gpu_notebook.toolchain import cache, clang
from gpu_notebook.toolchain.source import Source

_VECTOR_SETS = {"avx512f": "AVX-512", "avx2": "AVX2", "neon": "NEON", "sse2": "SSE2"}
_BYTE = np.dtype(np.uint8)


class CpuDevice(Device):
    name = "cpu"
    limits = Limits()
    tuning = replay.TUNING
    user_languages = frozenset(["cuda", "js"])
    program_compiler = "clang"
    has_checker = True
    uses_numpy = True
    array_library = "numpy"
    dlpack_type = 1

    def __init__(self) -> None:
        self._machine = Machine()
        self._machine.check = emulated.check()

    @functools.cached_property
    def _target(self) -> clang.Target:
        """Tensors and eager operations need no compiler."""
        return clang.host_target()

    @property
    def machine(self) -> Machine:
        return self._machine

    def find_compiler(self) -> None:
        clang.host_target()

    def describe(self) -> Description:
        vectors = next(
            (name for key, name in _VECTOR_SETS.items() if self._target.has(key)), "none"
        )
        cores = core_count()
        facts = {
            "processor": f"{platform.machine()}, {self._target.cpu}",
            "cores": str(cores),
            "vector instructions": vectors,
            "memory": f"{psutil.virtual_memory().total / 2**30:.1f} GiB",
            "stands in for": emulated.gpu().name,
            "build cache": str(cache.directory()),
        }
        return Description(f"{counted(cores, 'core')}, {vectors}", facts)

    def allocate(self, nbytes: int) -> Buffer:
        return self._machine.allocate(nbytes)

    def allocate_result(self, nbytes: int) -> Buffer:
        buffer = self.allocate(nbytes)
        heap.use_huge_pages(buffer.owner)
        return buffer

    def upload(self, buffer: Buffer, array: NDArray[Any]) -> None:
        if array.nbytes == buffer.nbytes and not np.may_share_memory(array, buffer.owner):
            heap.use_huge_pages(buffer.owner)
        np.copyto(_view(buffer, array), array)

    def download(self, buffer: Buffer, array: NDArray[Any]) -> None:
        np.copyto(array, _view(buffer, array))

    def copy(self, target: Buffer, source: Buffer) -> None:
        target.owner[: source.nbytes] = source.owner

    def texture(self, texels: Texels) -> tuple[Argument, object]:
        data = texels.with_descriptor()
        self.upload(buffer := self.allocate(data.nbytes), data)
        return Struct(bytes(8), (PointerField(0, "(a texture)", buffer, 0),)), buffer

    def build(self, source: Source) -> Program:
        self._machine.expect_launches()
        # The compiler takes 60 ms to import, which a build of the runtime can use.
        from gpu_notebook.backends.cpu.program import CpuProgram

        return CpuProgram(source, self._machine, self._target)

    def source(self, kernels: Sequence[Kernel | None]) -> str:
        return replay.source(kernels, self._target)

    def kernel_source(self, kernel: Kernel, number: int = 0) -> str:
        return replay.kernel_source(kernel, number, self._target)

    def replay(self, calls: Sequence[Call | UserLaunch], tf32: bool) -> Replay:
        return replay.CpuReplay(self, calls, self._target)

    def part(self, buffer: Buffer, start: int, end: int) -> Buffer:
        return Buffer(buffer.address + start, end - start, buffer.owner[start:end])

    def holds(self, address: int) -> bool:
        return self._machine.holds(address)

    def borrow(self, value: object, dtypes: Container[np.dtype[Any]]) -> Buffer | None:
        """The stand-ins' arrays, each of which holds a NumPy array that lies in the heap."""
        array = getattr(value, "_memory_view", None)
        if array is None or array.dtype not in dtypes:
            return None
        try:  # This refuses an array that is empty, read-only or not in C order.
            address = ctypes.addressof(ctypes.c_char.from_buffer(array))
        except (TypeError, ValueError, BufferError):
            return None
        if not self._machine.holds(address):
            return None
        return Buffer(address, array.nbytes, np.frombuffer(array, _BYTE))

    def mark_unwritten(self, buffer: Buffer) -> None:
        checking.poison(buffer)

    def in_each_fork(self, action: Callable[[], object]) -> None:
        self._machine.forks.actions.append(action)

    def check_by_default(self, check: bool | None) -> None:
        self._machine.check = check

    def observe(self, observer: Observer | None) -> None:
        self._machine.observer = observer

    def stop_launches(self) -> None:
        self._machine.stop_launches()

    def synchronize(self) -> None:
        """A launch has finished when it returns."""


def _view(buffer: Buffer, like: NDArray[Any]) -> NDArray[Any]:
    return np.ndarray(like.shape, like.dtype, buffer.owner)
