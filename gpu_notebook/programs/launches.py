"""Checking a program's launch as a GPU would, and running it as a notebook's."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Launcher,
    LaunchShape,
    Limits,
    PointerField,
    Stray,
    Struct,
)
from gpu_notebook.backends.signature import Parameter
from gpu_notebook.cpu_runtime import abi
from gpu_notebook.kernels import shapes
from gpu_notebook.programs.kernels import Kernel
from gpu_notebook.programs.link import Code, Failed
from gpu_notebook.programs.memory import Allocation, Memory

LIMITS = Limits()
_MAX_ARRAYS = abi.MAX_REGIONS // 2  # The kernel's own regions may take the other half.
_MAX_REMEMBERED = 256
_WORDING = shapes.Wording(
    threads=shapes.CUDA_WORDING.threads.replace("[grid, block]", "<<<grid, block>>>"),
    block="the block's {axis} is {size}, and must be from 1 to {limit}.",
    grid="the grid's {axis} is {size}, and must be from 1 to {limit}.",
    kernel_threads="a block has {threads} threads, but `__launch_bounds__` allows {kernel_limit}.",
    shared="it asks for {dynamic:,} bytes of dynamic shared memory and may have {spare:,}. "
    "cudaFuncSetAttribute raises that limit.",
)

# For a pointer from host code: its allocation and its address there, or what it is instead.
Resolve = Callable[[int], tuple[Allocation, int] | Stray]


class Plan:
    """A kernel with a shape. Raises Failed if a GPU would refuse that."""

    def __init__(
        self, kernel: Kernel, shape: LaunchShape, memory: Memory, resolve: Resolve
    ) -> None:
        self.kernel, self._shape, self._memory, self._resolve = kernel, shape, memory, resolve
        self._launchers: dict[tuple[str, ...], Launcher] = {}
        self._bound: dict[bytes, tuple[Launcher, list[Argument]]] = {}
        self._version = memory.version
        self.check()

    def check(self) -> None:
        function = self.kernel.function()
        shared_bytes = function.static_shared_bytes + self.kernel.max_dynamic_shared_bytes
        limits = dataclasses.replace(LIMITS, shared_bytes=shared_bytes)
        if found := shapes.violation(self._shape, limits, function, _WORDING, min_blocks=1):
            rule, facts = found
            why = rule.format(**facts, kernel=self.kernel.name)
            if rule in (_WORDING.threads, _WORDING.block, _WORDING.grid):
                raise Failed(why, Code.cudaErrorInvalidConfiguration)
            raise Failed(why)

    def bind(self, data: bytes) -> tuple[Launcher, list[Argument]]:
        """For the bytes of a launch's arguments. Loops repeat those, so the work is remembered."""
        if self._version != self._memory.version or len(self._bound) > _MAX_REMEMBERED:
            self._bound, self._version = {}, self._memory.version
        if data not in self._bound:
            names, arguments = self._arguments(data)
            if names not in self._launchers:
                self._launchers[names] = self.kernel.function(names).launcher(self._shape)
            self._bound[data] = self._launchers[names], arguments
        return self._bound[data]

    def _arguments(self, data: bytes) -> tuple[tuple[str, ...], list[Argument]]:
        names: list[str] = []
        arguments: list[Argument] = []
        offsets, start = [], 0
        for parameter, size in zip(self.kernel.parameters, self.kernel.sizes, strict=True):
            value, start = data[start : start + size], start + size
            if parameter.is_pointer:
                array, offset = self._pointer(int.from_bytes(value, "little"))
                offsets.append(Struct(offset.to_bytes(8, "little")))
                arguments.append(array)
                names.append(_array_name(parameter, offset if isinstance(array, Buffer) else 0))
            else:
                arguments.append(Struct(value))
                names.append(parameter.name)
        others = _every_array(self._memory) if self.kernel.follows_pointers else ()
        return tuple(names), [*arguments, *offsets, Struct(b"", others)]

    def _pointer(self, address: int) -> tuple[Buffer | Stray, int]:
        found = self._resolve(address)
        if isinstance(found, Stray):
            return found, address
        allocation, address = found
        return allocation.buffer, address - allocation.address


def _array_name(parameter: Parameter, offset: int) -> str:
    """What to call the array that a pointer is some way into."""
    count = offset // (parameter.type.size or 1)
    return f"({parameter.name} - {count})" if offset else parameter.name


def _every_array(memory: Memory) -> tuple[PointerField, ...]:
    live = memory.live()
    if len(live) <= _MAX_ARRAYS:
        return tuple(PointerField(0, each.name or f"({each})", each.buffer, 0) for each in live)
    segments = (Buffer(s.address, s.size, s) for s in memory.heap.segments)
    return tuple(PointerField(0, "(memory)", segment, 0) for segment in segments)
