"""Launching a kernel from this process."""

from __future__ import annotations

import functools
import operator
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import pyopencl as cl

from gpu_notebook.backends import streams
from gpu_notebook.backends.adapters import locate
from gpu_notebook.backends.interface import Argument, Buffer, Function, Launcher, LaunchShape
from gpu_notebook.backends.opencl import private
from gpu_notebook.backends.opencl.build import Build
from gpu_notebook.backends.signature import Kind, Parameter, Signature
from gpu_notebook.backends.structured import struct_code


def work_sizes(shape: LaunchShape) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The global and the local size. `get_work_dim()` is the number of axes in use."""
    items = tuple(groups * size for groups, size in zip(shape.grid, shape.block, strict=True))
    axes = max((axis + 1 for axis in range(3) if items[axis] > 1), default=1)
    return items[:axes], shape.block[:axes]


def packer(parameter: Parameter) -> Callable[[Any], bytes]:
    """Gives the bytes of a number or a struct."""
    if parameter.type.dtype is None:
        return operator.attrgetter("data")
    return struct.Struct(f"={struct_code(parameter.type.dtype)}").pack


class OpenClFunction(Function):
    """A pointer is an allocation, or a part of one that starts where the adapter allows."""

    def __init__(self, program: Build, symbol: str, signature: Signature) -> None:
        self.queue = queue = program.queue
        self.signature, self._kernel = signature, program.kernel(symbol)
        self.only_enqueues = not program.prints
        self._setters = [self._setter(*pair) for pair in enumerate(signature.parameters)]
        self._has_sizes = any(
            p.in_constant_memory or p.type.kind is Kind.LOCAL for p in signature.parameters
        )
        asked = cl.kernel_work_group_info
        self._constant_bytes = queue.device.max_constant_buffer_size
        self._local_bytes = queue.device.local_mem_size
        with queue.translated():
            self.static_shared_bytes = self._fact(asked.LOCAL_MEM_SIZE)
            self.max_threads = self._fact(asked.WORK_GROUP_SIZE)
            self.required_block = tuple(self._fact(asked.COMPILE_WORK_GROUP_SIZE))  # Or zeros.

    def launcher(self, shape: LaunchShape) -> Launcher:
        enqueue = self._enqueuer(shape)
        return enqueue if self.only_enqueues else functools.partial(self._run_and_wait, enqueue)

    def time(self, shape: LaunchShape, arguments: Sequence[Argument]) -> float:
        enqueue = self._enqueuer(shape)
        self.queue.wait()
        start = time.perf_counter()
        event = self._run_and_wait(enqueue, arguments)
        if not self.queue.times_events:
            return time.perf_counter() - start
        with self.queue.translated():
            return float(event.profile.end - event.profile.start) / 1e9

    def check_sizes(self, arguments: Sequence[Any]) -> None:
        """Of local and constant memory. PoCL would end the process."""
        local, name = self.static_shared_bytes, self.signature.name
        for parameter, given in zip(self.signature.parameters, arguments, strict=True):
            if parameter.type.kind is Kind.LOCAL:
                local += given
            elif parameter.in_constant_memory and given and given.nbytes > self._constant_bytes:
                raise ValueError(
                    f"{name}: `{parameter.name}` is `__constant` and has {given.nbytes:,} bytes, "
                    f"but {self.queue.name} allows {self._constant_bytes:,}. Make it "
                    "`__global const`."
                )
        if local > self._local_bytes:
            raise ValueError(
                f"{name}: its `__local` arguments and variables take {local:,} bytes, and a group "
                f"on {self.queue.name} has {self._local_bytes:,}."
            )

    def _enqueuer(self, shape: LaunchShape) -> Callable[[Sequence[Argument]], Any]:
        queue, lock, setters = self.queue, self.queue.lock, self._setters
        start = functools.partial(
            cl.enqueue_nd_range_kernel, queue.handle, self._kernel, *work_sizes(shape)
        )

        def enqueue(arguments: Sequence[Argument]) -> Any:
            queue.check_usable()
            if self._has_sizes:
                self.check_sizes(arguments)
            try:
                with lock:  # A kernel holds its arguments until it is enqueued.
                    # The list keeps sub-buffers alive.
                    _held = [put(value) for put, value in zip(setters, arguments, strict=True)]
                    event = start()
                queue.note(event)
            except cl.Error as error:
                raise queue.translate(error) from None
            return event

        return enqueue

    def _run_and_wait(
        self, enqueue: Callable[[Sequence[Argument]], Any], arguments: Sequence[Argument]
    ) -> Any:
        with nullcontext() if self.only_enqueues else streams.forwarded():
            event = enqueue(arguments)
            self.queue.wait()
        return event

    def _setter(self, index: int, parameter: Parameter) -> Callable[[Any], object]:
        put, put_bytes = self._kernel.set_arg, private.bytes_setter(self._kernel)

        def put_pointer(buffer: Buffer | None) -> object:
            memory = None if buffer is None else buffer.owner
            # An allocation is rounded up, which may be too much for constant memory.
            if buffer is not None and (type(memory) is Buffer or parameter.in_constant_memory):
                allocation, offset = locate(buffer)
                memory = allocation.owner
                if buffer.nbytes:
                    parent = cl.Buffer.from_int_ptr(memory.int_ptr)
                    memory = parent.get_sub_region(offset, buffer.nbytes)
            put(index, memory)
            return memory

        if parameter.is_pointer:
            return put_pointer
        if parameter.type.kind is Kind.LOCAL:
            return lambda nbytes: put(index, cl.LocalMemory(nbytes))
        pack = packer(parameter)
        return lambda value: put_bytes(index, pack(value))

    def _fact(self, name: int) -> Any:
        return self._kernel.get_work_group_info(name, self.queue.device)
