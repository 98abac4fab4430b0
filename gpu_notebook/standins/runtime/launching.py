"""Launching as the driver does, for CuPy's raw kernels and PyCUDA's: arguments are only bytes.

So arrays are never copied, and may overlap. What the driver cannot know is checked against the
kernel's signature.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from gpu_notebook.backends.cpu.function import CpuFunction
from gpu_notebook.backends.faults import FaultReport
from gpu_notebook.backends.interface import (
    Function,
    Launcher,
    LaunchShape,
)
from gpu_notebook.backends.selection import resolve
from gpu_notebook.errors import KernelError, TapeError
from gpu_notebook.kernels import shapes
from gpu_notebook.kernels.launch import GridKernel
from gpu_notebook.standins.runtime import limits, stored_pointers
from gpu_notebook.standins.runtime.errors import INVALID_VALUE, CudaError
from gpu_notebook.standins.runtime.raw_arguments import RawArguments
from gpu_notebook.support import gpus
from gpu_notebook.tensors.state import state

_MAX_SHAPES = 1024  # A kernel keeps the launchers of so many.
_WORDING = shapes.CUDA_WORDING._replace(
    threads="a block of {block} has {threads} threads, and must have from 1 to {limit}.",
    grid="the grid's {axis} is {size}, and must be from 1 to {limit}.",
)


def launch(
    kernel: Any,
    grid: Any,
    block: Any,
    args: Sequence[Any],
    shared: int = 0,
    *,
    cooperative: bool = False,
    packed: bool = False,
    shared_name: str = "shared_mem",
) -> None:
    """Launch a kernel that `gn.compile` has built for `cpu`.

    `packed` is as for `RawArguments`, and `shared_name` is the library's keyword for `shared`.
    Raises CudaError for a shape that the driver refuses.
    """
    try:
        raw: _RawKernel = kernel._raw
    except AttributeError:
        raw = kernel._raw = _RawKernel(kernel, packed)
    try:
        raw.launch((grid, block, shared, cooperative), args)
    except KernelError as error:
        raise reworded(error, shared_name) from None


def reworded(error: KernelError, shared_name: str) -> KernelError:
    """With advice that has the library's way to ask for dynamic shared memory."""
    report: FaultReport | None = error._report
    ours = "the third value in kernel[grid, block, bytes]"
    if report is None or ours not in str(error):
        return error
    advice = [text.replace(ours, f"given as `{shared_name}=`") for text in report.advice]
    return dataclasses.replace(report, advice=advice).error()


def check_shape(name: str, shape: LaunchShape, function: Function, most_shared: int) -> None:
    """Raises CudaError for one that the driver refuses."""
    if found := shapes.violation(shape, resolve("cpu").limits, function, _WORDING, min_blocks=1):
        raise CudaError(INVALID_VALUE, f"{name}: {found[0].format(**found[1])}")
    if shape.shared_bytes > most_shared:
        raise CudaError(
            INVALID_VALUE,
            f"{name} may have {most_shared:,} bytes of dynamic shared memory, and not "
            f"{shape.shared_bytes:,}. For more, set its `max_dynamic_shared_size_bytes`.",
        )


def max_shared(kernel: Any) -> int:
    """The most dynamic shared memory that a launch may ask for."""
    default = gpus.DEFAULT_SHARED_BYTES - function_of(kernel).static_shared_bytes
    return getattr(kernel, "_max_shared", default)


def set_max_shared(kernel: Any, nbytes: int) -> None:
    """It holds for each handle of the kernel. Raises CudaError if the GPU has less."""
    function = function_of(kernel)
    gpu = function.gpu
    assert gpu is not None
    if not 0 <= nbytes <= (limit := gpu.block_shared_bytes - function.static_shared_bytes):
        cause = f"on a {gpu.name}, {kernel.name} may have {limit:,} bytes, and not {nbytes:,}"
        raise CudaError(INVALID_VALUE, cause)
    kernel._max_shared = nbytes
    vars(kernel).pop("_raw", None)  # Its launchers were checked against the old limit.


def function_of(kernel: Any) -> CpuFunction:
    """An instance of a template has a wrapper around it, which lends it the module's variables."""
    found: CpuFunction = getattr(kernel._function, "_function", kernel._function)
    return found


class _RawKernel:
    def __init__(self, kernel: GridKernel, packed: bool) -> None:
        self._name, self._signature = kernel.name, kernel._signature
        self._function = kernel._function
        self._compiled, self._max_shared = function_of(kernel), max_shared(kernel)
        self._launchers: dict[object, Launcher] = {}
        self._bind = RawArguments(kernel, self._compiled, packed).bind

    def launch(self, key: tuple[Any, ...], args: Sequence[Any]) -> None:
        if state.recording is not None:
            raise TapeError(f"{self._name}: a tape records only the kernels of `gn.compile`")
        try:
            launcher = self._launchers[key]
        except KeyError:
            if len(self._launchers) >= _MAX_SHAPES:
                self._launchers.clear()
            launcher = self._launchers[key] = self._launcher(*key)
        except TypeError:  # A list cannot be a key.
            launcher = self._launcher(*key)
        launcher(self._bind(args))

    def _launcher(self, grid: Any, block: Any, shared: int, cooperative: bool) -> Launcher:
        shape, function = shapes.parse(self._name, (grid, block, shared)), self._compiled
        if function.is_cooperative and not cooperative:
            function = copy.copy(function)
            function.is_cooperative = False  # So that `grid.sync()` fails, as on a GPU.
        check_shape(self._name, shape, function, self._max_shared)
        function.family.max_pending = limits.get_limit(limits.PENDING_LAUNCHES)
        launcher = (self._function if function is self._compiled else function).launcher(shape)
        if not function.builds.usual.tables.follows_pointers:
            return launcher
        parameters = self._signature.parameters
        return functools.partial(stored_pointers.launch, launcher, parameters, function.machine)
