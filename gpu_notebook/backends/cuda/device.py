"""The `cuda` device: an NVIDIA GPU, through CuPy and NVRTC."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import grids, optional, streams
from gpu_notebook.backends.cuda import nvrtc
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Call,
    Description,
    Device,
    Limits,
    Program,
    Replay,
    UserLaunch,
)
from gpu_notebook.backends.textures import Texels
from gpu_notebook.codegen.ir import Kernel
from gpu_notebook.errors import DeviceError
from gpu_notebook.support import emulated
from gpu_notebook.toolchain.source import Source

_NO_DRIVER = 35
_NO_DEVICE = 100
_INSTALL_DRIVER = "there is no NVIDIA driver. If you have an NVIDIA GPU, install its driver."


class CudaDevice(Device):
    """All work goes to CuPy's current stream, and all memory comes from CuPy's pool."""

    name = "cuda"
    user_languages = frozenset(["cuda", "js"])
    program_compiler = "nvcc"
    array_library = "cupy"
    dlpack_type = 2
    tuning = grids.tuning(has_blas=True)

    def __init__(self) -> None:
        self._cupy = _load_cupy()
        # These import CuPy, which is now known to work.
        from gpu_notebook.backends.cuda.context import Context

        self._runtime = self._cupy.cuda.runtime
        self._ndarray = self._cupy.ndarray
        self._context = Context()
        self.index = self._context.index
        self._properties = found = self._runtime.getDeviceProperties(self.index)
        self._capability = 10 * found["major"] + found["minor"]
        self._architecture = _architecture(self._capability)
        self.limits = Limits(
            threads_per_block=found["maxThreadsPerBlock"],
            block=tuple(found["maxThreadsDim"]),
            grid=tuple(found["maxGridSize"]),
            shared_bytes=max(found["sharedMemPerBlockOptin"], found["sharedMemPerBlock"]),
        )

    def describe(self) -> Description:
        found = self._properties
        driver = self._runtime.driverGetVersion()
        facts = {
            "compute capability": f"{found['major']}.{found['minor']}",
            "multiprocessors": str(found["multiProcessorCount"]),
            "memory": f"{found['totalGlobalMem'] / 2**30:.1f} GiB",
            "driver": f"CUDA {driver // 1000}.{driver % 1000 // 10}",
            "compiler": f"NVRTC {nvrtc.version()}",
            "CuPy": self._cupy.__version__,
        }
        return Description(found["name"].decode(errors="replace"), facts)

    def allocate(self, nbytes: int) -> Buffer:
        with self._context.entered():
            memory = self._cupy.cuda.alloc(max(nbytes, 1))  # An empty array is not a null pointer.
        return Buffer(memory.ptr, nbytes, memory)

    def upload(self, buffer: Buffer, array: NDArray[Any]) -> None:
        dense = np.ascontiguousarray(array)
        with self._context.entered():
            self._copy(buffer.address, dense.ctypes.data, dense.nbytes).synchronize()

    def download(self, buffer: Buffer, array: NDArray[Any]) -> None:
        dense = array if array.flags.c_contiguous else np.empty(array.shape, array.dtype)
        self.synchronize()
        with self._context.entered():
            self._copy(dense.ctypes.data, buffer.address, dense.nbytes).synchronize()
        if dense is not array:
            array[...] = dense

    def copy(self, target: Buffer, source: Buffer) -> None:
        with self._context.entered():
            self._copy(target.address, source.address, source.nbytes)

    def zero(self, buffer: Buffer) -> None:
        with self._context.entered():
            stream = self._cupy.cuda.get_current_stream()
            self._runtime.memsetAsync(buffer.address, 0, buffer.nbytes, stream.ptr)

    def view(self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        cuda = self._cupy.cuda
        memory = cuda.UnownedMemory(buffer.address, buffer.nbytes, buffer, self.index)
        return self._ndarray(shape, dtype, cuda.MemoryPointer(memory, 0))

    def borrow(self, value: Any, dtypes: Container[np.dtype[Any]]) -> Buffer | None:
        if type(value) is self._ndarray and value.flags.c_contiguous and value.dtype in dtypes:
            memory = value.data
            if memory.device_id == self.index:
                return Buffer(memory.ptr, value.nbytes, value)
        return None

    def texture(self, texels: Texels) -> tuple[Argument, object]:
        from gpu_notebook.backends.cuda.textures import texture_object

        with self._context.entered():
            made = texture_object(texels)
        return made.ptr, made

    def build(self, source: Source) -> Program:
        from gpu_notebook.backends.cuda.program import CudaProgram

        compiled = nvrtc.compile_source(source, self._architecture)
        # The driver can translate PTX for a GPU that is newer than NVRTC.
        return CudaProgram(self._context, source, compiled, self._architecture != self._capability)

    def source(self, kernels: Sequence[Kernel | None]) -> str:
        return grids.source(kernels)

    def kernel_source(self, kernel: Kernel, number: int = 0) -> str:
        return grids.kernel_source(kernel, number)

    def replay(self, calls: Sequence[Call | UserLaunch], tf32: bool) -> Replay:
        from gpu_notebook.backends.cuda.replay import GraphReplay

        return GraphReplay(self, self._context, calls, tf32)

    def launcher(self, kernel: Kernel) -> Callable[[Sequence[Buffer]], None]:
        from gpu_notebook.backends.cuda import cublas

        if kernel.matmul and not kernel.matmul.is_tiled:
            return cublas.launcher(self._context, kernel.matmul, tf32=False)
        return grids.launcher(self, kernel)

    def synchronize(self) -> None:
        self._context.synchronize()

    def _copy(self, target: int, source: int, nbytes: int) -> Any:
        """Start a copy, and return its stream."""
        stream = self._cupy.cuda.get_current_stream()
        if nbytes:
            self._runtime.memcpyAsync(
                target, source, nbytes, self._runtime.memcpyDefault, stream.ptr
            )
        return stream


def _load_cupy() -> Any:
    """CuPy, if it has a GPU to work with."""
    if emulated.replaces_libraries():
        raise DeviceError("the CPU stands in for the GPU here, so CuPy cannot reach a real one.")
    with streams.loading_driver():
        if optional.is_installed("cupy") and not _has_driver():  # Importing it takes half a second.
            raise DeviceError(_INSTALL_DRIVER)
        cupy = optional.load("cupy", "the cuda device needs an NVIDIA GPU and CuPy", nvrtc.INSTALL)
        try:
            cupy.cuda.runtime.getDeviceCount()
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise DeviceError(_why_no_gpu(cupy.cuda.runtime, error)) from None
    return cupy


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        # CuPy may have been built to look in another folder. The second device is WSL's.
        return any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/dxg"))
    return True


def _why_no_gpu(runtime: Any, error: Any) -> str:
    if error.status == _NO_DEVICE:
        return "no NVIDIA GPU is visible. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES."
    if error.status != _NO_DRIVER:
        return f"CUDA does not start ({error}). Check that `nvidia-smi` works."
    if driver := runtime.driverGetVersion():
        return (
            f"the NVIDIA driver supports only CUDA {driver // 1000}, too old for this CuPy. "
            'Update the driver, or install this package with its "cuda12" extra instead.'
        )
    return _INSTALL_DRIVER


def _architecture(capability: int) -> int:
    """The newest architecture that both the GPU and NVRTC know."""
    known = [architecture for architecture in nvrtc.architectures() if architecture <= capability]
    if not known:
        raise DeviceError(
            f"this GPU (sm_{capability}) is too old for NVRTC {nvrtc.version()}. "
            'Install this package with its "cuda12" extra instead.'
        )
    return max(known)
