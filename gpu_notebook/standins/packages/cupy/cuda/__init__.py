"""Devices, streams, events and memory."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.about import (
    get_cuda_path,
    get_local_runtime_version,
    get_nvcc_path,
    is_available,
)
from gpu_notebook.standins.for_cupy.cuda.devices import Device, get_device_id
from gpu_notebook.standins.for_cupy.cuda.errors import refusing as _refusing
from gpu_notebook.standins.for_cupy.cuda.pinned import (
    PinnedMemory,
    PinnedMemoryPointer,
    PinnedMemoryPool,
    alloc_pinned_memory,
    set_pinned_memory_allocator,
)
from gpu_notebook.standins.for_cupy.cuda.pointers import (
    BaseMemory,
    ManagedMemory,
    Memory,
    MemoryPointer,
    UnownedMemory,
)
from gpu_notebook.standins.for_cupy.cuda.pools import (
    MemoryAsyncPool,
    MemoryPool,
    alloc,
    get_allocator,
    malloc_async,
    malloc_managed,
    set_allocator,
    using_allocator,
)
from gpu_notebook.standins.for_cupy.cuda.streams import (
    Event,
    ExternalStream,
    Stream,
    get_current_stream,
    get_elapsed_time,
)
from gpu_notebook.standins.for_cupy.cuda.timing import profile

from . import (
    compiler,
    device,
    driver,
    memory,
    nvtx,
    pinned_memory,
    profiler,
    runtime,
    stream,
    texture,
)

__getattr__ = _refusing(
    __name__,
    "CFunctionAllocator Function Graph MemoryAsync MemoryHook Module PythonFunctionAllocator "
    "get_cublas_handle",
)
