"""Matmuls through cuBLAS itself, since CuPy's bindings refuse to be captured in a graph."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable, Sequence
from ctypes import c_int, c_longlong, c_size_t, c_void_p
from typing import Any

import cupy

from gpu_notebook.backends.cuda import nvrtc
from gpu_notebook.backends.cuda.context import Context
from gpu_notebook.backends.interface import Buffer
from gpu_notebook.codegen import ir
from gpu_notebook.errors import DeviceError
from gpu_notebook.support.locks import new_lock

_WORKSPACE_BYTES, _LARGE_WORKSPACE_BYTES = 8 << 20, 32 << 20
_HOPPER = 90  # From this compute capability on, cuBLAS asks for the large one.
_MAX_LENGTH = 2**31 - 1
# Each one's C type, its cudaDataType, and its cublasComputeType with and without TF32.
_FLOATS = {"float32": (ctypes.c_float, 0, 77, 68), "float64": (ctypes.c_double, 1, 70, 70)}
_ANY_ALGORITHM = -1
_ALLOCATION_FAILED = 3
_MATRIX = (c_void_p, c_int, c_int)  # Its address, type and leading dimension.


class _Handle:
    def __init__(self) -> None:
        from cuda import pathfinder

        try:
            self.library = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("cublas").abs_path)
        except (OSError, RuntimeError) as error:
            reason = str(error).strip().split("\n")[0]
            raise DeviceError(f"cuBLAS cannot be loaded ({reason}). {nvrtc.INSTALL}") from None
        self.single = _typed(self.library.cublasGemmEx, _MATRIX, 2)
        self.batched = _typed(self.library.cublasGemmStridedBatchedEx, (*_MATRIX, c_longlong), 3)
        self.pointer = c_void_p()
        _check(self.library.cublasCreate_v2(ctypes.byref(self.pointer)))
        self.lock = new_lock()
        is_large = int(cupy.cuda.Device().compute_capability) >= _HOPPER
        self.workspace_bytes = _LARGE_WORKSPACE_BYTES if is_large else _WORKSPACE_BYTES
        self._used: tuple[int, int] | None = None

    def use(self, stream: int, workspace: int) -> None:
        if (stream, workspace) != self._used:  # Setting a stream resets the workspace.
            _check(self.library.cublasSetStream_v2(self.pointer, c_void_p(stream)))
            size = c_size_t(self.workspace_bytes)
            _check(self.library.cublasSetWorkspace_v2(self.pointer, c_void_p(workspace), size))
            self._used = stream, workspace


def _typed(function: Any, matrix: Sequence[Any], last_ints: int) -> Any:
    head = (c_void_p, c_int, c_int, c_int, c_int, c_int)
    function.argtypes = (*head, c_void_p, *matrix, *matrix, c_void_p, *matrix, *[c_int] * last_ints)
    return function


_handle = functools.cache(_Handle)


def new_workspace() -> cupy.cuda.MemoryPointer:
    """Matmuls that may run at once cannot share one. With none, cuBLAS allocates inside graphs."""
    return cupy.cuda.alloc(_handle().workspace_bytes)


_default_streams_workspace = functools.cache(new_workspace)


def launcher(
    context: Context, matmul: ir.Matmul, tf32: bool, workspace: Any = None
) -> Callable[[Sequence[Buffer]], None]:
    """cuBLAS counts by columns, so it is asked for the transpose: right' times left'.

    A graph must give a `workspace`, which it keeps.
    """
    rows, columns, depth, batch = matmul.rows, matmul.columns, matmul.depth, matmul.batch
    left_strides, right_strides = matmul.left.strides, matmul.right.strides
    left_flag, left_step = _orientation(left_strides, depth)
    right_flag, right_step = _orientation(right_strides, columns)
    if max(rows, columns, depth, batch, left_step, right_step) > _MAX_LENGTH:
        raise DeviceError(f"on cuda, the axes of a matrix product are limited to {_MAX_LENGTH:,}")
    with context.entered():
        handle = _handle()
    number, kind, with_tf32, without_tf32 = _FLOATS[matmul.dtype]
    compute = with_tf32 if tf32 else without_tf32
    one, zero = ctypes.byref(number(1)), ctypes.byref(number(0))
    function, sizes = handle.single, (right_flag, left_flag, columns, rows, depth)
    of_right, of_left, of_out = [kind, right_step], [kind, left_step], [kind, columns]
    if batch > 1:  # Only a batch has strides and a count.
        function = handle.batched
        of_right.append(right_strides[0])
        of_left.append(left_strides[0])
        of_out += rows * columns, batch

    def multiply(buffers: Sequence[Buffer]) -> None:
        left, right, out = buffers
        with handle.lock, context.entered():
            stream, memory = cupy.cuda.get_current_stream().ptr, workspace
            if memory is None:  # CuPy's pool reuses memory only on the stream that took it.
                memory = new_workspace() if stream else _default_streams_workspace()
            handle.use(stream, memory.ptr)
            operands = right.address, *of_right, left.address, *of_left
            result = out.address, *of_out
            status = function(
                handle.pointer, *sizes, one, *operands, zero, *result, compute, _ANY_ALGORITHM
            )
        if status:
            context.synchronize()  # An earlier kernel's fault may be the cause.
        _check(status)

    return multiply


def _orientation(strides: tuple[int, int, int], columns: int) -> tuple[int, int]:
    """Whether a matrix is stored transposed, and the distance between its stored rows."""
    _, down, right = strides
    return (0, down) if right == 1 and down >= columns else (1, right)


def _check(status: int) -> None:
    if status == _ALLOCATION_FAILED:
        raise MemoryError("the GPU has no memory left for cuBLAS")
    if status:
        raise DeviceError(f"cuBLAS failed with status {status}")
