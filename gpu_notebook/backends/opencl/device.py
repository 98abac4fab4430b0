"""The `opencl` device: any GPU or CPU that has an OpenCL driver."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import streams
from gpu_notebook.backends.adapters import Adapter, AdapterKind, load_library, locate, new_address
from gpu_notebook.backends.interface import Buffer, Description, Limits
from gpu_notebook.backends.portable import MAX_BUFFERS, Bound, PortableDevice
from gpu_notebook.codegen.dialects import OPENCL
from gpu_notebook.errors import DeviceError
from gpu_notebook.toolchain.source import Source

if TYPE_CHECKING:
    from gpu_notebook.backends.opencl.program import OpenClProgram

_NO_DRIVER = (
    "no OpenCL driver offers a device. Install your GPU maker's driver, or PoCL to run on the CPU "
    '(`pip install "pyopencl[pocl]"`, or Debian\'s pocl-opencl-icd), and restart Python.'
)
_SOFTWARE = ("llvmpipe", "Emulation", "Basic Render")  # Which may not call themselves CPUs.
_LARGE_BYTES = 1 << 20  # Only a larger allocation is worth a wait to empty the pool.
_MAX_FILL_BYTES = 1 << 30  # NVIDIA's driver hangs or fails from 2 GiB.
_MAX_HELD_BYTES = 1 << 30  # Of free memory in the pool.


def adapters() -> list[Adapter]:
    cl, found = load_library("opencl", "pyopencl", "PyOpenCL"), []
    # An error is the loader's way to say that there are none.
    with streams.loading_driver(), suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):  # A driver may be installed without its hardware.
                maker = platform.name.replace("Portable Computing Language", "PoCL").strip()
                found += [
                    Adapter(d.name.strip(), _kind(cl, d), f"{maker} {d.driver_version}", d)
                    for d in platform.get_devices()
                    if d.available and d.compiler_available
                ]
    if not found:
        raise DeviceError(_NO_DRIVER)
    return found


class OpenClDevice(PortableDevice):
    """All work goes to one queue, in order. So a pool can reuse memory without waiting."""

    dialect, shares_programs = OPENCL, True
    user_languages = frozenset(["opencl", "js"])
    dlpack_type = 4

    def __init__(self, name: str, adapter: Adapter) -> None:
        # These import PyOpenCL, which `adapters` has found to work.
        import pyopencl as cl
        from pyopencl.tools import ImmediateAllocator, MemoryPool

        from gpu_notebook.backends.opencl.queue import Queue
        from gpu_notebook.backends.opencl.worker import Worker

        super().__init__(name, adapter, MAX_BUFFERS)
        self._cl, found = cl, adapter.handle
        self.queue = Queue(name, found)
        self._pool = MemoryPool(ImmediateAllocator(self.queue.handle))
        # Users' kernels run there. A GPU keeps them apart from Python by itself.
        self.worker = Worker(self.queue) if adapter.kind == "software" else None
        self.lacks = frozenset([] if "cl_khr_fp64" in found.extensions.split() else ["float64"])
        self.largest_buffer: int = found.max_mem_alloc_size
        self._memory_bytes: int = found.global_mem_size
        self._max_held = min(self._memory_bytes // 8, _MAX_HELD_BYTES)
        x, y, z = [*found.max_work_item_sizes, 1, 1][:3]
        self.limits = Limits(
            found.max_work_group_size, (x, y, z), (2**31 - 1,) * 3, found.local_mem_size
        )
        is_exact = found.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        self._options = ("-w", "-cl-fp32-correctly-rounded-divide-sqrt") if is_exact else ("-w",)

    def describe(self) -> Description:
        found = self.adapter.handle
        facts = {
            "driver": self.adapter.driver,
            "language": found.opencl_c_version.strip(),
            "compute units": str(found.max_compute_units),
            "memory": f"{self._memory_bytes / 2**30:.1f} GiB",
            "largest buffer": f"{self.largest_buffer / 2**30:.1f} GiB",
            "work-items per group": str(self.limits.threads_per_block),
            "local memory per group": f"{self.limits.shared_bytes // 1024} KiB",
            "float64": "no" if "float64" in self.lacks else "yes",
            "PyOpenCL": self._cl.VERSION_TEXT,
        }
        return Description(self.adapter.label, facts)

    def allocate(self, nbytes: int) -> Buffer:
        if nbytes > self.largest_buffer:
            raise MemoryError(
                f"an array of {nbytes:,} bytes is too large for {self.name}, where one buffer "
                f"holds at most {self.largest_buffer:,}. Split the data."
            )
        pool, size = self._pool, max(nbytes, 1)
        try:
            if size > _LARGE_BYTES and pool.managed_bytes - pool.active_bytes > self._max_held:
                self.queue.wait()  # Or queued commands would keep what is freed.
                pool.free_held()
            if size <= self.largest_buffer // 2:
                return Buffer(new_address(), nbytes, pool.allocate(size))
            # The pool rounds sizes up, which could pass the limit.
            flags = self._cl.mem_flags.READ_WRITE
            self.queue.wait()
            return Buffer(new_address(), nbytes, self._cl.Buffer(self.queue.context, flags, size))
        except self._cl.Error as error:
            raise self.queue.translate(error) from None

    def upload(self, buffer: Buffer, array: NDArray[Any]) -> None:
        if array.nbytes:
            allocation, offset = locate(buffer)
            dense = np.ascontiguousarray(array)
            self._transfer(allocation.owner, _bytes_of(dense), dst_offset=offset)

    def download(self, buffer: Buffer, array: NDArray[Any]) -> None:
        if not array.nbytes:
            return self.queue.wait()
        dense = array if array.flags.c_contiguous else np.empty(array.shape, array.dtype)
        allocation, offset = locate(buffer)
        self._transfer(_bytes_of(dense), allocation.owner, src_offset=offset)
        if dense is not array:
            array[...] = dense

    def copy(self, target: Buffer, source: Buffer) -> None:
        if source.nbytes and target.address != source.address:
            (to, dst_offset), (of, src_offset) = locate(target), locate(source)
            offsets = {"dst_offset": dst_offset, "src_offset": src_offset}
            copy = self._cl.enqueue_copy
            self._enqueue(copy, to.owner, of.owner, byte_count=source.nbytes, **offsets)

    def zero(self, buffer: Buffer) -> None:
        allocation, offset = locate(buffer)
        # The pattern's size must divide the offset and the length, and a long one is faster.
        pattern = bytes(next(n for n in (64, 4, 1) if offset % n == buffer.nbytes % n == 0))
        for start in range(0, buffer.nbytes, _MAX_FILL_BYTES):
            nbytes = min(buffer.nbytes - start, _MAX_FILL_BYTES)
            fill = self._cl.enqueue_fill_buffer
            self._enqueue(fill, allocation.owner, pattern, offset + start, nbytes)

    def build(self, source: Source) -> OpenClProgram:
        """Generated OpenCL C: with no warnings, and with exact division where there is any."""
        from gpu_notebook.backends.opencl.program import OpenClProgram

        options = (*self._options, *source.options)
        # Tensors' kernels have only counted loops. Those from JavaScript may never end.
        worker = self.worker if "while (true)" in source.text else None
        source = dataclasses.replace(source, options=options)
        return OpenClProgram(self.queue, source, worker, may_stray=False)

    def synchronize(self) -> None:
        self.queue.wait()

    def bind(self, buffers: Sequence[Buffer]) -> Bound:
        allocations, offsets = zip(*map(locate, buffers), strict=True)
        return Bound(allocations, tuple(range(len(buffers))), offsets)

    def start(self) -> None:
        with self.queue.translated():
            self.queue.handle.flush()

    def _transfer(self, target: Any, source: Any, **offset: int) -> None:
        """The copy itself cannot be interrupted, so it starts when the device is idle."""
        with self.queue.lock, self.queue.translated():
            self.queue.wait()
            self._cl.enqueue_copy(self.queue.handle, target, source, **offset)

    def _enqueue(self, command: Callable[..., Any], *arguments: Any, **named: int) -> None:
        self.queue.check_usable()
        try:
            with self.queue.lock:
                event = command(self.queue.handle, *arguments, **named)
            self.queue.note(event)
        except self._cl.Error as error:
            raise self.queue.translate(error) from None


def _bytes_of(dense: NDArray[Any]) -> NDArray[np.uint8]:
    """Some dtypes, such as bfloat16, have no buffer protocol."""
    return dense.reshape(-1).view(np.uint8)


def _kind(cl: Any, device: Any) -> AdapterKind:
    if device.type & cl.device_type.CPU or any(name in device.name for name in _SOFTWARE):
        return "software"
    with suppress(cl.Error):  # OpenCL 2.0 deprecated the question.
        if device.host_unified_memory:
            return "integrated"
    return "discrete"
