"""Device memory and its pools."""

# ruff: noqa: F401

from gpu_notebook.standins.for_cupy.cuda.errors import refusing as _refusing
from gpu_notebook.standins.for_cupy.cuda.pointers import (
    BaseMemory,
    ManagedMemory,
    Memory,
    MemoryPointer,
    PooledMemory,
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
)
from gpu_notebook.standins.for_cupy.errors import OutOfMemoryError

__getattr__ = _refusing(
    __name__,
    "CFunctionAllocator MemoryAsync PythonFunctionAllocator SingleDeviceMemoryPool "
    "SystemMemory malloc_system",
)
