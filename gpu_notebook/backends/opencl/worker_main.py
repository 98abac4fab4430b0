"""The worker process, in which users' kernels run on a software adapter."""

from __future__ import annotations

import ctypes
import functools
import itertools
import mmap
import os
import socket
import sys
import threading
import warnings
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import pyopencl as cl

from gpu_notebook.backends.opencl import guards, private
from gpu_notebook.backends.opencl.guards import Access, Guarded
from gpu_notebook.cpu_runtime.worker_main import connect, end_with, receive, send
from gpu_notebook.support.integers import round_up

_MAX_FAULTS = 128  # Each opens a page, so that the kernel may finish and its output appear.
_MAX_FILE_BYTES = 256 << 20  # Or a kernel that prints for ever would fill the disk.
_flush_c_streams = functools.partial(
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush, None
)


class _Fault(NamedTuple):
    slot: int | None
    offset: int
    is_write: bool


class Server:
    """Each public method answers the message of its name. A stray access ends the process."""

    def __init__(self, link: socket.socket, platform: str, hardware: str) -> None:
        self._link = link
        platforms = [found for found in cl.get_platforms() if found.name == platform]
        self._device = next(d for p in platforms for d in p.get_devices() if d.name == hardware)
        self._context = cl.Context([self._device])
        timed = cl.command_queue_properties.PROFILING_ENABLE
        self._queue = cl.CommandQueue(self._context, self._device, timed)
        self._slots: dict[int, Guarded] = {}
        self._starts: dict[int, int] = {}  # Of the array in each slot.
        self._kernels: dict[int, dict[str, Any]] = {}
        self._faults: list[_Fault] = []
        self._faulted: set[tuple[int, int]] = set()  # Threads, each with a page.
        self._ending = threading.Lock()
        self._catch_faults = guards.catcher(self._on_fault)

    def map(self, slot: int, name: str, size: int) -> None:
        if slot in self._slots:
            self._slots.pop(slot).close()
        if sys.platform == "win32":
            self._slots[slot] = Guarded(name, size)
        else:
            _, (descriptor,), _, _ = socket.recv_fds(self._link, 1, 1)
            self._slots[slot] = Guarded(descriptor, size)
            os.close(descriptor)

    def unmap_all(self) -> None:
        while self._slots:
            self._slots.popitem()[1].close()

    def load(self, number: int, binary: str) -> None:
        program = cl.Program(self._context, [self._device], [bytes.fromhex(binary)]).build()
        self._kernels[number] = {kernel.function_name: kernel for kernel in program.all_kernels()}

    def unload(self, number: int) -> None:
        del self._kernels[number]

    def run(
        self,
        number: int,
        symbol: str,
        sizes: list[list[int]],
        runs: list[list[tuple[int, int, bool]]],
        arguments: list[tuple[str, Any]],
    ) -> float:
        """Each run has arrays of its own, in consecutive slots. Gives the last one's seconds."""
        kernel, queue, slots = self._kernels[number][symbol], self._queue, itertools.count()
        placed = [[self._place(next(slots), *array) for array in arrays] for arrays in runs]
        self._catch_faults()
        for buffers in placed:
            for index, (kind, value) in enumerate(arguments):
                if kind == "bytes":
                    private.bytes_setter(kernel)(index, bytes.fromhex(value))
                elif kind == "local":
                    kernel.set_arg(index, cl.LocalMemory(value))
                else:
                    kernel.set_arg(index, None if value is None else buffers[value])
            event = cl.enqueue_nd_range_kernel(queue, kernel, *map(tuple, sizes))
        # OpenCL lets a driver work on a copy. PoCL and Intel's do not, and have nothing to do here.
        _reads = [
            cl.enqueue_copy(queue, buffer.hostbuf, buffer, is_blocking=False)
            for buffer, (_, nbytes, is_written) in zip(placed[-1], runs[-1], strict=True)
            if is_written and nbytes
        ]
        queue.finish()
        if self._faults:
            self._report()
        return float(event.profile.end - event.profile.start) / 1e9

    def _place(self, slot: int, start: int, nbytes: int, is_written: bool) -> Any:
        """A buffer of a slot's array, whose pages are then the only ones allowed there."""
        guarded, end = self._slots[slot], start + nbytes
        self._starts[slot] = start
        guarded.allow(round_up(end, mmap.PAGESIZE), Access.WRITE if is_written else Access.READ)
        memory = (ctypes.c_char * (nbytes or 1)).from_address(guarded.address + start)
        # Never READ_ONLY: Intel's driver would copy a large misaligned array away from its guards.
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        return cl.Buffer(self._context, flags, 0, memory)

    def _on_fault(self, address: int) -> None:
        """The page becomes readable. If the thread faults there again, it was writing.

        The kernel goes on for a while, since a driver may hold back what it prints until its end.
        """
        try:
            page = address - address % mmap.PAGESIZE
            key = threading.get_ident(), page
            is_write = key in self._faulted
            self._faulted.add(key)
            fault = self._locate(address, is_write)
            self._faults.append(fault)
            if fault.slot is None or len(self._faults) >= _MAX_FAULTS:
                self._report()
            guards.protect(page, mmap.PAGESIZE, Access.WRITE if is_write else Access.READ)
        except BaseException:  # Or the thread would fault for ever.
            os._exit(1)

    def _locate(self, address: int, is_write: bool) -> _Fault:
        for slot, guarded in self._slots.items():
            if guarded.surrounds(address):
                return _Fault(slot, address - guarded.address - self._starts.get(slot, 0), is_write)
        return _Fault(None, address, is_write)

    def _report(self) -> NoReturn:
        """A write before a read, and then the nearest to an array's start."""
        with self._ending:
            _flush_c_streams()
            fault = min(self._faults, key=lambda f: (not f.is_write, f.slot is None, abs(f.offset)))
            send(self._link, {"fault": fault})
            os._exit(1)

    def _serve(self) -> NoReturn:
        while True:
            method, *arguments = receive(self._link)
            try:
                reply = {"result": getattr(self, method)(*arguments)}
            except (OSError, cl.Error) as error:
                reply = {"error": str(error)}
            _flush_c_streams()
            send(self._link, reply)


def main(setup: dict[str, Any]) -> None:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError):  # Unless it is lower already.
            resource.setrlimit(resource.RLIMIT_FSIZE, (_MAX_FILE_BYTES,) * 2)
    warnings.simplefilter("ignore", cl.CompilerWarning)  # The notebook has shown the log.
    # First, since on Windows a library may hang as it loads while a thread reads standard input.
    server = Server(connect(setup), *setup["adapter"])
    threading.Thread(target=end_with, args=(setup["parent"],), daemon=True).start()
    server._serve()
