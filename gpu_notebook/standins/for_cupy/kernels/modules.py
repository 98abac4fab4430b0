"""A `RawModule`'s `module` and a `RawKernel`'s `kernel`: a compiled source, and a kernel in it."""

from __future__ import annotations

import dataclasses
import math
import re
import struct
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from gpu_notebook.backends.signature import Kind, Member, Parameter, ValueType
from gpu_notebook.errors import CompileError
from gpu_notebook.frontends.cuda.module import CudaModule
from gpu_notebook.kernels import shapes
from gpu_notebook.kernels.launch import GridKernel
from gpu_notebook.kernels.scalars import described
from gpu_notebook.standins.for_cupy import dtypes
from gpu_notebook.standins.for_cupy.array import ndarray
from gpu_notebook.standins.for_cupy.cuda.errors import CUDADriverError
from gpu_notebook.standins.for_cupy.errors import lacking
from gpu_notebook.standins.for_cupy.kernels.parameters import c_type
from gpu_notebook.standins.for_cupy.kernels.textures import Handle
from gpu_notebook.standins.runtime import building, launching, memory
from gpu_notebook.standins.runtime.errors import NOT_FOUND, CudaError
from gpu_notebook.support.integers import ceil_divide
from gpu_notebook.support.tracebacks import public, user_error, warn_user
from gpu_notebook.support.wording import listed

_CARRAY = re.compile(r"\bCArray<\s*(?:const\s+)?([^,]*?)\s*,[^*&]*$")  # By value.


def driver_error(status: int, cause: str) -> Exception:
    return user_error(CUDADriverError(status, cause))


class Module:
    """A compiled source. `mapping` has its name expressions."""

    def __init__(self, compiled: CudaModule, expressions: Sequence[str]) -> None:
        self._compiled = compiled
        self._named = building.kernels_by_symbol(compiled)
        self._named |= {expression: self._instance(expression) for expression in expressions}
        self.mapping = {expression: expression for expression in expressions}

    @public
    def get_function(self, name: str) -> Function:
        """By a name expression, or by its symbol: the plain name only if it is `extern "C"`."""
        if name in self._named:
            return Function(self._named[name])
        if "<" in name or name in list(self._compiled):
            cause = (
                f"C++ gives `{name}` another symbol: list it in a RawModule's `name_expressions`"
            )
            cause += "" if "<" in name else ', or declare it `extern "C"`'
        else:
            known = listed(f"`{kernel}`" for kernel in self._compiled) or "none"
            cause = f"the source has no kernel `{name}`. It has {known}"
        raise driver_error(NOT_FOUND, cause)

    @public
    def get_global_var(self, name: str) -> int:
        """The address of a `__device__` or `__constant__` variable."""
        return memory.address_of(self._variable(name))

    def _variable(self, name: str) -> Any:
        if (data := building.variable(self._compiled, name)) is None:
            raise driver_error(NOT_FOUND, f"the source has no variable `{name}`")
        return data

    def _instance(self, expression: str) -> Any:
        name, bracket, rest = expression.strip().lstrip("&:").partition("<")
        if name.strip() not in list(self._compiled):
            raise CompileError(f"the name expression `{expression}` names no kernel of the source")
        kernel = self._compiled[name.strip()]
        return self._compiled._find(f"{kernel.name}<{rest}") if bracket else kernel


