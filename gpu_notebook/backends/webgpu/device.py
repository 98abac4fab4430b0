"""The `webgpu` device: any GPU that Metal, Vulkan or Direct3D reaches."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpu_notebook.backends import streams
from gpu_notebook.backends.adapters import Adapter, AdapterKind, load_library, locate, new_address
from gpu_notebook.backends.interface import Buffer, Description, Limits, Program
from gpu_notebook.backends.portable import Bound, PortableDevice
from gpu_notebook.codegen import ir
from gpu_notebook.codegen.dialects import WGSL
from gpu_notebook.codegen.dialects.wgsl import in_words
from gpu_notebook.errors import DeviceError
from gpu_notebook.toolchain.source import Source

_KINDS: dict[str, AdapterKind] = {
    "DiscreteGPU": "discrete",
    "IntegratedGPU": "integrated",
    "CPU": "software",
}
_BACKENDS = ("Metal", "Vulkan", "D3D12")  # Not OpenGL, which would list the same GPUs again.
_NO_ADAPTER = (
    "wgpu finds no Metal, Vulkan or Direct3D adapter. Install your GPU maker's driver, or on Linux "
    "Mesa's Vulkan drivers (Debian's mesa-vulkan-drivers), and restart Python."
)


def adapters() -> list[Adapter]:
    wgpu = load_library("webgpu", "wgpu", "wgpu")
    with streams.captured(bytearray(), (2,)):  # Drivers complain that there is no display.
        handles = wgpu.gpu.enumerate_adapters_sync()
    found = []
    for handle in handles:
        if (info := handle.info)["backend_type"] in _BACKENDS:
            driver = f"{info['backend_type']} {info['description']}".strip()
            kind = _KINDS.get(info["adapter_type"], "virtual")
            found.append(Adapter(info["device"], kind, driver, handle))
    if not found:
        raise DeviceError(_NO_ADAPTER)
    return found


class WebGpuDevice(PortableDevice):
    """WebGPU moves whole words, so allocations are rounded up, and a kernel moves odd bytes."""

    dialect, shares_programs = WGSL, False
    lacks = frozenset(["float64"])
    dlpack_type = 15

    def __init__(self, name: str, adapter: Adapter) -> None:
        self._wgpu = load_library("webgpu", "wgpu", "wgpu")
        # It imports wgpu, which is now known to work.
        from gpu_notebook.backends.webgpu.queue import Queue

        self.queue = Queue(name, adapter.handle)
        self._found = found = self.queue.device.limits
        super().__init__(name, adapter, found["max-storage-buffers-per-shader-stage"])
        x, y, z = (found[f"max-compute-workgroup-size-{axis}"] for axis in "xyz")
        self.limits = Limits(
            found["max-compute-invocations-per-workgroup"],
            (x, y, z),
            (found["max-compute-workgroups-per-dimension"],) * 3,
            found["max-compute-workgroup-storage-size"],
        )
        self._byte_copier = functools.lru_cache(64)(self._make_byte_copier)

    def describe(self) -> Description:
        found = self._found
        facts = {
            "driver": self.adapter.driver,
            "largest buffer": _mebibytes(found["max-buffer-size"]),
            "largest array in a kernel": _mebibytes(found["max-storage-buffer-binding-size"]),
            "arrays in a kernel": str(found["max-storage-buffers-per-shader-stage"]),
            "float64": "no",
            "wgpu": self._wgpu.__version__,
        }
        return Description(self.adapter.label, facts)

    def allocate(self, nbytes: int) -> Buffer:
        size, limit = in_words(nbytes), self._found["max-buffer-size"]
        if size > limit:
            raise MemoryError(
                f"{nbytes:,} bytes are too many for {self.name}, where one buffer holds at most "
                f"{limit:,}. Split the data."
            )
        self.queue.hold(size)
        usage = self._wgpu.BufferUsage
        with self.queue.translated():
            memory = self.queue.device.create_buffer(
                size=size, usage=usage.STORAGE | usage.COPY_SRC | usage.COPY_DST
            )
        return Buffer(new_address(), nbytes, memory)

    def upload(self, buffer: Buffer, array: NDArray[Any]) -> None:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        allocation, offset = locate(buffer)
        if not self._is_in_words(buffer, data.nbytes):
            staged = self.allocate(data.nbytes)
            self.upload(staged, data)
            self.copy(buffer, staged)
        elif data.nbytes:
            padded = np.pad(data, (0, -data.nbytes % 4)) if data.nbytes % 4 else data
            self.queue.write(allocation.owner, offset, padded)

    def download(self, buffer: Buffer, array: NDArray[Any]) -> None:
        allocation, offset = locate(buffer)
        if not array.nbytes:
            return self.synchronize()
        before = offset % 4
        data = self.queue.read(allocation.owner, offset - before, in_words(before + array.nbytes))
        array[...] = np.ndarray(array.shape, array.dtype, data, before)

    def copy(self, target: Buffer, source: Buffer) -> None:
        (to, start), (of, first), nbytes = locate(target), locate(source), source.nbytes
        if not nbytes or target.address == source.address:
            return
        if to is of or first % 4 or not self._is_in_words(target, nbytes):
            self._byte_copier(nbytes)([source, self.part(target, 0, nbytes)])
        else:
            places = of.owner, first, to.owner, start
            self.queue.transfer("copy_buffer_to_buffer", *places, in_words(nbytes))

    def zero(self, buffer: Buffer) -> None:
        allocation, offset = locate(buffer)
        if not self._is_in_words(buffer, buffer.nbytes):
            super().zero(buffer)
        elif buffer.nbytes:
            self.queue.transfer("clear_buffer", allocation.owner, offset, in_words(buffer.nbytes))

    def build(self, source: Source) -> Program:
        """Generated WGSL."""
        from gpu_notebook.backends.webgpu.program import WebGpuProgram

        return WebGpuProgram(self.queue, source)

    def bind(self, buffers: Sequence[Buffer]) -> Bound:
        """A binding must be aligned, and may not overlap another."""
        alignment = self._found["min-storage-buffer-offset-alignment"]
        spans: list[tuple[Buffer, int, int]] = []
        bindings, starts = [0] * len(buffers), [0] * len(buffers)
        for number, buffer in sorted(enumerate(buffers), key=lambda pair: pair[1].address):
            allocation, offset = locate(buffer)
            start, end = offset - offset % alignment, offset + buffer.nbytes
            if spans and spans[-1][0] is allocation and start < spans[-1][2]:
                _, start, other_end = spans.pop()
                end = max(end, other_end)
            bindings[number], starts[number] = len(spans), offset - start
            spans.append((allocation, start, end))
        order = list(dict.fromkeys(bindings))  # By first use, so that equal kernels stay equal.
        memories = [self.part(*spans[binding]) for binding in order]
        return Bound(memories, tuple(map(order.index, bindings)), starts)

    def start(self) -> None:
        self.queue.flush()

    def synchronize(self) -> None:
        self.queue.wait()

    def _is_in_words(self, buffer: Buffer, nbytes: int) -> bool:
        """Whether the words that hold its first bytes hold nothing else."""
        allocation, offset = locate(buffer)
        return offset % 4 == 0 and (nbytes % 4 == 0 or offset + nbytes == allocation.nbytes)

    def _make_byte_copier(self, nbytes: int) -> Callable[[Sequence[Buffer]], None]:
        each = ir.Access(0, (1,))
        body = ir.Load(0, "uint8", 0, each), ir.Store(1, each, 0)
        return self.launcher(ir.Kernel(("uint8", "uint8"), (nbytes,), body))


def _mebibytes(nbytes: int) -> str:
    return f"{nbytes / 2**20:,.0f} MiB"
