"""Generated WGSL, compiled for one adapter, and launching it.

A function's pointers are storage bindings 0, 1 and so on of group 0, and must not overlap. Its
other parameters follow in one uniform binding, each at its natural alignment, a bool in 4 bytes.
"""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import wgpu

from gpu_notebook.backends.adapters import locate
from gpu_notebook.backends.interface import (
    Argument,
    Buffer,
    Function,
    Launcher,
    LaunchShape,
    Struct,
)
from gpu_notebook.backends.portable import PortableProgram
from gpu_notebook.backends.signature import Signature
from gpu_notebook.backends.webgpu.queue import MAX_PENDING_GROUPS, Dispatch, Queue
from gpu_notebook.codegen.dialects.wgsl import in_words
from gpu_notebook.codegen.pipeline import ENTRY
from gpu_notebook.errors import CompileError, DeviceError
from gpu_notebook.toolchain.source import Source

_MAX_UNIFORMS = 64  # That a function remembers.
_OPEN_LOOP = "loop {"  # In JavaScript's kernels, nothing tells how long it will take.


class WebGpuProgram(PortableProgram):
    def __init__(self, queue: Queue, source: Source) -> None:
        super().__init__(queue.name)
        self._queue = queue
        self._may_be_long = _OPEN_LOOP in source.text and f"fn {ENTRY}0(" not in source.text
        with queue.translated():
            try:
                self._module = queue.device.create_shader_module(code=source.text)
            except wgpu.GPUValidationError as error:
                if "is lost" in str(error):
                    raise
                raise CompileError(f"{queue.name} does not accept this WGSL: {error}") from None

    def functions(self, signatures: Mapping[str, Signature]) -> dict[str, Function]:
        return {
            entry: WebGpuFunction(self._queue, self._module, entry, signature, self._may_be_long)
            for entry, signature in signatures.items()
        }


class WebGpuFunction(Function):
    static_shared_bytes = 0
    only_enqueues = True

    def __init__(
        self, queue: Queue, module: Any, entry: str, signature: Signature, may_be_long: bool
    ) -> None:
        self._queue, self._signature, device = queue, signature, queue.device
        self._may_be_long = may_be_long
        self.max_threads = device.limits["max-compute-invocations-per-workgroup"]
        count = sum(parameter.is_pointer for parameter in signature.parameters)
        limit = device.limits["max-storage-buffers-per-shader-stage"]
        if count > limit:
            raise DeviceError(
                f"{signature.name} uses {count} arrays, its results included, and {queue.name} "
                f"allows a kernel {limit}. Stack some into one, or split the kernel."
            )
        self._uniform = functools.lru_cache(_MAX_UNIFORMS)(functools.partial(_uniform, device))
        entries = [
            {"binding": n, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
            for n, kind in enumerate(["storage"] * count + ["uniform"])
        ]
        with queue.translated():
            self._layout = device.create_bind_group_layout(entries=entries)
            self._pipeline = device.create_compute_pipeline(
                layout=device.create_pipeline_layout(bind_group_layouts=[self._layout]),
                compute={"module": module, "entry_point": entry},
            )

    def launcher(self, shape: LaunchShape) -> Launcher:
        return lambda arguments: self._queue.add(self._dispatch(shape, arguments))

    def bound(self, shape: LaunchShape, arguments: Sequence[Argument]) -> Callable[[], None]:
        return functools.partial(self._queue.add, self._dispatch(shape, arguments))

    def time(self, shape: LaunchShape, arguments: Sequence[Argument]) -> float:
        """By the host's clock, so with the cost of one submission."""
        launch = self.bound(shape, arguments)
        self._queue.wait()
        start = time.perf_counter()
        launch()
        self._queue.wait()
        return time.perf_counter() - start

    def _dispatch(self, shape: LaunchShape, arguments: Sequence[Argument]) -> Dispatch:
        resources, numbers = [], b""
        for parameter, value in zip(self._signature.parameters, arguments, strict=True):
            if isinstance(value, Buffer):
                resources.append(self._resource(value))
            elif isinstance(value, Struct):
                numbers += value.data
            else:
                dtype = parameter.type.dtype
                data = np.array(value, "u4" if dtype == np.bool_ else dtype).tobytes()
                numbers += bytes(-len(numbers) % len(data)) + data
        with self._queue.translated():
            resources.append({"buffer": self._uniform(numbers)})
            entries = [{"binding": n, "resource": found} for n, found in enumerate(resources)]
            group = self._queue.device.create_bind_group(layout=self._layout, entries=entries)
        groups = MAX_PENDING_GROUPS if self._may_be_long else math.prod(shape.grid)
        return Dispatch(self._pipeline, group, shape.grid, groups)

    def _resource(self, buffer: Buffer) -> dict[str, Any]:
        limit = self._queue.device.limits["max-storage-buffer-binding-size"]
        if buffer.nbytes > limit:
            raise DeviceError(
                f"an array of {buffer.nbytes:,} bytes is too large for a kernel on "
                f"{self._queue.name}, which takes at most {limit:,}. Work on smaller pieces."
            )
        allocation, offset = locate(buffer)
        return {"buffer": allocation.owner, "offset": offset, "size": in_words(buffer.nbytes)}


def _uniform(device: Any, data: bytes) -> Any:
    padded = data + bytes(16 - len(data) % 16)
    return device.create_buffer_with_data(data=padded, usage=wgpu.BufferUsage.UNIFORM)