class Function:
    """A kernel, which takes its arguments as bytes."""

    def __init__(self, kernel: Any) -> None:
        if not isinstance(kernel, GridKernel):
            raise driver_error(NOT_FOUND, f"`{kernel.name}` is a template or a host function")
        self._kernel, self._compiled = kernel, launching.function_of(kernel)
        self._carveout = -1
        parameters = enumerate(kernel._signature.parameters)
        self._carrays = {at: x for at, x in parameters if _CARRAY.search(x.declared)}
        self._takes_handles = any(x.type.dtype == np.uint64 for x in kernel._signature.parameters)
        self._takes_structs = any(
            not x.is_pointer and x.type.dtype is None for x in kernel._signature.parameters
        )
        shown = tuple(map(_with_pointer, kernel._signature.parameters))
        kernel._signature = dataclasses.replace(kernel._signature, parameters=shown)

    @public
    def __call__(
        self,
        grid: tuple[int, ...],
        block: tuple[int, ...],
        args: Sequence[Any],
        shared_mem: int = 0,
        stream: Any = None,
        enable_cooperative_groups: bool = False,
    ) -> None:
        if not (isinstance(grid, tuple) and isinstance(block, tuple)):
            name, given = ("block", block) if isinstance(grid, tuple) else ("grid", grid)
            raise TypeError(
                f"Argument '{name}' has incorrect type (expected tuple, got "
                f"{type(given).__name__}): write it as in `(256,)`"
            )
        if grid and block and (isinstance(grid[0], float) or isinstance(block[0], float)):
            raise TypeError(
                f"'float' object cannot be interpreted as an integer, in the grid {grid} or the "
                f"block {block}. For the count of blocks, use `(n + threads - 1) // threads`."
            )
        if isinstance(args, ndarray) and len(self._kernel._signature.parameters) == 1:
            args = (args,)  # `(x)` works on a GPU, where it gives the address of `x[0]` first.
        if stream is not None and not hasattr(stream, "ptr"):
            raise AttributeError(f"`stream` takes a cupy.cuda.Stream, not {described(stream)}")
        if 0 in grid or 0 in block:  # CuPy launches one where there are none.
            grid, block = tuple(max(x, 1) for x in grid), tuple(max(x, 1) for x in block)
        for value in args if self._takes_structs else ():
            if type(value) is np.ndarray and value.size != 1:
                raise TypeError(
                    f"You are trying to pass a numpy.ndarray of shape {value.shape} as a kernel "
                    "parameter. Only one of size 1 goes by value. Move it with `cupy.asarray`, or "
                    "for a struct, view it with a structured dtype."
                )
        if self._takes_handles:
            args = [
                memory.address_of(x._for_launch()) if isinstance(x, Handle) else x for x in args
            ]
        if self._carrays:
            args = [
                self._as_carray(at, x) if at in self._carrays else x for at, x in enumerate(args)
            ]
        try:
            if enable_cooperative_groups:
                grid = self._resident(grid, block, shared_mem)
            launching.launch(
                self._kernel, grid, block, args, shared_mem, cooperative=enable_cooperative_groups
            )
        except CudaError as error:
            raise driver_error(error.status, error.cause) from None

    @public
    def linear_launch(
        self,
        size: int,
        args: Sequence[Any],
        shared_mem: int = 0,
        block_max_size: int = 128,
        stream: Any = None,
        enable_cooperative_groups: bool = False,
    ) -> None:
        """With at least `size` threads."""
        grid, block = (ceil_divide(size, block_max_size),), (min(block_max_size, size),)
        self(grid, block, args, shared_mem, stream, enable_cooperative_groups)

    @property
    @public
    def ptr(self) -> NoReturn:
        raise lacking("a kernel's handle for the driver")

    def _resident(self, grid: tuple[int, ...], block: tuple[int, ...], shared: int) -> Any:
        """CuPy cuts a cooperative grid down to what the GPU holds at once."""
        shape = shapes.parse(self._kernel.name, (grid, block, shared))
        limit = self._compiled.max_cooperative_blocks(shape)
        if limit is None or math.prod(grid) <= limit:
            return grid
        if math.prod(grid) != grid[0]:
            raise ValueError(f"The specified grid size {grid} exceeds the limit ({limit}).")
        text = f"The grid size will be reduced from {grid[0]} to {limit}, which the GPU holds."
        warn_user(text, UserWarning)
        return (limit,)

    def _as_carray(self, at: int, array: Any) -> Any:
        """An array goes by value as its address, size, shape and strides."""
        if not isinstance(array, ndarray):
            return array
        numbers = array.size, *array.shape, *array.strides
        data = struct.pack(f"Q{len(numbers)}q", memory.address_of(array._array), *numbers)
        if problem := _carray_mismatch(self._carrays[at], array, len(data)):
            name, declared = self._carrays[at].name, self._carrays[at].declared
            raise TypeError(f"{self._kernel.name}: `{name}` is {declared}, but got {problem}")
        return np.void(data)


def _with_pointer(parameter: Parameter) -> Parameter:
    """A `CArray`'s members are private, and a launch must know that the first is an address."""
    if not _CARRAY.search(parameter.declared):
        return parameter
    members = (Member(0, ValueType(8, 8, None, Kind.POINTER)),)
    return dataclasses.replace(parameter, type=dataclasses.replace(parameter.type, members=members))


def _carray_mismatch(parameter: Parameter, array: ndarray, nbytes: int) -> str | None:
    if nbytes != parameter.type.size:
        return f"an array of shape {array.shape}"
    element = _CARRAY.findall(parameter.declared)[0]
    if element != c_type(array.dtype) and element in map(c_type, dtypes.NUMERIC):
        return f"an array of {array.dtype}"
    return None
